"""Ask trained YOLO networks, without importing torch. Boxes are arrays in the layout of `scoring.boxes`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple

import numpy as np

from castgan.detection.process import run_worker
from castgan.detection.stored import yolo_file
from castgan.errors import ImageError

Task = Literal["detect", "classify"]


class Predictions(NamedTuple):
    found: list[list[np.ndarray]]
    """For each ensemble and each file, its boxes, or its cast probability as a 1 x 1 array."""
    faults: dict[int, str]
    """By number, the files that cannot be read. Nothing is found in them."""


@dataclass(frozen=True)
class Description:
    """What a detector's file says of it."""

    seen: frozenset[int]
    """Empty unless castgan trained it."""
    classes: list[str]
    epochs: int | None


def predict(ensembles: Sequence[Sequence[Path]], files: Sequence[str], device: str, task: Task) -> Predictions:
    if not files:
        return Predictions([[] for _ in ensembles], {})
    with TemporaryDirectory() as scratch:
        out, faults = Path(scratch, "found.npz"), Path(scratch, "faults.json")
        paths = [[yolo_file(model) for model in models] for models in ensembles]
        job = {"task": task, "ensembles": paths, "images": files, "device": device, "out": out, "faults": faults}
        run_worker("predict", job)
        with np.load(out) as tables:
            found = [_by_image(table, len(files)) for table in tables.values()]
        return Predictions(found, dict(json.loads(faults.read_text())))


def boxes_in(ensembles: Sequence[Sequence[Path]], files: Sequence[str], device: str) -> list[list[np.ndarray]]:
    """For files that must all be readable."""
    found, faults = predict(ensembles, files, device, "detect")
    if faults:
        raise ImageError(faults[min(faults)])
    return found


def describe(model: Path) -> Description:
    with TemporaryDirectory() as scratch:
        run_worker("describe", {"model": yolo_file(model), "out": (out := Path(scratch, "description.json"))})
        found = json.loads(out.read_text())
    return Description(frozenset(found["seen"]), found["classes"], found["epochs"])


def _by_image(table: np.ndarray, images: int) -> list[np.ndarray]:
    return np.split(table[:, 1:], np.searchsorted(table[:, 0], range(1, images)))
