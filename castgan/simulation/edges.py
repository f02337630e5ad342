"""Where a cast stops: its ends, their rims, its thumb hole, and the edges of flaps within it."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from pydantic import NonNegativeFloat, PositiveFloat

from castgan.simulation.fields import decay, noise_at, ramp, turned
from castgan.simulation.limb import RADIUS_MM, Tip
from castgan.simulation.ranges import Chance, LogUniform, Normal, Ranges, Uniform, either_sign, happens
from castgan.simulation.surface import Surface

Grain = tuple[PositiveFloat, PositiveFloat]


@dataclass(frozen=True)
class End:
    within: np.ndarray
    """Millimetres from this end, positive on the side of the cast."""
    closing_mm: float
    """The length over which the walls curve towards each other."""
    at_hand: bool

    def narrowed(self, radius: np.ndarray) -> np.ndarray:
        return np.hypot(radius, (self.closing_mm - self.within).clip(0, 1.5 * self.closing_mm))


class Ends(Ranges):
    """A cast nearly always stops short of the fingertips. Its other end is mostly out of the picture."""

    at_free_tip_chance: Chance = 0.9
    on_long_limb_chance: Chance = 0.4
    on_short_limb_chance: Chance = 0.15
    long_limb_radii: PositiveFloat = 3.6
    past_tip_mm: NonNegativeFloat = 2
    most_bare_mm: PositiveFloat = 80
    most_bare_share: Chance = 0.55
    bare_skew: PositiveFloat = 1.4
    """Above 1, a short bare stretch is likelier than a long one."""
    slope: Normal = Normal(0, 0.22)
    waviness_mm: LogUniform = LogUniform(0.3, 2)
    waviness_grain_mm: PositiveFloat = 20
    free_tip_is_hand_chance: Chance = 0.75
    other_tip_is_hand_chance: Chance = 0.3
    closing_chance: Chance = 0.4
    closing_mm: Uniform = Uniform(15, 40)

    def draw(self, surface: Surface, tips: tuple[Tip, Tip]) -> list[End]:
        both = zip((1, -1), tips, strict=True)
        return [self._end(surface, sign, tip) for sign, tip in both if happens(surface.random, self._chance_at(tip))]

    def _chance_at(self, tip: Tip) -> float:
        if tip.is_free:
            return self.at_free_tip_chance
        is_long = tip.reach_mm > self.long_limb_radii * RADIUS_MM
        return self.on_long_limb_chance if is_long else self.on_short_limb_chance

    def _end(self, surface: Surface, direction: int, tip: Tip) -> End:
        random = surface.random
        bare_mm = random.random() ** self.bare_skew * min(self.most_bare_mm, self.most_bare_share * tip.reach_mm)
        end_mm = tip.reach_mm + self.past_tip_mm - bare_mm
        within = end_mm - direction * surface.along + self.slope.draw(random) * surface.across
        within += self.waviness_mm.draw(random) * surface.wobble(self.waviness_grain_mm)
        at_hand = happens(random, self.free_tip_is_hand_chance if tip.is_free else self.other_tip_is_hand_chance)
        closes = at_hand and happens(random, self.closing_chance)
        return End(within, self.closing_mm.draw(random) if closes else 0, at_hand)


class Strands(Ranges):
    """The threads along a bandage's edge."""

    width_mm: LogUniform = LogUniform(1, 4)
    length_mm: LogUniform = LogUniform(6, 40)
    contrast: Uniform = Uniform(0.05, 0.55)

    def draw(self, random: Generator, within: np.ndarray, around: np.ndarray) -> np.ndarray:
        grain = noise_at(random, within / self.width_mm.draw(random), around / self.length_mm.draw(random))
        return np.maximum(1 + self.contrast.draw(random) * grain, 0)


class Rim(Ranges):
    """The bandage is turned back, so a rim is a band of several strands, with a ridge at either side."""

    width_mm: LogUniform = LogUniform(4, 20)
    width_unevenness: NonNegativeFloat = 0.3
    width_grain_mm: Grain = (25, 60)
    narrowest: PositiveFloat = 0.3
    inner_softness: Uniform = Uniform(0.1, 0.8)
    ridges: Uniform = Uniform(0, 1.2)
    lumpiness: Uniform = Uniform(0.1, 0.6)
    lump_length_mm: LogUniform = LogUniform(5, 25)
    lump_width_mm: PositiveFloat = 20
    thickness: Uniform = Uniform(0.3, 1.3)
    edge_mm: LogUniform = LogUniform(0.8, 6)
    strands: Strands = Strands()

    def draw(self, random: Generator, within: np.ndarray, around: np.ndarray, roll: float) -> np.ndarray:
        mean_width_mm = self.width_mm.draw(random)
        unevenness = noise_at(random, around / self.width_grain_mm[0], within / self.width_grain_mm[1])
        place = within / (mean_width_mm * np.maximum(1 + self.width_unevenness * unevenness, self.narrowest))
        band = ramp((1 - place) / self.inner_softness.draw(random))
        band = band * (1 + self.ridges.draw(random) * ((2 * place - 1) ** 2).clip(0, 1))
        lumpiness = self.lumpiness.draw(random)
        lumps = noise_at(random, around / self.lump_length_mm.draw(random), within / self.lump_width_mm)
        rolled = roll * self.thickness.draw(random) * band * np.exp(lumpiness * lumps)
        rolled = rolled * self.strands.draw(random, within, around)
        return ramp(within / self.edge_mm.draw(random)) * (1 + rolled)


class Palm(Ranges):
    """The bandage goes several more times round the palm, and bunches up beside the thumb."""

    length_mm: Uniform = Uniform(25, 70)
    fade_mm: PositiveFloat = 25
    pleat_width_mm: LogUniform = LogUniform(3, 9)
    pleat_length_mm: PositiveFloat = 25
    pleat_wander: NonNegativeFloat = 0.3
    wander_grain_mm: PositiveFloat = 20
    thickening: Uniform = Uniform(0, 0.8)
    pleating: Uniform = Uniform(0, 0.45)
    most_thinning: Chance = 0.5

    def thicken(self, surface: Surface, end: End, cover: np.ndarray) -> None:
        random = surface.random
        palm = ramp((self.length_mm.draw(random) - end.within) / self.fade_mm)
        for wall in cover:
            x, y = turned(end.within, surface.across, random.uniform(0, np.pi))
            width_mm = self.pleat_width_mm.draw(random)
            wander = self.pleat_wander * noise_at(random, x / self.wander_grain_mm, y / self.wander_grain_mm)
            pleats = noise_at(random, x / width_mm, y / self.pleat_length_mm + wander)
            more = self.thickening.draw(random) + self.pleating.draw(random) * pleats
            wall *= 1 + palm * np.maximum(more, -self.most_thinning)


class ThumbHole(Ranges):
    chance: Chance = 0.6
    from_end_mm: Uniform = Uniform(15, 50)
    off_axis_mm: Uniform = Uniform(0, 50)
    angle_rad: Normal = Normal(0, 0.5)
    flattening: Uniform = Uniform(0.8, 1.8)
    radius_mm: Uniform = Uniform(7, 24)
    unevenness: NonNegativeFloat = 0.13
    grain_mm: PositiveFloat = 16
    roll: NonNegativeFloat = 1.5

    def cut(self, surface: Surface, end: End, cover: np.ndarray, rim: Rim, roll: float) -> None:
        random = surface.random
        from_end_mm, off_axis_mm = self.from_end_mm.draw(random), either_sign(random) * self.off_axis_mm.draw(random)
        x, y = turned(end.within - from_end_mm, surface.across - off_axis_mm, self.angle_rad.draw(random))
        y *= self.flattening.draw(random)
        radius_mm = self.radius_mm.draw(random) * (1 + self.unevenness * surface.wobble(self.grain_mm))
        cover[random.integers(2)] *= rim.draw(random, np.hypot(x, y) - radius_mm, x + y, self.roll * roll)


class Openings(Ranges):
    slant_deviations_mm: tuple[NonNegativeFloat, ...] = (2, 6, 14)
    """Seen at a slant, a rim is an ellipse. One of these serves for each end."""
    roll_at_hand: LogUniform = LogUniform(0.3, 1.8)
    roll_elsewhere: NonNegativeFloat = 0.3
    rim: Rim = Rim()
    palm: Palm = Palm()
    thumb_hole: ThumbHole = ThumbHole()

    def draw(self, surface: Surface, end: End, height: np.ndarray) -> np.ndarray:
        """(2, H, W): what is left of the near and the far wall."""
        random = surface.random
        slant_mm = random.normal(0, random.choice(self.slant_deviations_mm))
        roll = self.roll_at_hand.draw(random) if end.at_hand else self.roll_elsewhere
        rims = [self.rim.draw(random, end.within + slant_mm * wall, surface.across, roll) for wall in (height, -height)]
        cover = np.stack(rims)
        if end.at_hand:
            self.palm.thicken(surface, end, cover)
            if happens(random, self.thumb_hole.chance):
                self.thumb_hole.cut(surface, end, cover, self.rim, roll)
        return cover


class Flap(Ranges):
    """One more sheet, such as a slab's corner or a turn through the palm: a curved lip that fades on one side."""

    mean_count: NonNegativeFloat = 0.8
    off_axis_mm: Uniform = Uniform(-35, 35)
    curvature_per_mm: Normal = Normal(0, 0.012)
    waviness_mm: Uniform = Uniform(0.3, 2)
    waviness_grain_mm: PositiveFloat = 14
    lip: LogUniform = LogUniform(0.08, 0.9)
    lip_width_mm: LogUniform = LogUniform(1, 7)
    sheet: Uniform = Uniform(0, 0.8)
    sheet_width_mm: LogUniform = LogUniform(8, 60)
    edge_mm: LogUniform = LogUniform(0.7, 5)
    quarter_length_mm: Uniform = Uniform(10, 45)
    strands: Strands = Strands()

    def draw(self, surface: Surface) -> np.ndarray:
        random, along = surface.random, surface.along
        start = along.flat[random.integers(along.size)], self.off_axis_mm.draw(random)
        x, y = turned(along - start[0], surface.across - start[1], random.uniform(0, 2 * np.pi))
        within = x + self.curvature_per_mm.draw(random) * y * y
        within = within + self.waviness_mm.draw(random) * surface.wobble(self.waviness_grain_mm)
        depth = np.maximum(within, 0)
        lip = self.lip.draw(random) * decay(depth / self.lip_width_mm.draw(random))
        sheet = self.sheet.draw(random) * decay(depth / self.sheet_width_mm.draw(random))
        showing = ramp(within / self.edge_mm.draw(random)) * ramp(2 - np.abs(y) / self.quarter_length_mm.draw(random))
        return showing * (lip + sheet) * self.strands.draw(random, within, y)
