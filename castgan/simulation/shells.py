"""What a cast is made of: shells of plaster, fibreglass or bandage, from the skin outwards."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.random import Generator
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat

from castgan.simulation.ranges import Chance, LogUniform, Normal, Ranges, Uniform, happens

Kind = Literal["plaster", "fibreglass", "splint"]


@dataclass(frozen=True)
class Shell:
    gap_mm: float
    """Padding or air between this shell and what lies inside it."""
    thickness_mm: float
    attenuation_per_mm: float
    arc: tuple[float, float] | None = None
    """For a slab, the angle of its middle around the limb and half its width, in radians."""


class Shells(Ranges):
    plaster_share: Chance = 0.4
    fibreglass_share: Chance = 0.17
    splint_share: Chance = 0.43
    padding_mm: LogUniform = LogUniform(0.8, 10)
    plaster_per_mm: Uniform = Uniform(0.024, 0.055)
    plaster_mm: Uniform = Uniform(1.3, 7)
    split_chance: Chance = 0.3
    """A fresh cast is often split along its length, to leave room for swelling."""
    split_half_arc_rad: Uniform = Uniform(2.75, 3.1)
    plaster_slab_gap_mm: Uniform = Uniform(0, 1)
    plaster_wrap_mm: Uniform = Uniform(0.7, 2.5)
    plaster_wrap_density: Uniform = Uniform(0.4, 1)
    fibreglass_per_mm: Uniform = Uniform(0.012, 0.035)
    fibreglass_mm: Uniform = Uniform(1, 3)
    fibreglass_wrap_mm: PositiveFloat = 1.2
    splint_slab_gap_mm: Uniform = Uniform(0, 1.5)
    bandage_mm: Uniform = Uniform(0.5, 2)
    bandage_per_mm: LogUniform = LogUniform(0.003, 0.025)
    most_wraps: NonNegativeInt = 2
    most_further_slabs: NonNegativeInt = 1
    wrap_gap_mm: LogUniform = LogUniform(0.1, 2)
    slab_turn_rad: Normal = Normal(0, 0.35)
    """From one of the limb's four sides."""
    slab_mm: LogUniform = LogUniform(2, 20)
    slab_half_arc_rad: Uniform = Uniform(0.9, 2.4)
    solid_slab_mm: PositiveFloat = 5
    """A thicker one is loosely folded, or seen at a slant."""
    slab_looseness: NonNegativeFloat = 0.7

    def draw_kind(self, random: Generator) -> Kind:
        shares = np.array([self.plaster_share, self.fibreglass_share, self.splint_share])
        return random.choice(["plaster", "fibreglass", "splint"], p=shares / shares.sum())

    def draw(self, random: Generator, kind: Kind) -> list[Shell]:
        padding_mm, plaster_per_mm = self.padding_mm.draw(random), self.plaster_per_mm.draw(random)
        if kind == "fibreglass":
            return self._fibreglass(random, padding_mm)
        return (self._splint if kind == "splint" else self._plaster)(random, padding_mm, plaster_per_mm)

    def _fibreglass(self, random: Generator, padding_mm: float) -> list[Shell]:
        per_mm = self.fibreglass_per_mm.draw(random)
        shells = [Shell(padding_mm, self.fibreglass_mm.draw(random), per_mm)]
        for _ in range(random.integers(self.most_wraps + 1)):
            shells.append(self._wrap(random, self.fibreglass_wrap_mm, per_mm))
        return shells

    def _splint(self, random: Generator, padding_mm: float, per_mm: float) -> list[Shell]:
        shells = [self._slab(random, padding_mm, per_mm)]
        for _ in range(random.integers(self.most_further_slabs + 1)):
            shells.append(self._slab(random, self.splint_slab_gap_mm.draw(random), per_mm))
        return [*shells, self._wrap(random, self.bandage_mm.draw(random), self.bandage_per_mm.draw(random))]

    def _plaster(self, random: Generator, padding_mm: float, per_mm: float) -> list[Shell]:
        is_split = happens(random, self.split_chance)
        arc = (random.uniform(0, 2 * np.pi), self.split_half_arc_rad.draw(random)) if is_split else None
        shells = [Shell(padding_mm, self.plaster_mm.draw(random), per_mm, arc)]
        for _ in range(random.integers(self.most_further_slabs + 1)):
            shells.append(self._slab(random, self.plaster_slab_gap_mm.draw(random), per_mm))
        for _ in range(random.integers(self.most_wraps + 1)):
            thickness_mm = self.plaster_wrap_mm.draw(random)
            shells.append(self._wrap(random, thickness_mm, per_mm * self.plaster_wrap_density.draw(random)))
        return shells

    def _slab(self, random: Generator, gap_mm: float, per_mm: float) -> Shell:
        middle = float(random.integers(4) * np.pi / 2 + self.slab_turn_rad.draw(random))
        thickness_mm = self.slab_mm.draw(random)
        density = min(1, (self.solid_slab_mm / thickness_mm) ** self.slab_looseness)
        return Shell(gap_mm, thickness_mm, per_mm * density, (middle, self.slab_half_arc_rad.draw(random)))

    def _wrap(self, random: Generator, thickness_mm: float, per_mm: float) -> Shell:
        return Shell(self.wrap_gap_mm.draw(random), thickness_mm, per_mm)
