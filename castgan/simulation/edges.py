"""Where a cast stops: its rims, its thumb hole, and the edges of flaps within it. Lengths are in millimetres."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from castgan.simulation.fields import log_uniform, noise, noise_at, ramp, turned
from castgan.simulation.limb import RADIUS_MM, Limb


@dataclass(frozen=True)
class End:
    within: np.ndarray
    """The distance from this end, positive on the side of the cast."""
    closing_mm: float
    """The length over which the walls curve towards each other."""
    at_hand: bool

    def narrowed(self, radius: np.ndarray) -> np.ndarray:
        return np.hypot(radius, (self.closing_mm - self.within).clip(0, 1.5 * self.closing_mm))


def draw_ends(random: Generator, limb: Limb, along: np.ndarray, across: np.ndarray) -> list[End]:
    """A cast nearly always stops short of the fingertips. Its other end is mostly out of the picture."""
    ends = []
    for direction, tip in zip((1, -1), limb.tips, strict=True):
        if random.random() < (0.9 if tip.is_free else 0.4 if tip.reach_mm > 3.6 * RADIUS_MM else 0.15):
            end_mm = tip.reach_mm + 2 - random.random() ** 1.4 * min(80, 0.55 * tip.reach_mm)
            within = end_mm - direction * along + random.normal(0, 0.22) * across
            within += log_uniform(random, 0.3, 2) * noise(random, along.shape, 20 * limb.px_per_mm)
            at_hand = random.random() < (0.75 if tip.is_free else 0.3)
            ends.append(End(within, random.uniform(15, 40) if at_hand and random.random() < 0.4 else 0, at_hand))
    return ends


def openings(random: Generator, limb: Limb, end: End, across: np.ndarray, height: np.ndarray) -> np.ndarray:
    """What is left of the near and the far wall. Seen at a slant, a rim is an ellipse."""
    slant_mm, roll = random.normal(0, random.choice([2, 6, 14])), log_uniform(random, 0.3, 1.8) if end.at_hand else 0.3
    cover = np.stack([_rim(random, end.within + slant_mm * wall, across, roll) for wall in (height, -height)])
    if not end.at_hand:
        return cover
    # The bandage goes several more times round the palm, and bunches up beside the thumb.
    palm = ramp((random.uniform(25, 70) - end.within) / 25)
    for wall in cover:
        x, y = turned(end.within, across, random.uniform(0, np.pi))
        pleats = noise_at(random, x / log_uniform(random, 3, 9), y / 25 + 0.3 * noise_at(random, x / 20, y / 20))
        wall *= 1 + palm * np.maximum(random.uniform(0, 0.8) + random.uniform(0, 0.45) * pleats, -0.5)
    if random.random() < 0.6:
        centre = random.uniform(15, 50), float(random.choice([-1, 1])) * random.uniform(0, 50)
        x, y = turned(end.within - centre[0], across - centre[1], random.normal(0, 0.5))
        y *= random.uniform(0.8, 1.8)
        hole_mm = random.uniform(7, 24) * (1 + 0.13 * noise(random, x.shape, 16 * limb.px_per_mm))
        cover[random.integers(2)] *= _rim(random, np.hypot(x, y) - hole_mm, x + y, 1.5 * roll)
    return cover


def flap(random: Generator, limb: Limb, along: np.ndarray, across: np.ndarray) -> np.ndarray:
    """One more sheet, such as a slab's corner or a turn through the palm: a curved lip that fades on one side."""
    spot = random.integers(along.size)
    x, y = turned(along - along.flat[spot], across - random.uniform(-35, 35), random.uniform(0, 2 * np.pi))
    within = x + random.normal(0, 0.012) * y * y + random.uniform(0.3, 2) * noise(random, x.shape, 14 * limb.px_per_mm)
    depth = np.maximum(within, 0)
    lip = log_uniform(random, 0.08, 0.9) * np.exp(-np.minimum(depth / log_uniform(random, 1, 7), 20))
    sheet = random.uniform(0, 0.8) * np.exp(-np.minimum(depth / log_uniform(random, 8, 60), 20))
    showing = ramp(within / log_uniform(random, 0.7, 5)) * ramp(2 - np.abs(y) / random.uniform(10, 45))
    return showing * (lip + sheet) * _strands(random, within, y)


def _rim(random: Generator, within: np.ndarray, around: np.ndarray, roll: float) -> np.ndarray:
    """The bandage is turned back, so a rim is a band of several strands, with a ridge at either side."""
    width_mm = log_uniform(random, 4, 20) * np.maximum(1 + 0.3 * noise_at(random, around / 25, within / 60), 0.3)
    place = within / width_mm
    band = ramp((1 - place) / random.uniform(0.1, 0.8)) * (
        1 + random.uniform(0, 1.2) * ((2 * place - 1) ** 2).clip(0, 1)
    )
    lumps = np.exp(random.uniform(0.1, 0.6) * noise_at(random, around / log_uniform(random, 5, 25), within / 20))
    rolled = roll * random.uniform(0.3, 1.3) * band * lumps * _strands(random, within, around)
    return ramp(within / log_uniform(random, 0.8, 6)) * (1 + rolled)


def _strands(random: Generator, within: np.ndarray, around: np.ndarray) -> np.ndarray:
    grain = noise_at(random, within / log_uniform(random, 1, 4), around / log_uniform(random, 6, 40))
    return np.maximum(1 + random.uniform(0.05, 0.55) * grain, 0)
