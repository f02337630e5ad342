"""Find the limb in a radiograph, as coordinates that a cast can be wrapped in."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from castgan.errors import ImageError
from castgan.imaging.geometry import Placement, resize
from castgan.simulation.fields import blur

WORKING_SIDE_PX = 192
MARGIN_PX = 28
MASKED_GREY = 0.004  # darker is what a console has masked
RADIUS_MM = 32  # a forearm's half-width sets the scale, since most files do not record their pixel size


@dataclass(frozen=True)
class Tip:
    reach_mm: float
    """From the limb's middle."""
    is_free: bool
    """Whether it ends within the picture, as a hand does."""


@dataclass(frozen=True)
class Limb:
    maps: np.ndarray
    """(H, W, 4): millimetres outside the outline, along the limb and across it; and the side, from -1 to 1."""
    px_per_mm: float
    tips: tuple[Tip, Tip]
    """Its ends, forwards and backwards along it."""
    air: float
    """The grey of unobstructed beam."""

    def sampled(self, points: np.ndarray, zoom: float) -> "Limb":
        """The limb at (H, W, 2) points (x, y) of its maps, which enlarge it about `zoom` times."""
        maps = cv2.remap(self.maps, points, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        return replace(self, maps=maps, px_per_mm=self.px_per_mm * zoom)

    def resized(self, shape: tuple[int, ...]) -> "Limb":
        maps = cv2.resize(self.maps, shape[::-1], interpolation=cv2.INTER_CUBIC)
        return replace(self, maps=maps, px_per_mm=self.px_per_mm * max(shape) / max(self.maps.shape[:2]))


def find_limb(image: np.ndarray) -> Limb:
    """The limb, on maps of at most 192 pixels. Two views in one image each get their own axis."""
    small = resize(image, Placement(image.shape, WORKING_SIDE_PX).scaled_shape)
    # A margin, so that the outline can close around a limb that nearly fills the picture.
    exposed, small = np.pad(_exposed(small), MARGIN_PX), np.pad(small, MARGIN_PX, "edge")
    air = _air_level(small[exposed])
    body = _body(small, exposed, air)
    radius_px = max(1.15 * float(np.percentile(_depth(body)[body], 90)), 2)
    # A cast bridges the fingers and ignores small dents.
    reach_px = 0.6 * radius_px
    wrapped = _depth(_depth(~_continued(body, exposed)) <= reach_px) > reach_px
    outside = blur(_depth(~wrapped) - _depth(wrapped), 0.2 * radius_px)
    along, across, side = _axes(wrapped & exposed, blur(outside, 0.3 * radius_px))
    px_per_mm = radius_px / RADIUS_MM
    forwards, backwards = (_tip(sign * along[body] / px_per_mm, _depth(exposed)[body]) for sign in (1, -1))
    maps = np.dstack([outside / px_per_mm, along / px_per_mm, across / px_per_mm, side]).astype(np.float32)
    return Limb(maps[MARGIN_PX:-MARGIN_PX, MARGIN_PX:-MARGIN_PX].copy(), px_per_mm, (forwards, backwards), air)


def limb_in(image: np.ndarray) -> Limb | None:
    try:
        return find_limb(image)
    except ImageError:
        return None


def _tip(along_mm: np.ndarray, from_edge_px: np.ndarray) -> Tip:
    reach_mm = float(along_mm.max())
    return Tip(reach_mm, bool(from_edge_px[along_mm > reach_mm - 10].min() > 5))


def _exposed(image: np.ndarray) -> np.ndarray:
    """Everything but the frame, masked black corners, and the flat white bands that a collimator leaves."""
    roughness = blur(np.abs(image - blur(image, 1)), 1.5)
    black = image < MASKED_GREY
    lit = cv2.findNonZero((~black).astype(np.uint8))
    inside = np.zeros(image.shape, np.uint8)
    if lit is not None:
        cv2.fillConvexPoly(inside, cv2.convexHull(lit), 1)
    if black[inside > 0].mean(dtype=float) > 0.1 if inside.any() else True:  # the air itself is black
        inside[:] = 1
    inside[[0, -1]] = inside[:, [0, -1]] = 0
    white = (image > 0.7) & (roughness < 0.004)
    exposed = (_depth(inside > 0) > 6) & (_depth(~_opened(white, 1)) > 5)
    return exposed if exposed.mean() > 0.1 else np.ones(image.shape, bool)


def _body(image: np.ndarray, exposed: np.ndarray, air: float) -> np.ndarray:
    body = exposed & (image > air + 0.04)
    if body.any():
        # Air glows towards the edge of the field, so each ring near it has a floor of its own.
        floor, rings = np.full(image.shape, air), np.ceil(_depth(exposed) / 2)
        for ring in (rings == number for number in range(1, min(int(rings.max()), 5))):
            floor[ring] = np.clip(np.percentile(image[ring], 20), air, air + 0.08)
        body = _opened(exposed & (image > floor + 0.36 * (np.median(image[body]) - air)), 2)
    if not body.any():
        raise ImageError("no limb was found to put a cast on")
    return _large_parts(_opened(body, 0.22 * _depth(body).max()), image)


def _air_level(values: np.ndarray) -> float:
    """The darkest grey that is common."""
    counts, edges = np.histogram(values, bins=64, range=(0, 1))
    peak = int(np.argmax(counts >= min(0.025 * len(values), counts.max())))
    while peak < 63 and counts[peak + 1] > counts[peak]:
        peak += 1
    return float(min(edges[peak] + 1 / 128, np.percentile(values, 60), np.percentile(values, 2) + 0.1))


def _depth(mask: np.ndarray) -> np.ndarray:
    """Each pixel's distance to the nearest one outside `mask`."""
    depth = cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    # OpenCV's last digit varies with memory alignment. The true square is a whole number.
    return np.sqrt(np.rint(np.minimum(depth, max(mask.shape)) ** 2))


def _opened(mask: np.ndarray, radius_px: float) -> np.ndarray:
    return _depth(_depth(mask) <= radius_px) <= radius_px


def _large_parts(mask: np.ndarray, image: np.ndarray) -> np.ndarray:
    """Drop markers, which are small beside a limb, and patches of glare, which have no bones in them."""
    _, parts = cv2.connectedComponents(mask.astype(np.uint8))
    structure = np.bincount(parts[mask], np.abs(image - blur(image, 2))[mask])
    return mask & (structure >= 0.25 * structure.max())[parts]


def _continued(body: np.ndarray, exposed: np.ndarray) -> np.ndarray:
    """A limb goes on behind the collimator: far along its axis, and only a little to the side."""
    points = np.moveaxis(np.indices(body.shape), 0, -1)
    across, along = np.abs((points - _spread(points, exposed)) @ _principal_axes(points[body])).transpose(2, 0, 1)
    return _spread(body, exposed) & (across <= 1 + 0.4 * along)


def _principal_axes(points: np.ndarray) -> np.ndarray:
    """The short and the long axis, as columns."""
    offsets = points - points.mean(axis=0)
    return np.linalg.eigh(offsets.T @ offsets)[1]


def _spread(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    _, nearest = cv2.distanceTransformWithLabels(
        (~known).astype(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    return values[known][nearest - 1]


def _axes(limbs: np.ndarray, outside: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pixels along and across the nearest limb's long axis, and the side of that limb."""
    count, parts = cv2.connectedComponents(limbs.astype(np.uint8))
    nearest = _spread(parts, limbs)
    points, slopes = (
        np.moveaxis(np.indices(limbs.shape), 0, -1),
        np.dstack(np.gradient(np.pad(outside, 1, "edge")))[1:-1, 1:-1],
    )
    along, across, side = np.zeros((3, *limbs.shape))
    for part in range(1, count):
        own, centre = nearest == part, points[parts == part].mean(axis=0)
        short_axis, long_axis = _principal_axes(points[parts == part]).T
        along[own], across[own] = (points[own] - centre) @ long_axis, (points[own] - centre) @ short_axis
        side[own] = np.tanh(4 * slopes[own] @ short_axis)
    return along, across, side
