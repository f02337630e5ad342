"""How a cast's material varies over its surface, as a share of its mean attenuation. Lengths are in millimetres."""

import numpy as np
from numpy.random import Generator

from castgan.simulation.fields import log_uniform, noise, noise_at, ramp, turned


def mottle(random: Generator, along: np.ndarray, around: np.ndarray, px_per_mm: float) -> np.ndarray:
    """Plaster sets unevenly at every scale, and is smeared along or around the limb."""
    strength, slope = log_uniform(random, 0.03, 0.165), random.uniform(-0.45, 0.25)
    total = np.zeros_like(along)
    for grain_mm in (0.4, 0.8, 1.6, 3.5, 9):
        weight = (grain_mm / 1.5) ** slope * random.uniform(0.5, 1.3)
        total += weight * noise(random, along.shape, grain_mm * random.uniform(0.8, 1.25) * px_per_mm)
    for _ in range(2):
        thin_mm = max(log_uniform(random, 0.6, 5), 1.2 / px_per_mm)
        x, y = turned(along, around, random.normal(0, 0.3) + np.pi / 2 * (random.random() < 0.3))
        total += random.uniform(0, 1.2) * noise_at(random, x / thin_mm, y / (thin_mm * random.uniform(2, 8)))
    return strength * total


def weave(random: Generator, along: np.ndarray, around: np.ndarray, px_per_mm: float, knitted: bool) -> np.ndarray:
    """The ribs of a crepe bandage, or the crossed threads of gauze and knitted fibreglass."""
    period_mm, angle = log_uniform(random, 1.0, 3.6), random.normal(0, 0.2)
    irregularity = random.uniform(0.1, 0.9) if knitted else random.uniform(0.8, 2.6)
    total = np.zeros_like(along)
    for turn, weight in ((0, 1), (np.pi / 2 + random.normal(0, 0.15), random.uniform(0.4, 1) * knitted)):
        if weight and period_mm * px_per_mm > 2.2:  # finer threads would alias
            x, y = turned(along, around, angle + turn)
            wander = irregularity * noise_at(random, x / (1.5 * period_mm), y / (4 * period_mm))
            wander += 2.5 * noise(random, along.shape, 22 * px_per_mm)
            total += weight * np.sin(2 * np.pi / period_mm * x + wander)
        period_mm *= random.uniform(0.6, 1.3)
    showing = ramp(0.6 * noise(random, along.shape, 25 * px_per_mm) + random.uniform(-0.2, 1))
    return log_uniform(random, 0.03, 0.18) * showing * total


def folds(random: Generator, along: np.ndarray, across: np.ndarray, px_per_mm: float) -> np.ndarray:
    """Ridges where the wet bandage creased, mostly across the limb. From 0 to about 1."""
    total = np.zeros_like(along)
    bend = 1.6 * noise(random, along.shape, 16 * px_per_mm)
    span_mm = float(np.ptp(along))
    for _ in range(min(random.poisson(random.choice([0.5, 2, 5]) * span_mm / 100), 12)):
        start = random.uniform(along.min(), along.max()), random.uniform(-45, 45)
        angle = random.normal(0, 0.3) if random.random() < 0.8 else random.uniform(0, np.pi)
        x, y = turned(along - start[0], across - start[1], angle)
        width_mm = max(log_uniform(random, 0.7, 4.5), 0.8 / px_per_mm)
        offset = (x + bend + random.normal(0, 0.006) * y * y) / width_mm
        # A fold is doubled material, often with a shallow trough on one flank.
        profile = np.exp(-np.minimum(offset * offset, 20)) * (1 + random.normal(0, 0.8) * offset)
        total += random.uniform(0.3, 1) * profile * ramp(2 - np.abs(y) / random.uniform(5, 22))
    return total


def laps(random: Generator, along: np.ndarray, around: np.ndarray, px_per_mm: float) -> np.ndarray:
    """Steps where one turn of the bandage overlaps the last."""
    x, _ = turned(along, around, random.normal(0, 0.3))
    pitch_mm = random.uniform(25, 70)
    wave = np.sin(2 * np.pi / pitch_mm * x + random.uniform(0, 7) + 0.3 * noise(random, along.shape, 25 * px_per_mm))
    return random.uniform(0, 0.25) * (ramp(wave * random.uniform(2, 12)) - 0.5)


def patches(random: Generator, along: np.ndarray, around: np.ndarray, px_per_mm: float) -> np.ndarray:
    """Bunched plaster, pleats and trapped air: irregular pieces with an edge, often drawn out in one direction."""
    x, y = turned(along, around, random.normal(0, 0.35) + np.pi / 2 * (random.random() < 0.5))
    width_mm = log_uniform(random, 5, 25)
    level = noise_at(random, x / width_mm, y / (width_mm * random.uniform(1, 6)))
    level += random.uniform(0, 0.2) * noise(random, along.shape, 3 * px_per_mm)
    return random.uniform(-0.6, 0.9) * ramp((level - random.uniform(0.3, 1.5)) / log_uniform(random, 0.2, 1))
