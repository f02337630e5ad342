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


def read_boxes(path: Path, box_class: int) -> np.ndarray:
    """(N, 4) corners of one class's boxes: left, top, right and bottom, as shares of the image's size."""
    try:
        rows = np.array(
            [line.split() for line in label_file(path).read_text(encoding="utf-8-sig").splitlines() if line.strip()],
            float,
        )
        rows = rows.reshape(len(rows), 5)
    except ValueError:
        raise UsageError(f"{path}: each line must hold a class, and a box's centre and size") from None
    centres, sizes = np.split(rows[rows[:, 0] == box_class, 1:], 2, axis=1)
    return np.hstack([centres - sizes / 2, centres + sizes / 2]).clip(0, 1)


@lru_cache(maxsize=4)
def _opened(archive: Path) -> zipfile.Path:
    try:
        return zipfile.Path(archive)
    except zipfile.BadZipFile:
        raise UsageError(f"{archive} is damaged") from None
