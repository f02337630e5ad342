"""Draw casts and findings into a frame. One in which no limb was found stays as it is."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from castgan.simulation.bones import bare_bone_likelihood
from castgan.simulation.casts import add_cast
from castgan.simulation.fields import ramp
from castgan.simulation.limb import Limb
from castgan.simulation.ranges import Uniform
from castgan.simulation.settings import Simulation
from castgan.training.examples.crops import Frame

NEIGHBOUR_GAIN, NEIGHBOUR_GAP_MM = Uniform(0.7, 1.8), Uniform(15, 45)
SURELY_METAL, FAINTEST_METAL = 0.35, 0.05  # opacities
BRIGHTEST_ANATOMY = 0.7

BoneFinder = Callable[[np.ndarray, Limb], np.ndarray]


def with_findings(
    frame: Frame, random: Generator, simulation: Simulation, find_bone: BoneFinder = bare_bone_likelihood
) -> np.ndarray:
    clean, limb = frame.images[-1], frame.limb
    return simulation.findings.add(clean, find_bone(clean, limb), limb, random) if limb else clean


def with_cast(clean: np.ndarray, frame: Frame, random: Generator, simulation: Simulation) -> np.ndarray:
    if not frame.limb:
        return clean
    return np.where(frame.area, add_cast(clean, random, frame.limb, settings=simulation), clean)


def metal_label(drawn_opacity: np.ndarray, clean: np.ndarray) -> np.ndarray:
    """1 on metal and 0 off it. NaN is for what is faint, or is so bright that it may be the image's own metal."""
    is_unknown = (drawn_opacity > FAINTEST_METAL) | (clean > BRIGHTEST_ANATOMY)
    return np.where(drawn_opacity > SURELY_METAL, 1, np.where(is_unknown, np.nan, 0)).astype(np.float32)


def beside(limb: Limb, other: Frame, random: Generator) -> np.ndarray:
    """Anatomy next to the cast, such as the chest or a helper's hand. It must come through unchanged."""
    anatomy = (other.images[-1] - (other.limb.air if other.limb else 0)).clip(0) * NEIGHBOUR_GAIN.draw(random)
    return anatomy.clip(0, 1) * ramp((limb.maps[..., 0] - NEIGHBOUR_GAP_MM.draw(random)) / 10)
