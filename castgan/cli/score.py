"""castgan score"""

from dataclasses import asdict, dataclass
from itertools import combinations, cycle
from pathlib import Path
from typing import Annotated

from tyro.conf import UseAppendAction, arg

from castgan.cli.parsing import parse, print_json, print_table, refuse_idle
from castgan.errors import CastganError, UsageError
from castgan.manifests.sources import PROVENANCE, Sources
from castgan.progress import console
from castgan.reports.tables import differences_table, medians_table, rank_tests_table, scores_table
from castgan.scoring.box_folders import Matched, match_folders
from castgan.scoring.detection import as_published, resample


@dataclass(frozen=True)
class ImagesFlags:
    truth: Path
    """The folder of targets."""
    pred: Annotated[tuple[Path, ...], UseAppendAction]
    """A folder of results with the targets' names. Give it once for each model."""
    input: Path | None = None
    """The folder of cast images, for the do-nothing baseline. Found by itself beside synthesized targets."""
    lpips: bool = True
    """Also score LPIPS, which needs VGG16."""
    backbone: Path | None = None
    """VGG16's ImageNet weights as a local file, in place of a download."""
    device: str = "auto"
    """cpu or cuda. By default, a GPU if there is one."""
    json: bool = False
    """Print a list with an object for each --pred, then for each baseline."""


def images(command: str, arguments: list[str]) -> int:
    # Here, so that scoring boxes does not wait for torch.
    from castgan.networks.devices import choose_device, keep_freed_memory
    from castgan.scoring.image_folders import score_folders, summarise
    from castgan.scoring.perceptual import Lpips

    flags = parse(command, ImagesFlags, arguments)
    if not flags.pred:
        raise UsageError("give at least one --pred")
    refuse_idle({} if flags.lpips else dict.fromkeys(("backbone", "device"), "LPIPS is off"), arguments)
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


@dataclass(frozen=True)
class BoxesFlags:
    pred: Annotated[tuple[Path, ...], UseAppendAction]
    """A folder of YOLO or Pascal VOC files, or a COCO JSON file, with confidences. Give it once for each detector."""
    truth: Path | None = None
    """The labels, in any of those formats. By default, those that --data names."""
    box_class: Annotated[str | None, arg(name="class")] = None
    """The fracture's number or name in the labels. By default, the manifest's fracture_class."""
    pred_class: Annotated[tuple[str, ...], UseAppendAction] = ()
    """The fracture's number or name in the predictions, if it differs. Give it once, or once for each --pred."""
    data: Path | None = None
    """A manifest of the images to score. Its patients are resampled whole."""
    split: Path | None = None
    """A table of patients and their parts. Only the test part of --data is then scored."""
    published_tests: bool = False
    """Add the paper's 20 image resamples with Friedman and Wilcoxon tests, which overstate certainty."""
    json: bool = False
    """Print a list with an object for each --pred."""


def boxes(command: str, arguments: list[str]) -> int:
    flags = parse(command, BoxesFlags, arguments)
    matched = _matched(flags)
    matches, patients = matched.matches(), matched.images["patient"]
    summary = resample(matches, patients).summary(list(combinations(matches, 2)))
    published = as_published(matches, [list(matches)]) if flags.published_tests else {}
    if flags.json:
        common = {"images": len(patients), "patients": patients.nunique()} | (
            {"as_published": published} if published else {}
        )
        console.print("\n".join(matched.account()))
        print_json(
            [
                {"pred": name}
                | summary["scores"][name]
                | common
                | {"matched": {"truth": asdict(matched.truth.tally), "pred": asdict(found.tally)}}
                | _differences_from(name, summary)
                for name, found in matched.predictions.items()
            ]
        )
        return 0
    print(*matched.account(), sep="\n")
    print_table(scores_table(summary["scores"]))
    for table in [differences_table(summary["differences"]), *map(rank_tests_table, published.get("rank_tests", []))]:
        if table[1:]:
            print_table(table)
    return 0


def _matched(flags: BoxesFlags) -> Matched:
    if not flags.pred:
        raise UsageError("give at least one --pred")
    if flags.split and not flags.data:
        raise UsageError("give --split only with --data")
    pred_classes = flags.pred_class or (None,)
    if len(pred_classes) not in (1, len(flags.pred)):
        raise UsageError("give --pred-class once, or once for each --pred")
    manifest = Sources((flags.data,), flags.split).gather(with_absent=not flags.split) if flags.data else None
    predictions = dict(zip(flags.pred, cycle(pred_classes)))
    return match_folders(flags.truth, predictions, flags.box_class, manifest, "test" if flags.split else None)


def _differences_from(name: str, summary: dict) -> dict:
    found = summary["differences"].items()
    return {"differences": {metric: [pair for pair in pairs if pair["second"] == name] for metric, pairs in found}}
