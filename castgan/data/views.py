"""Random views of a limb: any turn, zoom and contrast, with the limb's coordinates carried along."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial

import cv2
import numpy as np
from numpy.random import Generator

from castgan.data.rows import Row, read_greys
from castgan.errors import ImageError
from castgan.imaging.view import ViewName
from castgan.simulation.fields import log_uniform, noise, ramp
from castgan.simulation.limb import RADIUS_MM, Limb, find_limb

CLOSE_UP_ZOOM = 3.5
ZOOMS = (0.7, 1.45)
BEND_PX = 3
CACHE_BYTES = 3_000_000_000  # for each zoom, in each loading process


@dataclass(frozen=True)
class Framing:
    size: int
    """The longer side at which a network sees a whole image."""
    crop: int
    source_balance: float
    seed: int
    training: bool
    view: ViewName = "shown"


@dataclass(frozen=True)
class Loaded:
    images: list[np.ndarray]
    """The row's image and any target, in 16 bits."""
    limb: Limb | None
    close_up: Callable[[], "Loaded"] | None = None
    """Loads a large image again, with more of its pixels."""


@dataclass(frozen=True)
class Cutout:
    images: list[np.ndarray]
    """The row's image and any target, (crop, crop) from 0 to 1."""
    area: np.ndarray
    limb: Limb | None


def load(row: Row, framing: Framing) -> Loaded:
    loaded = _cached(row, 1.2 * framing.size, framing.view)
    if _has_close_up(row, framing):
        return replace(loaded, close_up=partial(_cached, row, CLOSE_UP_ZOOM * framing.size, framing.view))
    return loaded


def cut_out(
    loaded: Loaded, framing: Framing, random: Generator | None, zooms: tuple[float, float] = ZOOMS, widen: bool = False
) -> Cutout:
    """A square from the image as a network sees it. Without `random`, its middle."""
    images, limb, size, crop = loaded.images, loaded.limb, framing.size, framing.crop
    zoom, angle, centre = 1.0, 0.0, np.array([0.5, 0.5])
    if random:
        zoom = log_uniform(random, *zooms)
        if limb and loaded.close_up and random.random() < 0.65:
            # A large image of a whole arm also holds a close view of its wrist.
            loaded = loaded.close_up()
            images, limb = loaded.images, loaded.limb
            radius = RADIUS_MM * limb.px_per_mm / max(limb.maps.shape) if limb else 1
            zoom = float(np.clip(random.uniform(0.12, 0.22) / radius, 1, 1.2 * CLOSE_UP_ZOOM))
        angle = random.normal(0, 9) + random.choice(
            [0, 180, 90, 270, random.uniform(0, 360)], p=[0.5, 0.2, 0.1, 0.1, 0.1]
        )
        centre = _on_limb(limb, random) if limb and random.random() < 0.93 else random.random(2)

    extent = np.array(images[0].shape[::-1], float)
    scale = zoom * size / extent.max()
    margin = np.minimum(0.42 * crop / scale, extent / 2)
    centre = np.clip(centre * extent, margin, extent - margin)
    points = _offsets(crop, angle, random) / float(scale) + centre.astype(np.float32)
    area = cv2.remap(np.ones(images[0].shape, np.uint8), points, None, cv2.INTER_NEAREST)
    pictures = [cv2.remap(image, points, None, cv2.INTER_CUBIC).astype(np.float32) / 65535 for image in images]
    if limb:
        enlarge = float(extent.max()) / max(limb.maps.shape[:2])
        limb = limb.sampled(points / enlarge - 0.5, float(scale) * enlarge)
    seen = Cutout(pictures, area, limb)
    if random and widen and limb and limb.air > 0.02 and random.random() < 0.5:
        seen = _widened(seen, limb)
    return _toned(seen, random) if random and random.random() < 0.55 else seen


def preload(rows: list[Row], framing: Framing) -> None:
    """Fill the caches before loading processes fork, so that they share them and none decodes the files again."""
    close_ups = [row for row in rows if _has_close_up(row, framing)]
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        for chosen, side in ((rows, 1.2 * framing.size), (close_ups, CLOSE_UP_ZOOM * framing.size)):
            list(threads.map(partial(_cached, side=side, view=framing.view), chosen[: _capacity(round(side))]))


def limb_in(image: np.ndarray) -> Limb | None:
    try:
        return find_limb(image)
    except ImageError:
        return None


def _offsets(crop: int, angle: float, random: Generator | None) -> np.ndarray:
    """Where each pixel of a view looks, as (x, y) from its middle."""
    offsets = np.dstack(np.meshgrid(*[np.arange(crop, dtype=np.float32) - crop / 2] * 2))
    turn = cv2.getRotationMatrix2D((0, 0), angle, 1)[:, :2]
    if random:  # another build, so that a network cannot learn a few limbs by heart
        turn = turn @ (np.eye(2) + random.uniform(-0.11, 0.11, (2, 2))) * [random.choice([-1, 1]), 1]
        offsets += random.uniform(0, BEND_PX) * np.dstack([noise(random, (crop, crop), 110) for _ in "xy"])
    return cv2.transform(offsets, turn)


def _has_close_up(row: Row, framing: Framing) -> bool:
    return int(row["side"]) > CLOSE_UP_ZOOM * framing.size and framing.crop < framing.size


def _cached(row: Row, side: float, view: ViewName) -> Loaded:
    return _loader(round(side))((row["image"], row["target"], row.get("side_by_side", "")), view)


@cache
def _loader(side: int) -> Callable[[tuple[str, str, str], ViewName], Loaded]:
    return lru_cache(_capacity(side))(partial(_load, side=side))


def _capacity(side: int) -> int:
    return CACHE_BYTES // (2 * side**2 + 600_000)  # pixels, and the limb's maps


def _load(key: tuple[str, str, str], view: ViewName, side: int) -> Loaded:
    images = read_greys(dict(zip(("image", "target", "side_by_side"), key, strict=True)), side, view)
    return Loaded([(image * 65535).astype(np.uint16) for image in images], limb_in(images[-1]))


def _on_limb(limb: Limb, random: Generator) -> np.ndarray:
    """A point as shares of the width and the height."""
    outside = limb.maps[..., 0]
    candidates = np.flatnonzero(outside <= max(outside.min(), 0))
    return (np.array(np.unravel_index(random.choice(candidates), outside.shape)) / outside.shape)[::-1]


def _widened(seen: Cutout, limb: Limb) -> Cutout:
    """Open the collimator, as is done for a cast: all that lies beside the limb becomes air."""
    air = ramp((limb.maps[..., 0] - 2) / 3)
    return Cutout([image + air * (limb.air - image) for image in seen.images], seen.area | (air > 0), limb)


def _toned(seen: Cutout, random: Generator) -> Cutout:
    """Another console's tone curve."""
    gamma, gain = log_uniform(random, 0.75, 1.35), log_uniform(random, 0.75, 1.3)
    limb = seen.limb and replace(seen.limb, air=gain * seen.limb.air**gamma)
    return Cutout([np.minimum(gain * image**gamma, 1) for image in seen.images], seen.area, limb)
