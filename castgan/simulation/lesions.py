"""Fractures, metal and markers to draw into training targets, so that a network learns to leave them alone."""

import string
from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from castgan.simulation.fields import blur, log_uniform, noise, turned
from castgan.simulation.limb import Limb

SUBPIXEL_BITS = 4
WALL_DEPTH_MM = 13


def bone_likelihood(image: np.ndarray, limb: Limb) -> np.ndarray:
    """High on what is brighter than its surroundings and too deep in the limb to be a cast's wall."""
    ridges = blur(image, max(1.5 * limb.px_per_mm, 1)) - blur(image, 9 * limb.px_per_mm)
    return ridges.clip(0, 0.05) ** 2 * (limb.maps[..., 0] < -WALL_DEPTH_MM)


def bare_bone_likelihood(clean: np.ndarray, limb: Limb) -> np.ndarray:
    """For a limb with no cast. Bone just under the skin counts most, since a wall will lie beside it."""
    outside, reach_px = limb.maps[..., 0], 9 * limb.px_per_mm
    inside = (outside < -3).astype(np.float32)
    tissue = blur(clean * inside, reach_px) / (blur(inside, reach_px) + 1e-3)  # with air, the skin would stand out
    ridges = blur(clean, max(1.5 * limb.px_per_mm, 1)) - tissue
    return ridges.clip(0, 0.05) ** 2 * inside * (1 + 3 * (outside > -WALL_DEPTH_MM))


def add_lesions(image: np.ndarray, bone: np.ndarray, limb: Limb, random: Generator) -> np.ndarray:
    """A few of every kind, or none. `bone` is each pixel's likelihood of being bone."""
    if random.random() < 0.3:
        image = _deformed(image, _place_drawer(bone, random)(), limb.px_per_mm, random)
    image = add_fractures(image, bone, limb, random, random.poisson(1))
    return add_hardware(image, bone, limb, random, random.poisson(0.55))


def add_fractures(image: np.ndarray, bone: np.ndarray, limb: Limb, random: Generator, count: int) -> np.ndarray:
    """Lines in bone, some with a fragment nearby."""
    in_bone = _place_drawer(bone, random)
    for _ in range(count):
        image = image + _fracture(image, in_bone(), limb.px_per_mm, random)
        if random.random() < 0.5:
            beside_bone = in_bone() + random.normal(0, 4 * limb.px_per_mm, 2)
            image = image + _fragment(image.shape, beside_bone, limb.px_per_mm, random) * (1 - image)
    return image.clip(0, 1)


def add_hardware(image: np.ndarray, bone: np.ndarray, limb: Limb, random: Generator, count: int) -> np.ndarray:
    """Wires, plates, splinters and markers."""
    in_bone = _place_drawer(bone, random)
    # Metal is hardest to tell from cast where it crosses a wall.
    at_wall = _place_drawer(np.abs(limb.maps[..., 0] - 3) < 9, random)
    for _ in range(count):
        draw = (_wire, _wire, _wire, _plate, _splinter, _marker, _marker, _marker)[random.integers(8)]
        centre = random.uniform(0, image.shape[::-1]) if draw in (_marker, _splinter) else in_bone()
        centre = at_wall() if random.random() < 0.4 else centre
        opacity = blur(draw(image.shape, centre, limb.px_per_mm, random), random.uniform(0.3, 1.2))
        image = image + opacity * random.uniform(0.35, 1) * (1 - image)
    return image.clip(0, 1)


def _place_drawer(likelihood: np.ndarray, random: Generator) -> Callable[[], np.ndarray]:
    """Draws an (x, y), on a grid of four pixels."""
    coarse = likelihood[::4, ::4]
    running = np.cumsum(coarse + 1e-9, dtype=float)
    return lambda: (
        4.0 * np.array(divmod(np.searchsorted(running, random.random() * running[-1]), coarse.shape[1])[::-1])
    )


def _fracture(image: np.ndarray, centre: np.ndarray, px_per_mm: float, random: Generator) -> np.ndarray:
    """A lucent line, straight or jagged. One in eight is dense instead, as an impacted or healing break is."""
    length_px = max(log_uniform(random, 6, 35) * px_per_mm, 10)
    headings = random.uniform(0, np.pi) + random.choice([0, 0.2, 0.5]) * random.normal(size=8)
    points = np.cumsum(np.column_stack([np.cos(headings), np.sin(headings)]), axis=0) * length_px / 8
    line = blur(_stroke(image.shape, centre + points - points.mean(axis=0), 1), log_uniform(random, 0.3, 1.8))
    line *= (1 + random.uniform(0, 0.3) * noise(random, image.shape, 9)).clip(0.2) / max(float(line.max()), 1e-3)
    depth = log_uniform(random, 0.025, 0.2)
    return line * (min(depth, 0.08) if random.random() < 0.125 else -np.minimum(depth, 0.6 * image))


def _fragment(shape: tuple[int, ...], centre: np.ndarray, px_per_mm: float, random: Generator) -> np.ndarray:
    """The opacity of a piece that has broken off: round or angular, often with a cortex on one side."""
    radius_px = max(log_uniform(random, 1.5, 6) * px_per_mm, 2)
    corners = random.normal(0, 0.6 * radius_px, (random.integers(5, 14), 2)) * [1, random.uniform(0.4, 1)]
    corners = centre + np.column_stack(turned(corners[:, 0], corners[:, 1], random.uniform(0, np.pi)))
    outline, canvas = cv2.convexHull((corners * 2**SUBPIXEL_BITS).astype(np.int32)), np.zeros(shape, np.uint8)
    cv2.fillConvexPoly(canvas, outline, 255, cv2.LINE_AA, SUBPIXEL_BITS)
    cortex = _stroke(shape, outline[: random.integers(2, 8), 0] / 2**SUBPIXEL_BITS, 0.6 * px_per_mm)
    piece = canvas.astype(np.float32) / 255 * (1 + 0.2 * noise(random, shape, 0.8 * px_per_mm)).clip(0)
    return log_uniform(random, 0.08, 0.3) * blur(piece + random.uniform(0, 0.7) * cortex, random.uniform(0.4, 1))


def _deformed(image: np.ndarray, centre: np.ndarray, px_per_mm: float, random: Generator) -> np.ndarray:
    """A short stretch of bone bulges outwards, as in a torus fracture, or its two ends step apart."""
    (slope_x, slope_y), reach_px = _direction(random), 10 * px_per_mm
    near = tuple(slice(max(int(at - 2.5 * reach_px), 0), int(at + 2.5 * reach_px) + 1) for at in centre[::-1])
    rows, columns = np.indices(image.shape, np.float32)[:, *near]
    x, y = columns - float(centre[0]), rows - float(centre[1])
    along, across = x * slope_x + y * slope_y, y * slope_x - x * slope_y
    squeeze = 0.2 * across * np.exp(-np.minimum((4 * along / reach_px) ** 2 + (across / reach_px) ** 2, 20))
    if random.random() < 0.5:
        nearby = np.exp(-np.minimum((along / reach_px) ** 2 + np.square((across / reach_px) ** 2), 20))
        squeeze = random.uniform(0.4, 2.5) * px_per_mm * np.tanh(along) * nearby
    deformed = image.copy()
    deformed[near] = cv2.remap(
        image, columns + squeeze * slope_y, rows - squeeze * slope_x, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )
    return deformed


def _wire(shape: tuple[int, ...], centre: np.ndarray, px_per_mm: float, random: Generator) -> np.ndarray:
    half = np.array(_direction(random)) * random.uniform(10, 75) * px_per_mm
    hook = half + np.array(_direction(random)) * random.choice([0, 8]) * px_per_mm
    return _stroke(shape, centre + np.array([-half, half, hook]), log_uniform(random, 0.4, 3.5) * px_per_mm)


def _splinter(shape: tuple[int, ...], centre: np.ndarray, px_per_mm: float, random: Generator) -> np.ndarray:
    """A chip of bone, glass or metal."""
    corners = centre + random.normal(0, log_uniform(random, 0.3, 2) * px_per_mm, (3, 2))
    return log_uniform(random, 0.25, 1) * _stroke(shape, corners, random.uniform(0.6, 2) * px_per_mm)


def _plate(shape: tuple[int, ...], centre: np.ndarray, px_per_mm: float, random: Generator) -> np.ndarray:
    axis = np.array(_direction(random)) * px_per_mm
    half_mm, seen_from_side = random.uniform(15, 35), random.random() < 0.5
    plate = _stroke(shape, centre + np.outer([-half_mm, half_mm], axis), (2.5 if seen_from_side else 9) * px_per_mm)
    for hole in centre + np.outer(np.linspace(-0.85, 0.85, random.integers(3, 7)) * half_mm, axis):
        if seen_from_side:
            plate = np.maximum(plate, _stroke(shape, np.array([hole, hole + 15 * axis[::-1] * [1, -1]]), 2 * px_per_mm))
        else:
            plate *= 1 - _stroke(shape, np.array([hole, hole]), 3 * px_per_mm)
    return plate


def _marker(shape: tuple[int, ...], centre: np.ndarray, px_per_mm: float, random: Generator) -> np.ndarray:
    letters = list(string.ascii_uppercase + string.digits)
    text = (
        random.choice(["L", "R"]) if random.random() < 0.7 else "".join(random.choice(letters, random.integers(1, 5)))
    )
    glyphs = np.zeros((64, 192), np.uint8)
    cv2.putText(glyphs, str(text), (16, 52), int(random.choice([0, 2, 3])), 1.8, 255, int(random.integers(2, 6)))
    glyphs = cv2.dilate(glyphs, np.ones((random.integers(1, 8),) * 2, np.uint8))
    if random.random() < 0.15:  # letters cut out of a lead tag
        glyphs = cv2.rectangle(np.zeros_like(glyphs), (8, 2), (24 + 38 * len(text), 61), 255, -1) & ~glyphs
    scale = log_uniform(random, 7, 90) / 40
    matrix = cv2.getRotationMatrix2D((32, 32), random.normal(0, 10) + 90 * random.choice([0, 0, 0, 1, 2, 3]), scale)
    matrix[:, 2] += centre - 32
    return cv2.warpAffine(blur(glyphs.astype(np.float32) / 255, 0.3 / min(scale, 1)), matrix, shape[::-1])


def _stroke(shape: tuple[int, ...], points: np.ndarray, width_px: float) -> np.ndarray:
    canvas, fixed_point = np.zeros(shape, np.uint8), (points * 2**SUBPIXEL_BITS).astype(np.int32)
    cv2.polylines(canvas, [fixed_point], False, 255, max(round(width_px), 1), cv2.LINE_AA, SUBPIXEL_BITS)
    return canvas.astype(np.float32) / 255


def _direction(random: Generator) -> tuple[float, float]:
    angle = random.uniform(0, 2 * np.pi)
    return float(np.cos(angle)), float(np.sin(angle))
