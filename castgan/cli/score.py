"""castgan score"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from tyro.conf import UseAppendAction

from castgan.cli.parsing import parse, print_json, print_table
from castgan.data.sources import PROVENANCE
from castgan.errors import CastganError, UsageError
from castgan.metrics.perceptual import Lpips
from castgan.networks.devices import choose_device, keep_freed_memory
from castgan.reports.progress import console
from castgan.reports.tables import medians_table
from castgan.studies.scoring import score_folders, summarise


@dataclass(frozen=True)
class ImagesFlags:
    truth: Path
    """The folder of targets."""
    pred: Annotated[tuple[Path, ...], UseAppendAction]
    """A folder of results with the targets' names. Give it once for each model."""
    input: Path | None = None
    """The folder of cast images, for the do-nothing baseline. Found by itself beside synthesized targets."""
    lpips: bool = True
    backbone: Path | None = None
    """VGG16's ImageNet weights as a local file, in place of a download."""
    device: str = "auto"
    json: bool = False
    """Print a list with an object for each --pred, then for each baseline."""


def images(arguments: list[str]) -> int:
    flags = parse("score images", ImagesFlags, arguments)
    if not flags.pred:
        raise UsageError("give at least one --pred")
    pairs = flags.truth.resolve().parent
    inputs = flags.input or (pairs / "cast" if (pairs / PROVENANCE).exists() else None)
    if inputs is None:
        console.print("Give the cast images as --input, to see how much better than doing nothing these scores are.")
    keep_freed_memory()
    lpips = Lpips(flags.backbone, choose_device(flags.device)) if flags.lpips else None
    scores, failures = score_folders(flags.truth, list(flags.pred), inputs, lpips)
    if not scores:
        raise CastganError("no image could be scored")
    summary, count = summarise(scores), len(next(iter(scores.values())))
    if flags.json:
        print_json([{"pred": method, "images": count} | metrics for method, metrics in summary.items()])
    else:
        print(f"{count} images")
        print_table(medians_table(summary))
    return 1 if failures else 0
