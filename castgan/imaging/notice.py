"""A notice to burn into a picture, in a place that holds no anatomy and no marker."""

import cv2
import numpy as np

from castgan.imaging.geometry import Placement, resize
from castgan.imaging.radiograph import Radiograph
from castgan.imaging.view import BRIGHT_GREY, DARK_GREY, View, view_of

WORDINGS = (("CAST REMOVED BY CASTGAN",), ("CAST", "REMOVED"))
LETTER_SHARES, SMALLEST_LETTER_PX = (0.022, 0.014), 6  # of the longer side
SEARCH_SIDE_PX = 256
BRIGHTEST_AIR, FAINTEST_EDGE = 0.16, 0.05  # in the standard view


def notice_for(image: Radiograph, is_inverted: bool) -> np.ndarray | None:
    """What to add to the image's unwindowed grey, or None if no margin is free."""
    view = view_of(image, "standard", is_inverted)
    grey = (view.source - view.black) / (view.white - view.black)
    is_taken = _taken(view, grey, image.exposed)
    for share in LETTER_SHARES:
        for lines in WORDINGS:
            letters = _letters(lines, max(round(share * max(grey.shape)), SMALLEST_LETTER_PX))
            for turned in (letters, np.rot90(letters)):
                if place := _free_place(is_taken, turned.shape, grey.shape):
                    ink = BRIGHT_GREY if grey[place].mean() < BRIGHT_GREY / 2 else DARK_GREY
                    change = np.zeros_like(grey)
                    change[place] = turned * (ink - grey[place]) * (view.white - view.black)
                    return change
    return None


def _taken(view: View, grey: np.ndarray, exposed: np.ndarray | None) -> np.ndarray:
    """On a small copy: tissue, any edge, and what a viewer hides."""
    shape = Placement(grey.shape, min(SEARCH_SIDE_PX, max(grey.shape))).scaled_shape
    in_field = view.in_source(view.grey) / (view.white - view.black)
    smooth = cv2.GaussianBlur(resize(grey, shape), (0, 0), 1)
    is_taken = (resize(in_field, shape) > BRIGHTEST_AIR) | (
        cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, np.ones((3, 3))) > FAINTEST_EDGE
    )
    return is_taken if exposed is None else is_taken | (resize(exposed.astype(np.float32), shape) < 1)


def _letters(lines: tuple[str, ...], height_px: int) -> np.ndarray:
    """From 0 to 1. They are drawn large and shrunk, which keeps small ones legible."""
    font, line_px = cv2.FONT_HERSHEY_SIMPLEX, 64
    scale = cv2.getFontScaleFromHeight(font, 48, 5)
    width = max(cv2.getTextSize(line, font, scale, 5)[0][0] for line in lines) + 16
    canvas = np.zeros((line_px * len(lines), width), np.uint8)
    for number, line in enumerate(lines):
        cv2.putText(canvas, line, (8, line_px * number + 54), font, scale, 255, 5)
    return cv2.resize(canvas, None, fx=height_px / 48, fy=height_px / 48, interpolation=cv2.INTER_AREA) / 255


def _free_place(is_taken: np.ndarray, size: tuple[int, ...], shape: tuple[int, ...]) -> tuple[slice, ...] | None:
    """The free box nearest to a corner."""
    scale = np.divide(shape, is_taken.shape)
    box = np.ceil(size / scale).astype(int) + 2
    blocked = cv2.dilate(is_taken.view(np.uint8), np.ones(box), anchor=(0, 0), borderValue=1)
    corners = np.argwhere(blocked == 0)
    if not len(corners):
        return None
    from_corner = np.minimum(corners, is_taken.shape - box - corners).sum(axis=1)
    start = ((corners[from_corner.argmin()] + 1) * scale).astype(int)
    return tuple(slice(first, first + length) for first, length in zip(start, size, strict=True))
