"""YOLO label files. A path may lead into a zip archive, as in `folder_structure.zip/yolov5/labels/x.txt`."""

import zipfile
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from castgan.errors import UsageError

ROUNDED_ONE = 1.01
MOST_OVERHANG = 0.5
"""How far a box may reach past its image, as a share of it. Beyond that, its numbers are in another unit."""


def label_file(path: Path) -> Path | zipfile.Path:
    for parent in path.parents:
        if parent.suffix == ".zip" and parent.is_file():
            return _opened(parent) / path.relative_to(parent).as_posix()
    return path


def archived_names(archive: Path) -> list[str]:
    return _opened(archive).root.namelist()


def require_labels(table: pd.DataFrame) -> None:
    for path in filter(None, table["labels"]):
        if not label_file(Path(path)).exists():
            raise UsageError(f"the label file {path} does not exist")


def fracture_classes(table: pd.DataFrame, default: int) -> pd.Series:
    return table.get("fracture_class", pd.Series("", table.index)).replace("", str(default)).astype(float).astype(int)


def read_boxes(path: Path, box_class: int | None = None, predicted: bool = False) -> np.ndarray:
    """The boxes of one class, or of all, in the layout of `scoring.boxes`. A true box has a confidence of 1."""
    try:
        lines = label_file(path).read_text(encoding="utf-8-sig", errors="replace").splitlines()
    except (FileNotFoundError, KeyError):
        raise UsageError(f"the label file {path} does not exist") from None
    boxes = [
        _box(line, predicted, place=f"{path}, line {number}")
        for number, line in enumerate(lines, start=1)
        if line.strip()
    ]
    if not predicted:
        boxes = list(dict.fromkeys(boxes))  # a repeated label is one object, as in ultralytics
    return np.reshape([box for box in boxes if box_class in (None, box[-1])], (-1, 6))


def _box(line: str, predicted: bool, place: str) -> tuple[float, ...]:
    try:
        kind, *shape = map(float, line.split())
    except ValueError:
        kind, shape = 0, []
    confidence = shape.pop() if predicted and shape else 1
    if len(shape) < 4 or len(shape) % 2:
        ending = "and a confidence" if predicted else "and nothing more"
        raise UsageError(f"{place}: expected a class, a box's centre and size or a polygon, {ending}")
    if kind < 0 or not kind.is_integer():
        raise UsageError(f"{place}: the class must be a whole number")
    if not 0 <= confidence <= ROUNDED_ONE:
        raise UsageError(f"{place}: the confidence must lie from 0 to 1")
    if not all(-MOST_OVERHANG <= value <= 1 + MOST_OVERHANG for value in shape):
        raise UsageError(f"{place}: positions and sizes must be shares of the image, from 0 to 1")
    corners = _corners(shape)
    if corners[2] < corners[0] or corners[3] < corners[1]:
        raise UsageError(f"{place}: a box's size cannot be negative")
    if min(shape) < 0 or max(shape) > ROUNDED_ONE:  # ultralytics would drop the whole image from training
        corners = np.clip(corners, 0, 1).tolist()
    return (*corners, confidence, kind)


def _corners(shape: list[float]) -> list[float]:
    """Of a centre and size, or of the box around a polygon."""
    if len(shape) == 4:
        x, y, width, height = shape
        return [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
    xs, ys = shape[0::2], shape[1::2]
    return [min(xs), min(ys), max(xs), max(ys)]


def format_boxes(boxes: np.ndarray, with_confidence: bool) -> str:
    lines = []
    for left, top, right, bottom, confidence, kind in boxes:
        values = [(left + right) / 2, (top + bottom) / 2, right - left, bottom - top]
        if with_confidence:
            values.append(confidence)
        lines.append(" ".join([f"{kind:.0f}", *(f"{value:.7g}" for value in values)]) + "\n")
    return "".join(lines)


@lru_cache(maxsize=4)
def _opened(archive: Path) -> zipfile.Path:
    try:
        return zipfile.Path(archive)
    except zipfile.BadZipFile:
        raise UsageError(f"{archive} is damaged") from None
