"""The `castgan train` commands that run on ultralytics."""

import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import pandas as pd

from castgan.cli.parsing import print_mapping, refuse_idle
from castgan.cli.recipes import RecipeFlags, parse_with_settings, print_dry_run
from castgan.detection import yolo
from castgan.detection.copies import ORIGINAL, Version, make_copies
from castgan.detection.labelled import with_boxes, with_fewer_negatives
from castgan.detection.process import require_ultralytics
from castgan.detection.settings import DetectorSettings, YoloClassifierSettings
from castgan.detection.stored import yolo_file
from castgan.imaging.geometry import squared
from castgan.manifests.phantoms import or_phantoms
from castgan.manifests.rows import without_faults
from castgan.manifests.splits import hold_out_validation, require_patients, without_test_part
from castgan.runs import locked
from castgan.training.interrupts import sigterm_as_ctrl_c


@dataclass(frozen=True)
class Flags(RecipeFlags):
    init: Path | None = None
    """Start from this ultralytics .pt file or run folder, in place of --network."""


@dataclass(frozen=True)
class ClassifierFlags(Flags):
    kind: Literal["yolo"] = "yolo"
    """The paper's cast classifier."""


@sigterm_as_ctrl_c()
def _train(
    flag_class: type[Flags], section: str, kind: type[DetectorSettings], command: str, arguments: list[str]
) -> int:
    name = command.split()[-1]
    flags, settings = parse_with_settings(command, flag_class, kind, (section,), arguments)
    refuse_idle({"network": "--init replaces it"} if flags.init else {}, arguments)
    settings = settings.replace(network=str(yolo_file(flags.init))) if flags.init else settings
    if flags.dry_run:
        return print_dry_run(settings, {"ultralytics": settings.for_ultralytics()}, flags.json)

    require_ultralytics()
    out, hardware = flags.folder("checkpoints", name), yolo.Hardware(flags.device, flags.workers, flags.backbone)
    copies = out / ".castgan-copies"
    with or_phantoms(flags, settings.phantoms) as sources, locked(copies):
        table = _training_rows(sources.read(), settings.seed)
        if name == "detector":
            table, settings = with_boxes(table, settings)
            table, versions, train = with_fewer_negatives(table, settings), {}, yolo.train_detector
        else:
            table, train = table[table["cast"] != ""], yolo.train_cast_classifier
            versions = {ORIGINAL: Version(table.index, "square", lambda image: squared(image.grey()))}
        copied = without_faults(make_copies(table, copies, settings.size, versions))
        best = train(settings, table.assign(file=copied[ORIGINAL], fingerprints=copied["fingerprints"]), out, hardware)
    shutil.rmtree(copies)  # a run folder gets shared, and these are patients' images
    print_mapping({"best": {"run": str(out), "weights": str(best)} | yolo.as_run(best)}, flags.json)
    return 0


def _training_rows(table: pd.DataFrame, seed: int) -> pd.DataFrame:
    if not (table["split"] == "val").any():
        require_patients(table)  # to draw a validation part
    return without_test_part(hold_out_validation(table, seed))


detector = partial(_train, Flags, "detector", DetectorSettings)
classifier = partial(_train, ClassifierFlags, "yolo_classifier", YoloClassifierSettings)
