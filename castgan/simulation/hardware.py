"""Wires, plates, splinters and side markers. Each kind draws its opacity, given an `axis` one millimetre long."""

import math
import string

import cv2
import numpy as np
from numpy.random import Generator
from pydantic import NonNegativeFloat, PositiveFloat

from castgan.simulation.fields import behind, blur
from castgan.simulation.limb import Limb
from castgan.simulation.ranges import Chance, LogUniform, Normal, Ranges, Uniform, happens
from castgan.simulation.strokes import any_direction, place_drawer, stroke

GLYPH_HEIGHT_PX, GLYPH_WIDTH_PX, GLYPH_MIDDLE_PX = 40, 38, 32
FONTS = (cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX, cv2.FONT_HERSHEY_COMPLEX)


class Hardware(Ranges):
    at_wall_chance: Chance = 0.4
    """Metal is hardest to tell from cast where it crosses a wall."""
    wall_offset_mm: float = 3
    wall_half_width_mm: PositiveFloat = 9
    along_limb_chance: Chance = 0.5
    along_limb_rad: Normal = Normal(0, 0.12)
    blur_px: Uniform = Uniform(0.3, 1.2)
    opacity: Uniform = Uniform(0.35, 1)
    wire_half_length_mm: Uniform = Uniform(10, 75)
    wire_hook_mm: NonNegativeFloat = 8
    wire_width_mm: LogUniform = LogUniform(0.4, 3.5)
    plate_half_length_mm: Uniform = Uniform(15, 35)
    plate_from_side_chance: Chance = 0.5
    plate_thickness_mm: PositiveFloat = 2.5
    plate_width_mm: PositiveFloat = 9
    screw_length_mm: PositiveFloat = 15
    screw_width_mm: PositiveFloat = 2
    hole_width_mm: PositiveFloat = 3
    splinter_size_mm: LogUniform = LogUniform(0.3, 2)
    splinter_opacity: LogUniform = LogUniform(0.25, 1)
    splinter_width_mm: Uniform = Uniform(0.6, 2)
    side_letter_chance: Chance = 0.7
    lead_tag_chance: Chance = 0.15
    marker_height_px: LogUniform = LogUniform(7, 90)
    marker_tilt_degrees: Normal = Normal(0, 10)

    def add(self, image: np.ndarray, bone: np.ndarray, limb: Limb, random: Generator, count: int) -> np.ndarray:
        """`bone` is each pixel's likelihood of being bone."""
        in_bone = place_drawer(bone, random)
        at_wall = place_drawer(np.abs(limb.maps[..., 0] - self.wall_offset_mm) < self.wall_half_width_mm, random)
        kinds = (*[self._wire] * 3, self._plate, self._splinter, *[self._marker] * 3)
        for _ in range(count):
            draw = kinds[random.integers(len(kinds))]
            centre = in_bone() if draw in (self._wire, self._plate) else random.uniform(0, image.shape[::-1])
            if happens(random, self.at_wall_chance):
                centre = at_wall()
            axis = self._direction(limb, centre, random) * limb.px_per_mm
            opacity = blur(draw(image.shape, centre, axis, random), self.blur_px.draw(random))
            image = behind(image, opacity * self.opacity.draw(random))
        return image.clip(0, 1)

    def _direction(self, limb: Limb, centre: np.ndarray, random: Generator) -> np.ndarray:
        if not happens(random, self.along_limb_chance):
            return any_direction(random)
        down, across = np.gradient(cv2.getRectSubPix(limb.maps[..., 1].copy(), (3, 3), centre.tolist()))
        angle = np.arctan2(down[1, 1], across[1, 1]) + self.along_limb_rad.draw(random)
        return np.array([np.cos(angle), np.sin(angle)])

    def _wire(self, shape: tuple[int, ...], centre: np.ndarray, axis: np.ndarray, random: Generator) -> np.ndarray:
        half, px_per_mm = axis * self.wire_half_length_mm.draw(random), math.hypot(*axis)
        hook = half + any_direction(random) * random.choice([0, self.wire_hook_mm]) * px_per_mm
        return stroke(shape, centre + np.array([-half, half, hook]), self.wire_width_mm.draw(random) * px_per_mm)

    def _splinter(self, shape: tuple[int, ...], centre: np.ndarray, axis: np.ndarray, random: Generator) -> np.ndarray:
        """A chip of bone, glass or metal."""
        px_per_mm = math.hypot(*axis)
        corners = centre + random.normal(0, self.splinter_size_mm.draw(random) * px_per_mm, (3, 2))
        opacity = self.splinter_opacity.draw(random)
        return opacity * stroke(shape, corners, self.splinter_width_mm.draw(random) * px_per_mm)

    def _plate(self, shape: tuple[int, ...], centre: np.ndarray, axis: np.ndarray, random: Generator) -> np.ndarray:
        px_per_mm = math.hypot(*axis)
        half_mm, is_from_side = self.plate_half_length_mm.draw(random), happens(random, self.plate_from_side_chance)
        width_mm = self.plate_thickness_mm if is_from_side else self.plate_width_mm
        plate = stroke(shape, centre + np.outer([-half_mm, half_mm], axis), width_mm * px_per_mm)
        screw = self.screw_length_mm * axis[::-1] * [1, -1]
        for hole in centre + np.outer(np.linspace(-0.85, 0.85, random.integers(3, 7)) * half_mm, axis):
            if is_from_side:
                plate = np.maximum(
                    plate, stroke(shape, np.array([hole, hole + screw]), self.screw_width_mm * px_per_mm)
                )
            else:
                plate *= 1 - stroke(shape, np.array([hole, hole]), self.hole_width_mm * px_per_mm)
        return plate

    def _marker(self, shape: tuple[int, ...], centre: np.ndarray, _: np.ndarray, random: Generator) -> np.ndarray:
        glyphs = self._glyphs(random)
        scale = self.marker_height_px.draw(random) / GLYPH_HEIGHT_PX
        degrees = self.marker_tilt_degrees.draw(random) + random.choice([0, 0, 0, 90, 180, 270])
        matrix = cv2.getRotationMatrix2D((GLYPH_MIDDLE_PX,) * 2, degrees, scale)
        matrix[:, 2] += centre - GLYPH_MIDDLE_PX
        return cv2.warpAffine(blur(glyphs.astype(np.float32) / 255, 0.3 / min(scale, 1)), matrix, shape[::-1])

    def _glyphs(self, random: Generator) -> np.ndarray:
        if happens(random, self.side_letter_chance):
            text = str(random.choice(["L", "R"]))
        else:
            text = "".join(random.choice(list(string.ascii_uppercase + string.digits), random.integers(1, 5)))
        glyphs = np.zeros((64, 192), np.uint8)
        cv2.putText(glyphs, text, (16, 52), int(random.choice(FONTS)), 1.8, 255, int(random.integers(2, 6)))
        glyphs = cv2.dilate(glyphs, np.ones((random.integers(1, 8),) * 2, np.uint8))
        if happens(random, self.lead_tag_chance):  # letters cut out of the tag
            tag = cv2.rectangle(np.zeros_like(glyphs), (8, 2), (24 + GLYPH_WIDTH_PX * len(text), 61), 255, -1)
            return tag & ~glyphs
        return glyphs
