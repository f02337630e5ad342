"""YOLO label files."""

from pathlib import Path

import numpy as np

from castgan.errors import UsageError


def read_boxes(path: Path, box_class: int) -> np.ndarray:
    """(N, 4) corners of one class's boxes: left, top, right and bottom, as shares of the image's size."""
    try:
        rows = np.array([line.split() for line in path.read_text("utf-8-sig").splitlines() if line.strip()], float)
        rows = rows.reshape(len(rows), 5)
    except ValueError:
        raise UsageError(f"{path}: each line must hold a class, and a box's centre and size") from None
    centres, sizes = np.split(rows[rows[:, 0] == box_class, 1:], 2, axis=1)
    return np.hstack([centres - sizes / 2, centres + sizes / 2]).clip(0, 1)
