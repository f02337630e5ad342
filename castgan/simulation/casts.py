"""Radiograph a limb again through a simulated cast. The anatomy does not move."""

import cv2
import numpy as np
from numpy.random import Generator

from castgan.simulation.fields import blur, log_uniform, noise, ramp
from castgan.simulation.limb import Limb, find_limb
from castgan.simulation.shells import KINDS, Kind, attenuation


def add_cast(image: np.ndarray, random: Generator, limb: Limb | None = None, kind: Kind | None = None) -> np.ndarray:
    """`image` and the result are float32 from 0 to 1. `limb`, if it is known already, has the image's size."""
    limb = limb or find_limb(image).resized(image.shape)
    cast = attenuation(random, limb, kind or random.choice(list(KINDS), p=list(KINDS.values())))
    # The focal spot and the detector.
    cast = blur(cast, max(log_uniform(random, 0.45, 1), random.uniform(0.08, 0.25) * limb.px_per_mm))
    if limb.air > 0.02:  # what the console masked stays black
        cast *= cv2.dilate((image > 0.004).astype(np.uint8), None)

    # Scatter and beam hardening flatten the cast's densest parts, and the anatomy behind all of it.
    scatter = random.uniform(0.05, 0.4)
    shadow = -np.log((np.exp(-cast) + scatter) / (1 + scatter))
    veil = blur(shadow, 6 * limb.px_per_mm)
    contrast = 1 / (1 + random.uniform(0.1, 2) * (shadow + veil) / 2)

    # The console evens out broad changes of density, which leaves a dark halo beside a wall.
    broad, most = blur(veil, 6 * limb.px_per_mm), random.uniform(0.02, 0.34)
    local, brightest = random.uniform(0.7, 1.6) * (shadow - broad), random.uniform(0.35, 1)
    if random.random() < 0.25:  # a narrow window makes the walls glare
        local, brightest = local * (1 + random.uniform(0.3, 1.3) * ramp(5 * local - 1.5)), 2 * brightest
    layer = brightest * np.tanh(local / brightest) + most * np.tanh(random.uniform(0.4, 1.1) * broad / most)
    if random.random() < 0.25:  # some consoles even out nothing, and a steep curve lifts the walls most
        layer = np.tanh(random.uniform(0.25, 0.7) * shadow * (0.6 + random.uniform(0, 1) * shadow))
    layer = np.where(layer < 0, layer * np.minimum(1.2 * image, 0.4), layer)
    if random.random() < 0.4:  # the tone curve is steepest just above air, so a cast hides the skin's edge most
        layer -= random.uniform(0.2, 0.7) * np.tanh(5 * veil) * (image - limb.air).clip(0, 0.14)
    quanta = log_uniform(random, 0.004, 0.024) * np.sqrt(shadow.clip(0)) * noise(random, image.shape, 1)
    return _without_clipping(image, (contrast - 1) * (image - limb.air) + layer + quanta)


def _without_clipping(image: np.ndarray, change: np.ndarray) -> np.ndarray:
    """A console's curve rolls off towards white, so bone behind a wall keeps some detail."""
    headroom = np.maximum(1 - image, 1e-3)
    return (image + np.where(change > 0, headroom * np.tanh(change / headroom), change)).clip(0, 1)
