"""How shells lie on a limb, and how long a ray stays within them."""

from dataclasses import dataclass

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from castgan.simulation.edges import End, Ends
from castgan.simulation.fields import blur, noise_at, ramp
from castgan.simulation.limb import RADIUS_MM, Tip
from castgan.simulation.ranges import Chance, LogUniform, Normal, Ranges, Uniform, either_sign, happens, or_zero
from castgan.simulation.shells import Kind, Shell, Shells
from castgan.simulation.surface import Surface
from castgan.simulation.textures import Folds


@dataclass(frozen=True)
class Shape:
    radius: np.ndarray
    """Each ray's distance from the limb's axis in millimetres, as if the limb were a cylinder."""
    ends: list[End]
    roughness: float
    creases: np.ndarray
    ripples: np.ndarray


@dataclass(frozen=True)
class Paths:
    faces: np.ndarray
    """(2, H, W): the attenuation of the near and the far wall, were their material even."""
    inner: np.ndarray
    outer: np.ndarray
    attenuation: float
    """Straight through one wall."""


class Form(Ranges):
    """Folds, ripples and dents push the wall in and out, which shows where a ray grazes it."""

    stiff_chance: Chance = 0.65
    """A stiff cast bridges hollows, and comes close to the bone where that stands out."""
    stiffness_mm: Uniform = Uniform(3, 12)
    roughness: Uniform = Uniform(0.15, 1.1)
    """Many casts are rubbed smooth, and are no thinner for it."""
    ripple_width_mm: LogUniform = LogUniform(2.5, 9)
    ripple_length_mm: PositiveFloat = 30
    rippled_grain_mm: PositiveFloat = 40
    ripple_rarity: float = 0.3
    ripple_depth_mm: LogUniform = LogUniform(0.03, 0.6)
    dent_depth_mm: LogUniform = LogUniform(0.2, 2)
    dented_grain_mm: PositiveFloat = 60
    dent_width_mm: Uniform = Uniform(7, 18)
    crease_depth_mm: Normal = Normal(0, 0.9)
    grit_depth_mm: Uniform = Uniform(0, 0.15)
    grit_grain_mm: PositiveFloat = 1
    ends: Ends = Ends()
    folds: Folds = Folds()

    def draw(self, surface: Surface, tips: tuple[Tip, Tip]) -> Shape:
        random, outside, wobble = surface.random, surface.outside, surface.wobble
        if happens(random, self.stiff_chance):
            outside = blur(outside, self.stiffness_mm.draw(random) * surface.px_per_mm)
        ends, roughness = self.ends.draw(surface, tips), self.roughness.draw(random)
        creases = roughness * self.folds.draw(surface)
        width_mm = self.ripple_width_mm.draw(random)
        ripples = roughness * noise_at(random, surface.along / width_mm, surface.across / self.ripple_length_mm)
        ripples = ripples * ramp(wobble(self.rippled_grain_mm) - self.ripple_rarity)
        dents = roughness * self.dent_depth_mm.draw(random) * ramp(wobble(self.dented_grain_mm))
        dents = dents * wobble(self.dent_width_mm.draw(random))
        radius = RADIUS_MM + outside - self.crease_depth_mm.draw(random) * creases
        radius = radius - self.ripple_depth_mm.draw(random) * ripples - dents
        radius = np.maximum(radius + self.grit_depth_mm.draw(random) * wobble(self.grit_grain_mm), 0)
        for end in ends:
            radius = end.narrowed(radius)
        return Shape(radius, ends, roughness, creases, ripples)


class Fit(Ranges):
    """Where the padding begins. A bias moves a patchy trait from nowhere, at -1, to everywhere, at 1."""

    pressed_in_mm: NonNegativeFloat = 2.5
    slack_mm: Uniform = Uniform(0.3, 3)
    slack_grain_mm: PositiveFloat = 80
    off_centre_mm: Normal = Normal(0, 1.5)
    slant_chance: Chance = 0.1
    """Seen at a slant, a wall lies over the limb."""
    splint_slant_chance: Chance = 0.35
    slant_mm: Uniform = Uniform(3, 16)
    slant_unevenness: NonNegativeFloat = 0.6
    slant_grain_mm: PositiveFloat = 80
    slant_bias: float = 0.3
    slant_sidedness: Normal = Normal(0, 0.6)
    loose_chance: Chance = 0.25
    """Loose on one side."""
    loose_mm: Uniform = Uniform(3, 16)
    loose_unevenness: NonNegativeFloat = 0.7
    loose_grain_mm: PositiveFloat = 70
    loose_bias: float = 0.4

    def draw(self, surface: Surface, kind: Kind) -> np.ndarray:
        random, side, wobble = surface.random, surface.side, surface.wobble
        slack = self.slack_mm.draw(random) * wobble(self.slack_grain_mm) + self.off_centre_mm.draw(random) * side
        inner = RADIUS_MM - self.pressed_in_mm + np.abs(slack)
        if happens(random, self.splint_slant_chance if kind == "splint" else self.slant_chance):
            depth_mm = self.slant_mm.draw(random)
            where = self.slant_unevenness * wobble(self.slant_grain_mm) + self.slant_bias
            inner -= depth_mm * ramp(where + self.slant_sidedness.draw(random) * side)
        elif happens(random, self.loose_chance):
            gap_mm = self.loose_mm.draw(random)
            where = self.loose_unevenness * wobble(self.loose_grain_mm) + self.loose_bias
            inner += gap_mm * ramp(where) * ramp(2 * side * either_sign(random))
        return inner


class Walls(Ranges):
    most_attenuation: LogUniform = LogUniform(0.15, 0.36)
    """Of one wall. A denser cast hides the bone, and a network trained on it would learn to guess."""
    lumpiness: LogUniform = LogUniform(0.03, 0.35)
    thinnest_lump: NonNegativeFloat = 0.3
    flat_mm: Uniform = Uniform(3, 20)
    """Where a limb's side is flat, a ray runs within the wall, which shows as a band with two edges."""
    flat_unevenness: NonNegativeFloat = 0.5
    flat_grain_mm: PositiveFloat = 60
    flat_sidedness: Normal = Normal(0.3, 1)
    flat_edge_mm: LogUniform = LogUniform(0.3, 1.6)
    gap_unevenness: NonNegativeFloat = 0.45
    gap_grain_mm: PositiveFloat = 45
    gap_sidedness: Normal = Normal(0, 0.5)
    thickness_unevenness: NonNegativeFloat = 0.17
    thickness_grain_mm: PositiveFloat = 40
    thickness_sidedness: Normal = Normal(0, 0.25)
    thinnest: NonNegativeFloat = 0.2
    slab_edge_wander: NonNegativeFloat = 0.05
    slab_edge_grain_mm: PositiveFloat = 20
    slab_edge_rad: LogUniform = LogUniform(0.02, 0.4)
    tilted_chance: Chance = 0.6
    """A wall is seldom quite parallel to the ray."""
    tilt_blur_mm: LogUniform = LogUniform(0.3, 1.4)
    fit: Fit = Fit()

    def draw(self, surface: Surface, kind: Kind, shape: Shape, materials: Shells) -> Paths:
        random, side, radius = surface.random, surface.side, shape.radius
        inner, lumpiness = self.fit.draw(surface, kind), self.lumpiness.draw(random)
        flat_mm, edge_mm = self._flatness(surface), self.flat_edge_mm.draw(random)
        shells = materials.draw(random, kind)
        per_wall = sum(shell.thickness_mm * shell.attenuation_per_mm for shell in shells)
        thinning = min(1, self.most_attenuation.draw(random) / per_wall)
        faces, inners = np.zeros((2, *radius.shape), np.float32), []
        for shell in shells:
            inner = inner + self._gap(surface, shell)
            thickness = self._thickness(surface, shell) * np.maximum(1 + lumpiness * shape.ripples, self.thinnest_lump)
            outer = inner + thickness
            band = ramp(np.minimum(radius - inner, outer - radius) / edge_mm)
            path_mm = half_chord(outer, radius) - half_chord(inner, radius) + flat_mm * band
            path = thinning * shell.attenuation_per_mm * path_mm
            inners.append(inner)
            if shell.arc:  # the next shell stands off only on the slab's side
                faces += path * self._slab_cover(surface, shell.arc, side * radius / outer)
                inner = inner + thickness * ramp(2 * side * float(np.cos(shell.arc[0])) + 0.5)
            else:
                faces += path
                inner = outer
        if happens(random, self.tilted_chance):
            faces = np.stack([blur(face, self.tilt_blur_mm.draw(random) * surface.px_per_mm) for face in faces])
        return Paths(faces, inners[0], inner, thinning * per_wall)

    def _flatness(self, surface: Surface) -> np.ndarray:
        flat_mm = or_zero(surface.random, self.flat_mm.draw(surface.random))
        where = self.flat_unevenness * surface.wobble(self.flat_grain_mm)
        return flat_mm * ramp(where + self.flat_sidedness.draw(surface.random) * surface.side)

    def _gap(self, surface: Surface, shell: Shell) -> np.ndarray:
        share = 1 + self.gap_unevenness * surface.wobble(self.gap_grain_mm)
        return shell.gap_mm * np.maximum(share + self.gap_sidedness.draw(surface.random) * surface.side, 0)

    def _thickness(self, surface: Surface, shell: Shell) -> np.ndarray:
        share = 1 + self.thickness_unevenness * surface.wobble(self.thickness_grain_mm)
        share = share + self.thickness_sidedness.draw(surface.random) * surface.side
        return shell.thickness_mm * np.maximum(share, self.thinnest)

    def _slab_cover(self, surface: Surface, arc: tuple[float, float], position: np.ndarray) -> np.ndarray:
        """Whether a slab covers the near and the far wall, at `position` from -1 to 1 across the shell."""
        position = (position + self.slab_edge_wander * surface.wobble(self.slab_edge_grain_mm)).clip(-1, 1)
        height = np.sqrt(1 - position * position)
        facing = position * float(np.cos(arc[0])) + np.stack([height, -height]) * float(np.sin(arc[0]))
        beyond_edge = np.arccos(facing.clip(-1, 1)) - float(arc[1])
        return ramp(-beyond_edge / self.slab_edge_rad.draw(surface.random))


def half_chord(circle: np.ndarray | float, radius: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(circle * circle - radius * radius, 0))
