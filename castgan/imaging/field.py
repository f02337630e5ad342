"""Find the exposed field: what is left of a picture without its borders and its surround.

Every threshold is a share of the picture's own range of grey, so no offset or scale moves the field.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from castgan.imaging.geometry import shrunk

WORKING_SIDE_PX = 256
SMALLEST_SIDE_PX = 24
MOST_BORDERS = 4  # one inside another: a surround, a shutter, a collimator
EDGE_SLOPE = 0.01  # of the range, in one pixel
BLANK_SPREAD = 0.01  # of the range
AIR_SPREAD = 0.025  # of the range
TEXT_HEIGHT_PX = 24
LONGEST_TEXT = 0.85  # of the picture
ROUND_WITHIN_PX, FEWEST_ROUND_CORNERS = 1.5, 8
SHORTEST_BORDER = 0.35  # of the field's extent along it
STRAIGHT_SHARE = 0.6
RULED_SHARE, RULED_WITHIN_PX = 0.8, 0.7
PENUMBRA_PX = 6
DEPTHS_PX = np.arange(-2, 2 * PENUMBRA_PX, 0.5)
RIM_PX = 3  # of a field, where a border's last trace may lie


@dataclass(frozen=True)
class Field:
    """A convex part of a picture."""

    corners: np.ndarray
    """(N, 2) as (x, y). The first pixel spans 0 to 1."""

    @classmethod
    def whole(cls, shape: tuple[int, ...]) -> Self:
        return cls(np.array([[0, 0], [1, 0], [1, 1], [0, 1]], float) * shape[::-1])

    @property
    def box(self) -> tuple[slice, slice]:
        (left, top), (right, bottom) = np.rint([self.corners.min(axis=0), self.corners.max(axis=0)]).astype(int)
        return slice(top, bottom), slice(left, right)

    @property
    def area(self) -> float:
        return cv2.contourArea(self.corners.astype(np.float32)) if len(self.corners) else 0

    def mask(self, shape: tuple[int, ...]) -> np.ndarray:
        """Which pixels of the box lie in the field, when the box is drawn at `shape`."""
        origin, pixel = self.grid(shape)
        sixteenths = np.rint(16 * ((self.corners - origin) / pixel - 0.5)).astype(np.int32)
        return cv2.fillConvexPoly(np.zeros(shape, np.uint8), sixteenths, 1, shift=4).view(bool)

    def grid(self, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        """The box's first corner, and the size of one pixel when the box is drawn at `shape`."""
        rows, columns = self.box
        origin = np.array([columns.start, rows.start])
        return origin, ([columns.stop, rows.stop] - origin) / shape[::-1]

    def cut(self, start: np.ndarray, end: np.ndarray) -> "Field":
        """The part to the right of a line as it is seen on screen (Sutherland and Hodgman 1974)."""
        depths = (self.corners - start) @ _inwards(end - start)
        corners = []
        for here, following in zip(range(len(depths)), np.roll(range(len(depths)), -1), strict=True):
            if depths[here] >= 0:
                corners.append(self.corners[here])
            if depths[here] * depths[following] < 0:
                share = depths[here] / (depths[here] - depths[following])
                corners.append(self.corners[here] + share * (self.corners[following] - self.corners[here]))
        inner = Field(np.array(corners))
        is_usable = inner.area > 0 and np.ptp(inner.corners, axis=0).min() >= SMALLEST_SIDE_PX
        return inner if is_usable else self


Line = tuple[np.ndarray, np.ndarray]
"""Its two ends as (x, y), running clockwise around the field."""


def find_field(grey: np.ndarray, exposed: np.ndarray | None = None) -> Field:
    """`exposed` marks the pixels that the file itself does not hide, behind a shutter or as padding."""
    field = Field.whole(grey.shape)
    if exposed is not None and exposed.any():
        for start, end in _sides(_hull(exposed)):
            outwards = -0.5 * _inwards(end - start)  # the hull joins the pixels' middles
            field = field.cut(start + outwards, end + outwards)
    for _ in range(MOST_BORDERS):
        small, outer = shrunk(grey[field.box], WORKING_SIDE_PX), field
        origin, pixel = field.grid(small.shape)
        for start, end in _limits(small, field.mask(small.shape)):
            field = field.cut(origin + pixel * start, origin + pixel * end)
        if field.area > 0.99 * outer.area:
            break
    return field


def without_rim(mask: np.ndarray) -> np.ndarray:
    square = np.ones((2 * RIM_PX + 1,) * 2, np.uint8)
    return cv2.erode(mask.astype(np.uint8), square, borderValue=0).view(bool)


def _limits(small: np.ndarray, inside: np.ndarray) -> list[Line]:
    """The inner edges of the outermost borders, or else of blank margins."""
    inside = without_rim(inside)
    if min(small.shape) < SMALLEST_SIDE_PX or not inside.any():
        return []
    smooth = cv2.medianBlur(small, 5)
    darkest, brightest = np.percentile(smooth[inside], [1, 97])
    if brightest <= darkest:
        darkest, brightest = smooth.min(), smooth.max() + 1e-6
    smooth = (smooth - float(darkest)) / float(brightest - darkest)
    slopes = np.dstack([cv2.Sobel(smooth, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1))])
    edges = without_text((cv2.magnitude(*cv2.split(slopes)) > EDGE_SLOPE) & inside)
    if not edges.any():
        return []
    return list(_borders(smooth, slopes, edges, inside)) or list(_blank_margins(smooth, inside))


def _borders(smooth: np.ndarray, slopes: np.ndarray, edges: np.ndarray, inside: np.ndarray) -> Iterator[Line]:
    """A border has no edge in it, so it ends at a side of the edges' hull, in one straight step along that side."""
    hull, extent = _hull(edges), _hull(inside)
    within = without_rim(cv2.fillConvexPoly(np.zeros(edges.shape, np.uint8), hull.astype(np.int32), 1))
    air = np.percentile(smooth[within if within.any() else edges], 4)
    is_round = _is_round(hull, extent)
    for start, end in _sides(hull, tolerance_px=1.5):
        length, inwards = np.linalg.norm(end - start), _inwards(end - start)
        is_long = length > SHORTEST_BORDER * np.ptp(extent @ (end - start) / length)
        has_outside = ((start - extent) @ inwards).max() > 2
        if not (has_outside and (is_long or is_round)):
            continue
        points = (np.linspace(start, end, 64) + DEPTHS_PX[:, None, None] * inwards - 0.5).astype(np.float32)
        across = cv2.remap(slopes, points, None, cv2.INTER_LINEAR) @ inwards
        outside = np.median(cv2.remap(smooth, points[:1], None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))
        depth = _depth_of_step(across, is_dark=outside < air)
        if depth is not None and abs(outside - air) > AIR_SPREAD:  # or it is air, beside a straight wall
            yield start + depth * inwards, end + depth * inwards


def _is_round(hull: np.ndarray, extent: np.ndarray) -> bool:
    """Whether the corners lie on a circle, apart from where the picture's own edge clips it."""
    corners = hull[[cv2.pointPolygonTest(extent, corner.tolist(), measureDist=True) > 1 for corner in hull]]
    if len(corners) < FEWEST_ROUND_CORNERS:
        return False
    terms = np.column_stack([2 * corners, np.ones(len(corners))])
    centre = np.linalg.lstsq(terms, np.square(corners).sum(axis=1))[0][:2]
    radii = np.linalg.norm(corners - centre, axis=1)
    return bool(np.abs(radii - radii.mean()).max() < ROUND_WITHIN_PX)


def _depth_of_step(slopes: np.ndarray, is_dark: bool) -> float | None:
    """Where a step that most of the (depths, samples) share has ended; or for a dark border, has begun."""
    steepness = np.quantile(np.abs(slopes), 1 - STRAIGHT_SHARE, axis=1)
    peaks = np.flatnonzero((steepness[:-1] > steepness[1:]) & (steepness[:-1] > 2 * EDGE_SLOPE))
    if not peaks.size or DEPTHS_PX[peaks[0]] > PENUMBRA_PX:
        return None
    if is_dark:  # the step may be a wall's, and a trace of such a border does no harm
        return DEPTHS_PX[peaks[0]] - 1 if _is_ruled(slopes[: peaks[0] + 6]) else None
    later = steepness[peaks[0] :][: 2 * PENUMBRA_PX]
    has_ended = (later < later[0] / 2) | (np.diff(later, append=np.inf) > 0)
    return DEPTHS_PX[peaks[0] + has_ended.argmax()]


def _is_ruled(slopes: np.ndarray) -> bool:
    """Whether the steepest rises lie on a line, more exactly than any plaster does."""
    depths, along = DEPTHS_PX[slopes.argmax(axis=0)], np.arange(slopes.shape[1])
    tilt = np.median(depths[len(along) // 2 :] - depths[: len(along) // 2]) / (len(along) // 2)
    offsets = depths - tilt * along
    return bool((np.abs(offsets - np.median(offsets)) < RULED_WITHIN_PX).mean() > RULED_SHARE)


def _blank_margins(smooth: np.ndarray, inside: np.ndarray) -> Iterator[Line]:
    """A black surround has no edge where it meets black air, so both go."""
    for turns, (start, end) in enumerate(_sides(Field.whole(smooth.shape).corners)):
        lines, counted = np.rot90(smooth, turns), np.rot90(inside, turns)
        blank = np.median(lines[counted.any(axis=1).argmax()])
        differs = without_text((np.abs(lines - blank) > BLANK_SPREAD) & counted).any(axis=1)
        if (depth := differs.argmax()) > 2 * RIM_PX:
            step = (depth - 1) * _inwards(end - start)
            yield start + step, end + step


def without_text(mask: np.ndarray, longest_px: int | None = None) -> np.ndarray:
    """Drop the parts that are no higher than burned-in text, unless they are longer than it or span the picture."""
    _, parts, sizes, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    widths, heights = sizes[:, cv2.CC_STAT_WIDTH], sizes[:, cv2.CC_STAT_HEIGHT]
    longest_down, longest_across = (longest_px or LONGEST_TEXT * length for length in mask.shape)
    is_large = (np.minimum(widths, heights) > TEXT_HEIGHT_PX) | (widths > longest_across) | (heights > longest_down)
    return mask & is_large[parts]


def _hull(mask: np.ndarray) -> np.ndarray:
    """Through the middles of the outermost pixels, clockwise on screen."""
    outlines, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.convexHull(np.concatenate(outlines))[:, 0].astype(np.float32) + 0.5


def _sides(polygon: np.ndarray, tolerance_px: float = 0) -> list[Line]:
    corners = cv2.approxPolyDP(polygon, tolerance_px, closed=True)[:, 0] if tolerance_px else polygon
    return list(zip(corners, np.roll(corners, -1, axis=0), strict=True)) if len(corners) > 2 else []


def _inwards(along: np.ndarray) -> np.ndarray:
    return np.array([-along[1], along[0]]) / np.linalg.norm(along)
