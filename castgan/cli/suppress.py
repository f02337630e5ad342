"""castgan suppress"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, arg

from castgan.cli.folders import FolderFlags, report
from castgan.cli.parsing import parse
from castgan.errors import UsageError
from castgan.inference.suppression import suppress_files
from castgan.inference.suppressor import Suppressor
from castgan.networks.devices import keep_freed_memory


@dataclass(frozen=True, kw_only=True)
class Flags(FolderFlags):
    source: Annotated[Positional[Path], arg(metavar="IN")]
    """An image, or a folder of them."""
    out: Annotated[Positional[Path], arg(metavar="OUT")]
    """The folder that will mirror IN, or for one image a file name."""
    model: Path | None = None
    """A weights file, a run folder or a *_net_G*.pth, in place of the bundled model."""
    gate: Path | None = None
    """A cast gate, in place of the bundled one."""
    all: bool = False
    """Skip the gate, which copies images without a cast. The bundled model's results are still checked."""
    data: Path | None = None
    """A manifest whose cast column says which images to change."""
    strength: float = 1.0
    """From 0, which changes nothing, to 1."""
    report: bool = False
    """Write OUT/report.html, a page for reviewing the results."""
    maps: Path | None = None
    """A folder for each result's removed layer and doubt, as float TIFFs."""


def run(command: str, arguments: list[str]) -> int:
    flags = parse(command, Flags, arguments)
    if flags.all and (flags.data or flags.gate):
        raise UsageError("--all leaves nothing for --data or --gate to choose")
    keep_freed_memory()
    suppressor = Suppressor(
        flags.model or "bundled",
        gate=None if flags.all else flags.gate or "bundled",
        strength=flags.strength,
        device=flags.device,
        precision=flags.precision,
        size=flags.size,
    )
    casts = _casts_in(flags.data) if flags.data else None
    summary = suppress_files(suppressor, flags.source, flags.out, casts, flags.overwrite, flags.report, flags.maps)
    return report(summary, flags)


def _casts_in(manifest: Path) -> dict[str, str]:
    from castgan.manifests.layouts import read_layout  # pandas would slow every start

    return dict(read_layout(manifest)[["image", "cast"]].values)
