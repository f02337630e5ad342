"""What `suppress` and `synthesize` have in common."""

from collections import Counter
from dataclasses import dataclass

from castgan.cli.parsing import print_json
from castgan.inference.mirror import Summary
from castgan.settings import Precision


@dataclass(frozen=True, kw_only=True)
class FolderFlags:
    overwrite: bool = False
    """Do every image again, and replace files in OUT that castgan did not write."""
    device: str = "auto"
    """cpu, cuda or cuda:1; or, to share a folder among GPUs, cuda:0,cuda:1 or all."""
    precision: Precision = "auto"
    """By default, the fastest that the device has in hardware."""
    size: int | None = None
    """The side at which the network sees an image. A .pth file does not record it."""
    json: bool = False
    """Print the counts as JSON."""


def report(summary: Summary, flags: FolderFlags) -> int:
    counts = Counter(entry.status for entry in summary.entries)
    if flags.json:
        print_json(dict(counts, already_done=summary.already_done, other_files=summary.other_files))
    else:
        line = ", ".join(f"{count} {status}" for status, count in counts.items())
        line += f" ({summary.already_done} already done)" if summary.already_done else ""
        print(line + (f"; passed over {summary.other_files} other file(s)" if summary.other_files else ""))
    return 1 if summary.failures else 0
