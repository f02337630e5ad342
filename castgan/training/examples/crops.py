"""Squares around a limb, at any turn and zoom.

albumentations cannot make these: the limb's coordinates, their scale and the grey of air must follow the pixels.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial

import cv2
import numpy as np
from numpy.random import Generator

from castgan.imaging.view import ViewName
from castgan.machine import CORES
from castgan.manifests.rows import Row, read_greys
from castgan.simulation.exposure import BLACK_AIR
from castgan.simulation.fields import noise, ramp
from castgan.simulation.limb import RADIUS_MM, Limb, limb_in
from castgan.simulation.ranges import LogUniform, Uniform, either_sign, happens

ZOOMS = (0.7, 1.45)
LOADED_ZOOM, CLOSE_UP_ZOOM = 1.2, 3.5
CLOSE_UP_RADIUS = Uniform(0.12, 0.22)  # a wrist's, as a share of a close view's side
CLOSE_UP_CHANCE, ON_LIMB_CHANCE, WIDEN_CHANCE, TONE_CHANCE = 0.65, 0.93, 0.5, 0.55
TILT_DEGREES, TURN_CHANCES = 9, (0.5, 0.2, 0.1, 0.1, 0.1)  # upright, upside down, to either side, at any angle
STRETCH, BEND_PX, BEND_GRAIN_PX = 0.11, 3, 110
GAMMA, GAIN = LogUniform(0.75, 1.35), LogUniform(0.75, 1.3)
EDGE_MARGIN = 0.42  # of a crop, between its middle and the image's edge
CACHE_BYTES = 3_000_000_000  # for each zoom


@dataclass(frozen=True)
class Frame:
    images: list[np.ndarray]
    """The row's image and any target, as squares from 0 to 1."""
    area: np.ndarray
    """Where the square holds the image."""
    limb: Limb | None


@dataclass(frozen=True)
class Loaded:
    images: list[np.ndarray]
    """The row's image and any target, in 16 bits."""
    limb: Limb | None
    close_up: Callable[[], "Loaded"] | None = None
    """Loads a large image again, with more of its pixels."""


@dataclass(frozen=True)
class Pose:
    centre: np.ndarray = field(default_factory=lambda: np.array([0.5, 0.5]))
    """As shares of the width and the height."""
    zoom: float = 1
    turn: np.ndarray = field(default_factory=lambda: np.eye(2))
    bend_px: np.ndarray | float = 0


CACHE: dict[int, dict[tuple[str, ...], Loaded]] = {}
"""By side, and then by files and view. Nothing is evicted, or each loading process would fill a cache of its own."""


def load(row: Row, size: int, crop: int, view: ViewName) -> Loaded:
    loaded = _cached(row, LOADED_ZOOM * size, view)
    if _has_close_up(row, size, crop):
        return replace(loaded, close_up=partial(_cached, row, CLOSE_UP_ZOOM * size, view))
    return loaded


def preload(rows: list[Row], size: int, crop: int, view: ViewName) -> None:
    """Fill the caches before loading processes start, so that they share them and none decodes the files again."""
    close_ups = [row for row in rows if _has_close_up(row, size, crop)]
    with ThreadPoolExecutor(CORES) as threads:
        for chosen, side in ((rows, LOADED_ZOOM * size), (close_ups, CLOSE_UP_ZOOM * size)):
            list(threads.map(partial(_cached, side=side, view=view), chosen[: _capacity(round(side))]))


def sampled(loaded: Loaded, size: int, crop: int, pose: Pose) -> Frame:
    """A square of `crop` pixels, from the image as a network sees it at `size`."""
    images, limb = loaded.images, loaded.limb
    extent = np.array(images[0].shape[::-1], float)
    scale = float(pose.zoom * size / extent.max())
    margin = np.minimum(EDGE_MARGIN * crop / scale, extent / 2)
    centre = np.clip(pose.centre * extent, margin, extent - margin)
    offsets = np.dstack(np.meshgrid(*[np.arange(crop, dtype=np.float32) - crop / 2] * 2)) + pose.bend_px
    points = cv2.transform(offsets, pose.turn) / scale + centre.astype(np.float32)
    area = cv2.remap(np.ones(images[0].shape, np.uint8), points, None, cv2.INTER_NEAREST)
    pictures = [cv2.remap(image, points, None, cv2.INTER_CUBIC).astype(np.float32) / 65535 for image in images]
    if limb:
        enlarge = float(extent.max()) / max(limb.maps.shape[:2])
        limb = limb.sampled(points / enlarge - 0.5, scale * enlarge)
    return Frame(pictures, area, limb)


def upright_pose(loaded: Loaded, random: Generator, may_mirror: bool) -> Pose:
    return Pose(_any_centre(loaded.limb, random), turn=np.diag([either_sign(random) if may_mirror else 1.0, 1]))


def at_any_pose(
    loaded: Loaded, size: int, crop: int, random: Generator, zooms: tuple[float, float], widen: bool
) -> Frame:
    zoom = LogUniform(*zooms).draw(random)
    if loaded.limb and loaded.close_up and happens(random, CLOSE_UP_CHANCE):
        # A large image of a whole arm also holds a close view of its wrist.
        loaded = loaded.close_up()
        radius = RADIUS_MM * loaded.limb.px_per_mm / max(loaded.limb.maps.shape) if loaded.limb else 1
        zoom = float(np.clip(CLOSE_UP_RADIUS.draw(random) / radius, 1, LOADED_ZOOM * CLOSE_UP_ZOOM))
    degrees = random.normal(0, TILT_DEGREES) + random.choice([0, 180, 90, 270, random.uniform(0, 360)], p=TURN_CHANCES)
    centre = _any_centre(loaded.limb, random)
    # Another build, so that a network cannot learn a few limbs by heart.
    build = np.eye(2) + random.uniform(-STRETCH, STRETCH, (2, 2))
    turn = cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2] @ build * [either_sign(random), 1]
    bend_px = random.uniform(0, BEND_PX) * np.dstack([noise(random, (crop, crop), BEND_GRAIN_PX) for _ in "xy"])
    frame = sampled(loaded, size, crop, Pose(centre, zoom, turn, bend_px))
    if widen and frame.limb and frame.limb.air > BLACK_AIR and happens(random, WIDEN_CHANCE):
        frame = _widened(frame, frame.limb)
    return _toned(frame, random) if happens(random, TONE_CHANCE) else frame


def _any_centre(limb: Limb | None, random: Generator) -> np.ndarray:
    if not (limb and happens(random, ON_LIMB_CHANCE)):
        return random.random(2)
    outside = limb.maps[..., 0]
    candidates = np.flatnonzero(outside <= max(outside.min(), 0))
    return (np.array(np.unravel_index(random.choice(candidates), outside.shape)) / outside.shape)[::-1]


def _widened(frame: Frame, limb: Limb) -> Frame:
    """All that lies beside the limb becomes air."""
    air = ramp((limb.maps[..., 0] - 2) / 3)
    return Frame([image + air * (limb.air - image) for image in frame.images], frame.area | (air > 0), limb)


def _toned(frame: Frame, random: Generator) -> Frame:
    """Another console's tone curve."""
    gamma, gain = GAMMA.draw(random), GAIN.draw(random)
    limb = frame.limb and replace(frame.limb, air=gain * frame.limb.air**gamma)
    return Frame([np.minimum(gain * image**gamma, 1) for image in frame.images], frame.area, limb)


def _has_close_up(row: Row, size: int, crop: int) -> bool:
    return int(row["side"]) > CLOSE_UP_ZOOM * size and crop < size


def _cached(row: Row, side: float, view: ViewName) -> Loaded:
    cache = CACHE.setdefault(round(side), {})
    key = row["image"], row["target"], row.get("side_by_side", ""), view
    if key in cache:
        return cache[key]
    images = read_greys(row, round(side), view)
    loaded = Loaded([(image * 65535).astype(np.uint16) for image in images], limb_in(images[-1]))
    if len(cache) < _capacity(round(side)):
        cache[key] = loaded
    return loaded


def _capacity(side: int) -> int:
    return CACHE_BYTES // (2 * side**2 + 600_000)  # pixels, and the limb's maps
