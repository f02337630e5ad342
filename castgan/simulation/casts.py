"""Radiograph a limb again through a simulated cast. The anatomy does not move."""

import numpy as np
from numpy.random import Generator

from castgan.simulation.limb import Limb, find_limb
from castgan.simulation.settings import DEFAULT, Simulation
from castgan.simulation.shells import Kind
from castgan.simulation.surface import Surface


def add_cast(
    image: np.ndarray,
    random: Generator,
    limb: Limb | None = None,
    kind: Kind | None = None,
    settings: Simulation = DEFAULT,
) -> np.ndarray:
    """`image` and the result are float32 from 0 to 1. `limb`, if it is known already, has the image's size."""
    limb = limb or find_limb(image).resized(image.shape)
    cast = attenuation(random, limb, kind or settings.shells.draw_kind(random), settings)
    return settings.exposure.draw(random, image, limb, cast)


def attenuation(random: Generator, limb: Limb, kind: Kind, settings: Simulation = DEFAULT) -> np.ndarray:
    """The line integral of the attenuation coefficient at each pixel, through the near and the far wall."""
    surface = Surface.of(limb, random)
    shape = settings.form.draw(surface, limb.tips)
    paths = settings.walls.draw(surface, kind, shape, settings.shells)
    return settings.material.draw(surface, kind, shape, paths)
