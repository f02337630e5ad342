"""YOLO label files. A path may lead into a zip archive, as in `folder_structure.zip/yolov5/labels/x.txt`."""

import zipfile
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from castgan.errors import UsageError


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
    boxes = []
    try:
        lines = label_file(path).read_text(encoding="utf-8-sig", errors="replace").splitlines()
    except (FileNotFoundError, KeyError):
        raise UsageError(f"the label file {path} does not exist") from None
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            kind, x, y, width, height, confidence = map(float, [*line.split(), *([] if predicted else ["1"])])
        except ValueError:
            wanted = "a class, a box's centre and size" + (", and a confidence" if predicted else ", and nothing more")
            raise UsageError(f"{path}, line {number}: expected {wanted}") from None
        if not (
            kind >= 0 and kind.is_integer() and all(0 <= each <= 1.01 for each in (x, y, width, height, confidence))
        ):
            raise UsageError(f"{path}, line {number}: the class must be a whole number, and the rest lie from 0 to 1")
        if box_class in (None, kind):
            boxes.append((x - width / 2, y - height / 2, x + width / 2, y + height / 2, confidence, kind))
    return np.reshape(boxes, (-1, 6))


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
