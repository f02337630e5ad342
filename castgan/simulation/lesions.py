"""Fractures, metal and markers to draw into training targets, so that a network learns to leave them alone."""

import string

import cv2
import numpy as np
from numpy.random import Generator

from castgan.simulation.fields import blur, log_uniform, noise
from castgan.simulation.limb import Limb

SUBPIXEL_BITS = 4


def bone_likelihood(image: np.ndarray, limb: Limb) -> np.ndarray:
    """High on what is brighter than its surroundings and too deep in the limb to be a cast's wall."""
    ridges = blur(image, max(1.5 * limb.px_per_mm, 1)) - blur(image, 9 * limb.px_per_mm)
    return ridges.clip(0, 0.05) ** 2 * (limb.maps[..., 0] < -13)


def add_lesions(image: np.ndarray, limb: Limb, random: Generator, fractures: int, hardware: int) -> np.ndarray:
    """Draw `fractures` breaks into bone, and `hardware` wires, plates or markers."""
    likelihood = np.cumsum(bone_likelihood(image, limb)[::4, ::4] + 1e-9, dtype=float)
    columns = -(-image.shape[1] // 4)

    def in_bone() -> np.ndarray:
        return 4.0 * np.array(divmod(np.searchsorted(likelihood, random.random() * likelihood[-1]), columns)[::-1])

    for _ in range(fractures):
        if random.random() < 0.15:
            image = _buckled(image, in_bone(), limb.px_per_mm, random)
        image = image + _fracture(image, in_bone(), limb.px_per_mm, random)
    for _ in range(hardware):
        draw = (_wire, _wire, _wire, _plate, _marker, _marker)[random.integers(6)]
        centre = random.uniform(0, image.shape[::-1]) if draw is _marker else in_bone()
        opacity = blur(draw(image.shape, centre, limb.px_per_mm, random), random.uniform(0.3, 1.2))
        image = image + opacity * random.uniform(0.35, 1) * (1 - image)
    return image.clip(0, 1)


def _fracture(image: np.ndarray, centre: np.ndarray, px_per_mm: float, random: Generator) -> np.ndarray:
    """A lucent line, straight or jagged. One in eight is dense instead, as an impacted or healing break is."""
    length_px = max(log_uniform(random, 6, 35) * px_per_mm, 10)
    headings = random.uniform(0, np.pi) + random.choice([0, 0.2, 0.5]) * random.normal(size=8)
    points = np.cumsum(np.column_stack([np.cos(headings), np.sin(headings)]), axis=0) * length_px / 8
    line = blur(_stroke(image.shape, centre + points - points.mean(axis=0), 1), log_uniform(random, 0.3, 1.8))
    line *= (1 + random.uniform(0, 0.3) * noise(random, image.shape, 9)).clip(0.2) / max(float(line.max()), 1e-3)
    depth = log_uniform(random, 0.025, 0.2)
    return line * (min(depth, 0.08) if random.random() < 0.125 else -np.minimum(depth, 0.6 * image))


def _buckled(image: np.ndarray, centre: np.ndarray, px_per_mm: float, random: Generator) -> np.ndarray:
    """A torus fracture: a short stretch of the bone bulges outwards."""
    y, x = np.indices(image.shape, np.float32) - centre[::-1, None, None].astype(np.float32)
    (slope_x, slope_y), reach_px = _direction(random), 10 * px_per_mm
    along, across = x * slope_x + y * slope_y, y * slope_x - x * slope_y
    squeeze = 0.2 * across * np.exp(-np.minimum((4 * along / reach_px) ** 2 + (across / reach_px) ** 2, 20))
    columns, rows = x + float(centre[0]) + squeeze * slope_y, y + float(centre[1]) - squeeze * slope_x
    return cv2.remap(image, columns, rows, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def _wire(shape: tuple[int, ...], centre: np.ndarray, px_per_mm: float, random: Generator) -> np.ndarray:
    half = np.array(_direction(random)) * random.uniform(10, 50) * px_per_mm
    hook = half + np.array(_direction(random)) * random.choice([0, 8]) * px_per_mm
    return _stroke(shape, centre + np.array([-half, half, hook]), log_uniform(random, 0.4, 3.5) * px_per_mm)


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
    glyphs = cv2.dilate(glyphs, np.ones((random.integers(1, 6),) * 2, np.uint8))
    scale = log_uniform(random, 7, 60) / 40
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
