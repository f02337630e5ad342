"""The pixels that a DICOM says are no part of its image: padding, and what lies behind a display shutter."""

import cv2
import numpy as np
from pydicom import Dataset


def padding_range(dataset: Dataset) -> tuple[int, int] | None:
    """The lowest and highest stored value of padding (PS3.3 C.7.5.1.1.2)."""
    value, limit = dataset.get("PixelPaddingValue"), dataset.get("PixelPaddingRangeLimit")
    if not isinstance(value, int):
        return None
    # Files often write these with the other signedness than their pixels'.
    ends = np.array([value, limit if isinstance(limit, int) else value]).astype(
        "i2" if dataset.PixelRepresentation else "u2"
    )
    return int(ends.min()), int(ends.max())


def is_padding(dataset: Dataset, stored: np.ndarray) -> np.ndarray | None:
    ends = padding_range(dataset)
    return (stored >= ends[0]) & (stored <= ends[1]) if ends and stored.ndim == 2 else None


def off_padding(dataset: Dataset, stored: np.ndarray, changed: np.ndarray) -> np.ndarray:
    """`changed`, in which padding has stayed padding, and nothing else has become it."""
    was_padding, ends = is_padding(dataset, stored), padding_range(dataset)
    if was_padding is None or ends is None:
        return changed
    beside = np.where(stored < ends[0], ends[0] - 1, ends[1] + 1)
    changed = np.where(is_padding(dataset, changed), beside, changed)  # type: ignore[arg-type]
    return np.where(was_padding, stored, changed).astype(stored.dtype)


def shutter_opening(dataset: Dataset) -> np.ndarray | None:
    """What every shape of the shutter leaves in view (PS3.3 C.7.6.11). One that lacks its measures hides nothing."""
    shapes, opening = dataset.get("ShutterShape") or (), None
    for shape in [shapes] if isinstance(shapes, str) else shapes:
        if (drawn := _opening(dataset, shape)) is not None and drawn.any():
            opening = drawn if opening is None else opening & drawn
    return opening


def _opening(dataset: Dataset, shape: str) -> np.ndarray | None:
    def numbers(*keywords: str) -> np.ndarray:
        return np.concatenate([np.array(dataset.get(keyword), np.int32, ndmin=1) for keyword in keywords])

    canvas = np.zeros((dataset.Rows, dataset.Columns), np.uint8)
    try:  # DICOM counts from 1, and gives the row first
        if shape == "RECTANGULAR":
            sides = ("LeftVertical", "UpperHorizontal", "RightVertical", "LowerHorizontal")
            cv2.rectangle(
                canvas, *(numbers(*(f"Shutter{side}Edge" for side in sides)) - 1).reshape(2, 2).tolist(), 1, -1
            )
        elif shape == "CIRCULAR":
            row, column, radius = numbers("CenterOfCircularShutter", "RadiusOfCircularShutter").tolist()
            cv2.circle(canvas, (column - 1, row - 1), abs(radius), 1, -1)
        elif shape == "POLYGONAL":
            cv2.fillPoly(canvas, [numbers("VerticesOfThePolygonalShutter").reshape(-1, 2)[:, ::-1] - 1], 1)
    except (TypeError, ValueError):
        return None
    return canvas.view(bool)
