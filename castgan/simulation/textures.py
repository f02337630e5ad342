"""How a cast's material varies over its surface, as a share of its mean attenuation."""

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat

from castgan.simulation.fields import COARSE, COARSE_PX, box_around, decay, noise_at, ramp, turned
from castgan.simulation.ranges import Chance, LogUniform, Normal, Ranges, Uniform, happens
from castgan.simulation.surface import Surface

FINEST_SMEAR_PX, FINEST_THREAD_PX, FINEST_FOLD_PX = 1.2, 2.2, 0.8  # finer ones would alias


class Mottle(Ranges):
    """Plaster sets unevenly at every scale, and is smeared along or around the limb."""

    strength: LogUniform = LogUniform(0.03, 0.165)
    grains_mm: tuple[PositiveFloat, ...] = (0.4, 0.8, 1.6, 3.5, 9)
    typical_grain_mm: PositiveFloat = 1.5
    spectral_slope: Uniform = Uniform(-0.45, 0.25)
    """The power of a grain's size that gives its weight."""
    grain_weight: Uniform = Uniform(0.5, 1.3)
    grain_stretch: Uniform = Uniform(0.8, 1.25)
    smears: NonNegativeInt = 2
    smear_width_mm: LogUniform = LogUniform(0.6, 5)
    smear_angle_rad: Normal = Normal(0, 0.3)
    smear_turned_chance: Chance = 0.3
    smear_weight: Uniform = Uniform(0, 1.2)
    smear_elongation: Uniform = Uniform(2, 8)

    def draw(self, surface: Surface) -> np.ndarray:
        random, total = surface.random, np.zeros_like(surface.along)
        strength, slope = self.strength.draw(random), self.spectral_slope.draw(random)
        for grain_mm in self.grains_mm:
            weight = (grain_mm / self.typical_grain_mm) ** slope * self.grain_weight.draw(random)
            total += weight * surface.wobble(grain_mm * self.grain_stretch.draw(random))
        for _ in range(self.smears):
            width_mm = max(self.smear_width_mm.draw(random), FINEST_SMEAR_PX / surface.px_per_mm)
            x, y = _turned_either_way(surface, self.smear_angle_rad, self.smear_turned_chance)
            weight = self.smear_weight.draw(random)
            total += weight * noise_at(random, x / width_mm, y / (width_mm * self.smear_elongation.draw(random)))
        return strength * total


class Weave(Ranges):
    """The ribs of a crepe bandage, or the crossed threads of gauze and knitted fibreglass."""

    strength: LogUniform = LogUniform(0.03, 0.18)
    period_mm: LogUniform = LogUniform(1.0, 3.6)
    angle_rad: Normal = Normal(0, 0.2)
    knit_irregularity_rad: Uniform = Uniform(0.1, 0.9)
    crepe_irregularity_rad: Uniform = Uniform(0.8, 2.6)
    irregularity_periods: tuple[PositiveFloat, PositiveFloat] = (1.5, 4)
    """The grain of that irregularity, across and along a thread."""
    drift_rad: NonNegativeFloat = 2.5
    drift_grain_mm: PositiveFloat = 22
    cross_skew_rad: Normal = Normal(0, 0.15)
    cross_weight: Uniform = Uniform(0.4, 1)
    cross_period: Uniform = Uniform(0.6, 1.3)
    showing: Uniform = Uniform(-0.2, 1)
    """From -1, nowhere, to 1, everywhere."""
    showing_unevenness: NonNegativeFloat = 0.6
    showing_grain_mm: PositiveFloat = 25

    def draw(self, surface: Surface, is_knitted: bool) -> np.ndarray:
        random, total = surface.random, np.zeros_like(surface.along)
        period_mm, angle = self.period_mm.draw(random), self.angle_rad.draw(random)
        irregularity = (self.knit_irregularity_rad if is_knitted else self.crepe_irregularity_rad).draw(random)
        cross_turn, cross_weight = np.pi / 2 + self.cross_skew_rad.draw(random), self.cross_weight.draw(random)
        for turn, weight in ((0, 1), (cross_turn, cross_weight if is_knitted else 0)):
            if weight and period_mm * surface.px_per_mm > FINEST_THREAD_PX:
                total += weight * self._threads(surface, angle + turn, period_mm, irregularity)
            period_mm *= self.cross_period.draw(random)
        showing = ramp(self.showing_unevenness * surface.wobble(self.showing_grain_mm) + self.showing.draw(random))
        return self.strength.draw(random) * showing * total

    def _threads(self, surface: Surface, angle: float, period_mm: float, irregularity: float) -> np.ndarray:
        x, y = turned(surface.along, surface.across, angle)
        grain_x, grain_y = (periods * period_mm for periods in self.irregularity_periods)
        wander = irregularity * noise_at(surface.random, x / grain_x, y / grain_y)
        wander += self.drift_rad * surface.wobble(self.drift_grain_mm)
        return np.sin(2 * np.pi / period_mm * x + wander)


class Folds(Ranges):
    """Ridges where the wet bandage creased, mostly across the limb. From 0 to about 1."""

    per_100_mm: tuple[NonNegativeFloat, ...] = (0.5, 2, 5)
    """One of these is the mean for a cast."""
    most: NonNegativeInt = 12
    bend_mm: NonNegativeFloat = 1.6
    bend_grain_mm: PositiveFloat = 16
    offset_mm: Uniform = Uniform(-45, 45)
    across_chance: Chance = 0.8
    angle_rad: Normal = Normal(0, 0.3)
    width_mm: LogUniform = LogUniform(0.7, 4.5)
    curvature_per_mm: Normal = Normal(0, 0.006)
    trough: Normal = Normal(0, 0.8)
    """A fold is doubled material, often with a shallow trough on one flank."""
    height: Uniform = Uniform(0.3, 1)
    quarter_length_mm: Uniform = Uniform(5, 22)

    def draw(self, surface: Surface) -> np.ndarray:
        random, along, total = surface.random, surface.along, np.zeros_like(surface.along)
        bend = self.bend_mm * surface.wobble(self.bend_grain_mm)
        expected = random.choice(self.per_100_mm) * float(np.ptp(along)) / 100
        for _ in range(min(random.poisson(expected), self.most)):
            start = random.uniform(along.min(), along.max()), self.offset_mm.draw(random)
            angle = self.angle_rad.draw(random) if happens(random, self.across_chance) else random.uniform(0, np.pi)
            self._add_fold(total, surface, bend, start, angle)
        return total

    def _add_fold(
        self, total: np.ndarray, surface: Surface, bend: np.ndarray, start: tuple[float, float], angle: float
    ) -> None:
        random = surface.random
        width_mm = max(self.width_mm.draw(random), FINEST_FOLD_PX / surface.px_per_mm)
        curvature, trough = self.curvature_per_mm.draw(random), self.trough.draw(random)
        height, quarter_length_mm = self.height.draw(random), self.quarter_length_mm.draw(random)

        def coordinates(part: tuple[slice, ...]) -> tuple[np.ndarray, np.ndarray]:
            x, y = turned(surface.along[part] - start[0], surface.across[part] - start[1], angle)
            return x + bend[part] + curvature * y * y, np.abs(y)

        off_mm, along_mm = coordinates(COARSE)
        slack_mm = COARSE_PX / surface.px_per_mm
        if near := box_around((np.abs(off_mm) < 4 * width_mm + slack_mm) & (along_mm < 3 * quarter_length_mm)):
            off_mm, along_mm = coordinates(near)
            offset = off_mm / width_mm
            profile = decay(offset * offset) * (1 + trough * offset)
            total[near] += height * profile * ramp(2 - along_mm / quarter_length_mm)


class Laps(Ranges):
    """Steps where one turn of the bandage overlaps the last."""

    angle_rad: Normal = Normal(0, 0.3)
    pitch_mm: Uniform = Uniform(25, 70)
    phase_rad: Uniform = Uniform(0, 7)
    wander_rad: NonNegativeFloat = 0.3
    wander_grain_mm: PositiveFloat = 25
    height: Uniform = Uniform(0, 0.25)
    sharpness: Uniform = Uniform(2, 12)

    def draw(self, surface: Surface) -> np.ndarray:
        random = surface.random
        x, _ = turned(surface.along, surface.across, self.angle_rad.draw(random))
        phase = 2 * np.pi / self.pitch_mm.draw(random) * x + self.phase_rad.draw(random)
        wave = np.sin(phase + self.wander_rad * surface.wobble(self.wander_grain_mm))
        return self.height.draw(random) * (ramp(wave * self.sharpness.draw(random)) - 0.5)


class Patches(Ranges):
    """Bunched plaster, pleats and trapped air: irregular pieces with an edge, often drawn out in one direction."""

    angle_rad: Normal = Normal(0, 0.35)
    turned_chance: Chance = 0.5
    width_mm: LogUniform = LogUniform(5, 25)
    elongation: Uniform = Uniform(1, 6)
    raggedness: Uniform = Uniform(0, 0.2)
    ragged_grain_mm: PositiveFloat = 3
    height: Uniform = Uniform(-0.6, 0.9)
    rarity: Uniform = Uniform(0.3, 1.5)
    """In standard deviations, the level of smooth noise above which there is a patch."""
    softness: LogUniform = LogUniform(0.2, 1)

    def draw(self, surface: Surface) -> np.ndarray:
        random = surface.random
        x, y = _turned_either_way(surface, self.angle_rad, self.turned_chance)
        width_mm = self.width_mm.draw(random)
        level = noise_at(random, x / width_mm, y / (width_mm * self.elongation.draw(random)))
        level += self.raggedness.draw(random) * surface.wobble(self.ragged_grain_mm)
        return self.height.draw(random) * ramp((level - self.rarity.draw(random)) / self.softness.draw(random))


def _turned_either_way(surface: Surface, angle_rad: Normal, turned_chance: float) -> tuple[np.ndarray, np.ndarray]:
    angle = angle_rad.draw(surface.random)
    if happens(surface.random, turned_chance):
        angle += np.pi / 2
    return turned(surface.along, surface.across, angle)
