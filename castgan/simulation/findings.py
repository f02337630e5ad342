"""Fractures, lesions, metal and markers to draw into training targets, so that a network learns to leave them alone."""

import cv2
import numpy as np
from numpy.random import Generator
from pydantic import NonNegativeFloat, PositiveFloat

from castgan.simulation.fields import behind, blur, decay, noise, turned
from castgan.simulation.hardware import Hardware
from castgan.simulation.lesions import Lesions
from castgan.simulation.limb import Limb
from castgan.simulation.ranges import Chance, LogUniform, Ranges, Uniform, happens
from castgan.simulation.strokes import any_direction, filled_hull, place_drawer, stroke

SHORTEST_LINE_PX, SMALLEST_FRAGMENT_PX = 10, 2
LINE_SEGMENTS = 8


class Fractures(Ranges):
    length_mm: LogUniform = LogUniform(6, 35)
    jaggedness_rad: tuple[NonNegativeFloat, ...] = (0, 0.2, 0.5)
    blur_px: LogUniform = LogUniform(0.3, 1.8)
    unevenness: Uniform = Uniform(0, 0.3)
    unevenness_grain_px: PositiveFloat = 9
    faintest_stretch: Chance = 0.2
    depth_grey: LogUniform = LogUniform(0.025, 0.2)
    most_darkening: Chance = 0.6
    dense_chance: Chance = 0.125
    """An impacted or healing break is dense, not lucent."""
    densest_grey: Chance = 0.08
    fragment_chance: Chance = 0.5
    fragment_distance_mm: NonNegativeFloat = 4
    fragment_radius_mm: LogUniform = LogUniform(1.5, 6)
    fragment_flattening: Uniform = Uniform(0.4, 1)
    fragment_opacity: LogUniform = LogUniform(0.08, 0.3)
    fragment_blur_px: Uniform = Uniform(0.4, 1)
    trabecular_contrast: NonNegativeFloat = 0.2
    trabecular_grain_mm: PositiveFloat = 0.8
    cortex_mm: PositiveFloat = 0.6
    cortex_density: Uniform = Uniform(0, 0.7)

    def add(self, image: np.ndarray, bone: np.ndarray, limb: Limb, random: Generator, count: int) -> np.ndarray:
        """Lines in bone, some with a fragment nearby. `bone` is each pixel's likelihood of being bone."""
        in_bone = place_drawer(bone, random)
        for _ in range(count):
            image = image + self._line(image, in_bone(), limb.px_per_mm, random)
            if happens(random, self.fragment_chance):
                beside_bone = in_bone() + random.normal(0, self.fragment_distance_mm * limb.px_per_mm, 2)
                image = behind(image, self._fragment(image.shape, beside_bone, limb.px_per_mm, random))
        return image.clip(0, 1)

    def _line(self, image: np.ndarray, centre: np.ndarray, px_per_mm: float, random: Generator) -> np.ndarray:
        length_px = max(self.length_mm.draw(random) * px_per_mm, SHORTEST_LINE_PX)
        headings = random.uniform(0, np.pi) + random.choice(self.jaggedness_rad) * random.normal(size=LINE_SEGMENTS)
        points = np.cumsum(np.column_stack([np.cos(headings), np.sin(headings)]), axis=0) * length_px / LINE_SEGMENTS
        line = blur(stroke(image.shape, centre + points - points.mean(axis=0), 1), self.blur_px.draw(random))
        unevenness = self.unevenness.draw(random) * noise(random, image.shape, self.unevenness_grain_px)
        line *= (1 + unevenness).clip(self.faintest_stretch) / max(float(line.max()), 1e-3)
        depth = self.depth_grey.draw(random)
        if happens(random, self.dense_chance):
            return line * min(depth, self.densest_grey)
        return line * -np.minimum(depth, self.most_darkening * image)

    def _fragment(self, shape: tuple[int, ...], centre: np.ndarray, px_per_mm: float, random: Generator) -> np.ndarray:
        """The opacity of a piece that has broken off: round or angular, often with a cortex on one side."""
        radius_px = max(self.fragment_radius_mm.draw(random) * px_per_mm, SMALLEST_FRAGMENT_PX)
        points = random.normal(0, 0.6 * radius_px, (random.integers(5, 14), 2))
        points = points * [1, self.fragment_flattening.draw(random)]
        points = centre + np.column_stack(turned(points[:, 0], points[:, 1], random.uniform(0, np.pi)))
        piece, corners = filled_hull(shape, points)
        cortex = stroke(shape, corners[: random.integers(2, 8)], self.cortex_mm * px_per_mm)
        piece *= (1 + self.trabecular_contrast * noise(random, shape, self.trabecular_grain_mm * px_per_mm)).clip(0)
        opacity = self.fragment_opacity.draw(random)
        return opacity * blur(piece + self.cortex_density.draw(random) * cortex, self.fragment_blur_px.draw(random))


class Deformity(Ranges):
    """A short stretch of bone bulges outwards, as in a torus fracture, or its two ends step apart."""

    chance: Chance = 0.3
    reach_mm: PositiveFloat = 10
    bulge: NonNegativeFloat = 0.2
    step_chance: Chance = 0.5
    step_mm: Uniform = Uniform(0.4, 2.5)

    def add(self, image: np.ndarray, centre: np.ndarray, px_per_mm: float, random: Generator) -> np.ndarray:
        (slope_x, slope_y), reach_px = any_direction(random).tolist(), self.reach_mm * px_per_mm
        near = tuple(slice(max(int(at - 2.5 * reach_px), 0), int(at + 2.5 * reach_px) + 1) for at in centre[::-1])
        rows, columns = np.indices(image.shape, np.float32)[:, *near]
        x, y = columns - float(centre[0]), rows - float(centre[1])
        along, across = x * slope_x + y * slope_y, y * slope_x - x * slope_y
        if happens(random, self.step_chance):
            nearby = decay((along / reach_px) ** 2 + np.square((across / reach_px) ** 2))
            shift = self.step_mm.draw(random) * px_per_mm * np.tanh(along) * nearby
        else:
            shift = self.bulge * across * decay((4 * along / reach_px) ** 2 + (across / reach_px) ** 2)
        deformed, sources = image.copy(), (columns + shift * slope_y, rows - shift * slope_x)
        deformed[near] = cv2.remap(image, *sources, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        return deformed


class Findings(Ranges):
    mean_fractures: NonNegativeFloat = 1
    mean_lesions: NonNegativeFloat = 0.6
    mean_hardware: NonNegativeFloat = 0.55
    fractures: Fractures = Fractures()
    deformity: Deformity = Deformity()
    lesions: Lesions = Lesions()
    hardware: Hardware = Hardware()

    def add(self, image: np.ndarray, bone: np.ndarray, limb: Limb, random: Generator) -> np.ndarray:
        """A few of every kind, or none."""
        return self.add_metal(self.add_to_bone(image, bone, limb, random), bone, limb, random)

    def add_to_bone(self, image: np.ndarray, bone: np.ndarray, limb: Limb, random: Generator) -> np.ndarray:
        if happens(random, self.deformity.chance):
            image = self.deformity.add(image, place_drawer(bone, random)(), limb.px_per_mm, random)
        image = self.fractures.add(image, bone, limb, random, random.poisson(self.mean_fractures))
        return self.lesions.add(image, bone, limb, random, random.poisson(self.mean_lesions))

    def add_metal(self, image: np.ndarray, bone: np.ndarray, limb: Limb, random: Generator) -> np.ndarray:
        return self.hardware.add(image, bone, limb, random, random.poisson(self.mean_hardware))
