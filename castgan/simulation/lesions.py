"""What a follow-up is taken to see: new bone around a break, and lesions. Each kind gives the change in grey."""

import cv2
import numpy as np
from numpy.random import Generator
from pydantic import NonNegativeFloat, PositiveFloat

from castgan.simulation.bones import FAINTEST_BONE
from castgan.simulation.fields import behind, blur, decay, noise, ramp, turned
from castgan.simulation.limb import Limb
from castgan.simulation.ranges import Chance, LogUniform, Ranges, Uniform, or_zero
from castgan.simulation.strokes import place_drawer

SMALLEST_PX = 2.5


class Lesions(Ranges):
    cortex_offset_mm: NonNegativeFloat = 0.7
    """From the edge of a bone's bright ridge to its surface."""
    callus_half_length_mm: LogUniform = LogUniform(5, 18)
    callus_height_mm: LogUniform = LogUniform(1.5, 8)
    callus_opacity: LogUniform = LogUniform(0.06, 0.25)
    cloudiness: Uniform = Uniform(0.05, 0.35)
    cloud_grain_mm: LogUniform = LogUniform(0.8, 3)
    periosteum_half_length_mm: LogUniform = LogUniform(8, 30)
    periosteum_gap_mm: Uniform = Uniform(0.5, 2.5)
    periosteum_width_mm: Uniform = Uniform(0.25, 0.7)
    periosteum_opacity: LogUniform = LogUniform(0.05, 0.2)
    radius_mm: LogUniform = LogUniform(2, 10)
    flattening: Uniform = Uniform(0.5, 1)
    lobulation: Uniform = Uniform(0.03, 0.2)
    lytic_depth: LogUniform = LogUniform(0.08, 0.35)
    lytic_margin: LogUniform = LogUniform(0.1, 0.6)
    sclerotic_rim: Chance = 0.5
    calcified_opacity: LogUniform = LogUniform(0.12, 0.5)
    calcified_grain_mm: LogUniform = LogUniform(0.7, 2.5)
    calcified_distance_mm: PositiveFloat = 6

    def add(self, image: np.ndarray, bone: np.ndarray, limb: Limb, random: Generator, count: int) -> np.ndarray:
        """`bone` is each pixel's likelihood of being bone."""
        if not count:
            return image
        is_bone = blur((bone > FAINTEST_BONE**2).astype(np.float32), 1.5) > 0.5
        from_bone_px = cv2.distanceTransform((~is_bone).view(np.uint8), cv2.DIST_L2, 5).clip(max=max(image.shape))
        height_mm = blur(from_bone_px, 1) / limb.px_per_mm - self.cortex_offset_mm
        in_bone = place_drawer(bone, random)
        on_bone = place_drawer(~is_bone & (height_mm < 2) & (limb.maps[..., 0] < 0), random)
        for kind in random.integers(4, size=count):
            if kind < 2:
                draw = self._callus if kind == 0 else self._periosteum
                distance_mm = _distance_px(image.shape, on_bone()) / limb.px_per_mm
                image = behind(image, draw(height_mm, distance_mm, limb.px_per_mm, random))
            elif kind == 2:
                image = image * (1 - self._lytic(image.shape, in_bone(), limb.px_per_mm, random))
            else:
                centre = in_bone() + random.normal(0, or_zero(random, self.calcified_distance_mm) * limb.px_per_mm, 2)
                image = behind(image, self._calcified(image.shape, centre, limb.px_per_mm, random))
        return image.clip(0, 1)

    def _callus(self, height: np.ndarray, distance: np.ndarray, px_per_mm: float, random: Generator) -> np.ndarray:
        """A cloudy spindle on the bone's surface."""
        spindle = 1 - np.square(distance / self.callus_half_length_mm.draw(random))
        depth = spindle - height.clip(0) / self.callus_height_mm.draw(random)
        grain_px = self.cloud_grain_mm.draw(random) * px_per_mm
        cloud = (1 + self.cloudiness.draw(random) * noise(random, height.shape, grain_px)).clip(0)
        return self.callus_opacity.draw(random) * np.sqrt(depth.clip(0)) * cloud

    def _periosteum(self, height: np.ndarray, distance: np.ndarray, px_per_mm: float, random: Generator) -> np.ndarray:
        """A thin line that follows the bone's surface."""
        width_mm = max(self.periosteum_width_mm.draw(random), 0.7 / px_per_mm)
        line = decay(np.square((height - self.periosteum_gap_mm.draw(random)) / width_mm) / 2)
        stretch = ramp(3 - 4 * distance / self.periosteum_half_length_mm.draw(random))
        return self.periosteum_opacity.draw(random) * line * stretch

    def _lytic(self, shape: tuple[int, ...], centre: np.ndarray, px_per_mm: float, random: Generator) -> np.ndarray:
        """The share of the grey that is lost. A sclerotic rim gains some."""
        inside = self._inside(shape, centre, px_per_mm, random) / self.lytic_margin.draw(random)
        rim = or_zero(random, self.sclerotic_rim) * ramp(1 - 2 * np.abs(inside + 1))
        return self.lytic_depth.draw(random) * (ramp(inside) - rim)

    def _calcified(self, shape: tuple[int, ...], centre: np.ndarray, px_per_mm: float, random: Generator) -> np.ndarray:
        """Flecks and arcs, as in cartilage."""
        flecks = ramp(noise(random, shape, max(self.calcified_grain_mm.draw(random) * px_per_mm, SMALLEST_PX)))
        return self.calcified_opacity.draw(random) * flecks * ramp(4 * self._inside(shape, centre, px_per_mm, random))

    def _inside(self, shape: tuple[int, ...], centre: np.ndarray, px_per_mm: float, random: Generator) -> np.ndarray:
        """1 in the middle of a lobed oval, and 0 on its outline."""
        radius_px = max(self.radius_mm.draw(random) * px_per_mm, SMALLEST_PX)
        x, y = turned(*_offsets(shape, centre), random.uniform(0, np.pi))
        lobes = self.lobulation.draw(random) * noise(random, shape, radius_px)
        return 1 - np.hypot(x, y / self.flattening.draw(random)) / radius_px + lobes


def _offsets(shape: tuple[int, ...], centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows, columns = np.indices(shape, np.float32)
    return columns - float(centre[0]), rows - float(centre[1])


def _distance_px(shape: tuple[int, ...], centre: np.ndarray) -> np.ndarray:
    return np.hypot(*_offsets(shape, centre))
