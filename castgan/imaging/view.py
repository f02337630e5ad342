"""What a network is shown of an image, and the way back for the change that it makes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import cv2
import numpy as np

from castgan.imaging.field import Field, find_field, without_rim, without_text
from castgan.imaging.radiograph import Radiograph, sampled

ViewName = Literal["shown", "standard"]

DARK_PERCENTILE, BRIGHT_PERCENTILE = 1, 99
DARK_GREY, BRIGHT_GREY = 0.04, 0.75  # where those two land; metal needs room above the brightest bone or wall
WIDEST_STROKE, WIDEST_WIRE = 0.05, 0.02  # as shares of the longer side
LONGEST_WORD_PX = 96
FAR_LABEL_GAP, MOST_IN_GAP, LARGEST_LABEL = (0.3, 0.9), 0.01, 0.25  # of the range, and then of the pixels
WHITE_BORDER = 0.94  # JPEG leaves ripples in it


@dataclass(frozen=True)
class View:
    """A part of a grey image, on a scale of its own and with bright bones."""

    source: np.ndarray
    field: Field
    black: float = 0
    white: float = 1
    """The greys of `source` that become 0 and 1. In an inverted image, white is the lower."""
    floor: float = 0
    """No change takes a pixel of the view below this."""
    exposed: np.ndarray | None = None
    """If given, only these pixels of `source` are seen and changed."""

    @cached_property
    def grey(self) -> np.ndarray:
        """The view itself: float32 from 0 to 1, and black outside the field."""
        return self.of(self.source)

    @property
    def is_inverted(self) -> bool:
        return self.white < self.black

    def of(self, image: np.ndarray) -> np.ndarray:
        """The same view of an aligned image, such as a pair's target."""
        part = (image[self.field.box] - self.black) / (self.white - self.black)
        return np.where(self._inside, part.clip(0, 1, out=part), np.float32(0))

    def change_for(self, result: np.ndarray) -> np.ndarray:
        """What to add to `source`, so that this view of it becomes `result`."""
        return self.in_source(result.clip(np.minimum(self.grey, self.floor), 1) - self.grey)

    def in_source(self, difference: np.ndarray) -> np.ndarray:
        """A difference of this view's greys, in the place and on the scale of `source`."""
        placed = np.zeros(self.source.shape, np.float32)
        placed[self.field.box] = np.where(self._inside, difference * (self.white - self.black), 0)
        return placed

    def restore(self, result: np.ndarray) -> np.ndarray:
        """`source`, changed as `result` changes the view."""
        return (self.source + self.change_for(result)).clip(0, 1)

    @cached_property
    def _inside(self) -> np.ndarray:
        inside = self.field.mask(self.source[self.field.box].shape)
        return inside if self.exposed is None else inside & self.exposed[self.field.box]


def standard_view(grey: np.ndarray, *, is_inverted: bool = False, exposed: np.ndarray | None = None) -> View:
    """The exposed field of a grey image from 0 to 1, on a scale that follows from the pixels in that field.

    `exposed` marks the pixels that the file itself does not hide, behind a shutter or as padding.
    """
    grey = np.asarray(grey, np.float32)
    upright = 1 - grey if is_inverted else grey
    exposed = _without_far_labels(upright, exposed if exposed is not None and exposed.any() else None)
    if exposed is not None:  # what is hidden can have any value
        upright = np.where(exposed, upright, upright[exposed].min())
    field = find_field(upright, exposed)
    dark, bright = _range_in(upright, field, exposed)
    span = max(bright - dark, 1e-5) / (BRIGHT_GREY - DARK_GREY)
    black = dark - DARK_GREY * span
    ends = (1 - black, 1 - black - span) if is_inverted else (black, black + span)
    return View(grey, field, *ends, floor=DARK_GREY, exposed=exposed)


def shown_view(grey: np.ndarray, *, is_inverted: bool = False) -> View:
    """The image as a viewer shows it, less any white border."""
    field = _without_white_border(grey, Field.whole(grey.shape))
    if is_inverted:  # the border may have been inverted along with the image, or added later
        return View(grey, _without_white_border(1 - grey, field), black=1, white=0)
    return View(grey, field)


VIEWS: dict[ViewName, Callable[..., View]] = {"shown": shown_view, "standard": standard_view}


def view_of(image: Radiograph, name: ViewName, is_inverted: bool = False) -> View:
    """The standard view takes no notice of a DICOM's window or VOI table."""
    if name == "shown":
        return shown_view(image.grey(), is_inverted=is_inverted)
    return standard_view(image.grey(windowed=False), is_inverted=is_inverted, exposed=image.exposed)


def _without_far_labels(grey: np.ndarray, exposed: np.ndarray | None) -> np.ndarray | None:
    """Hide what was burned in far above all else, as with 16-bit white on 12-bit values."""
    values = sampled(grey) if exposed is None else sampled(grey)[sampled(exposed)]
    if not values.size:
        return exposed
    low, high = (values.min() + share * np.ptp(values) for share in FAR_LABEL_GAP)
    in_gap, above = ((values > low) & (values < high)).mean(), (values >= high).mean()
    if in_gap >= min(above, MOST_IN_GAP) or above > LARGEST_LABEL:
        return exposed
    is_clear = cv2.erode((grey <= low).view(np.uint8), None).view(bool)  # smoothed letters have a faint fringe
    return is_clear if exposed is None else exposed & is_clear


def _range_in(grey: np.ndarray, field: Field, exposed: np.ndarray | None) -> tuple[float, float]:
    sample = np.ascontiguousarray(sampled(grey[field.box]))  # not averaged, so that text keeps its own grey
    inside = field.mask(sample.shape)
    counted = without_rim(inside) & ~_text_and_wires(sample, inside)
    if exposed is not None:
        counted &= sampled(exposed[field.box])
    dark, bright = np.percentile(sample[counted] if counted.any() else sample, [DARK_PERCENTILE, BRIGHT_PERCENTILE])
    return float(dark), float(bright)


def _text_and_wires(sample: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Strokes that are as white as anything in the image."""
    broad, without_wires = (_opened(sample, width) for width in (WIDEST_STROKE, WIDEST_WIRE))
    darkest, whitest = broad[inside].min(), sample[inside].max()
    broad_range = broad[inside].max() - darkest
    is_white = sample - darkest > 0.9 * (whitest - darkest)
    strokes = is_white & (sample - broad > 0.25 * broad_range)
    text = strokes & ~without_text(strokes, LONGEST_WORD_PX)  # a long, broad stroke is a wall
    wires = is_white & (sample - without_wires > 0.25 * broad_range)
    return cv2.dilate((text | wires).view(np.uint8), None).view(bool)


def _opened(image: np.ndarray, share: float) -> np.ndarray:
    """Without what is bright, and narrower than this share of the longer side."""
    width_px = 2 * round(share * max(image.shape) / 2) + 1
    return cv2.morphologyEx(image, cv2.MORPH_OPEN, np.ones((width_px, width_px), np.uint8))


def _without_white_border(grey: np.ndarray, field: Field) -> Field:
    part = grey[field.box]
    step = max(max(part.shape) // 64, 1)
    rows, columns = (np.flatnonzero((lines[:, ::step] < WHITE_BORDER).mean(axis=1) > 0.1) for lines in (part, part.T))
    if not (rows.size and columns.size):
        return field
    inner = Field.whole((rows[-1] + 1 - rows[0], columns[-1] + 1 - columns[0]))
    return Field(inner.corners + field.corners[0] + [columns[0], rows[0]])
