"""A second, plain simulator that shares no code with training's, so that a model cannot know its fingerprint."""

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter

from castgan.simulation.limb import RADIUS_MM, Limb


def in_plain_cast(clean: np.ndarray, limb: Limb, random: Generator) -> np.ndarray:
    """One tube around the whole limb, with mottle and ribs, laid over the image like a translucent film."""

    def grain(size_mm: float) -> np.ndarray:
        field = gaussian_filter(random.normal(size=clean.shape), min(size_mm * limb.px_per_mm, 16))
        return field / field.std()

    radius = np.maximum(RADIUS_MM + limb.maps[..., 0] + 0.6 * grain(5), 0)
    inner, thickness = RADIUS_MM + random.uniform(1, 6), random.uniform(2, 5)
    path = np.sqrt(np.maximum((inner + thickness) ** 2 - radius**2, 0)) - np.sqrt(np.maximum(inner**2 - radius**2, 0))
    ribs = np.sin(2 * np.pi * limb.maps[..., 1] / random.uniform(2, 4) + grain(3))
    texture = 1 + 0.12 * grain(0.4) + 0.1 * grain(1.5) + random.uniform(0, 0.15) * ribs
    opacity = 1 - np.exp(-random.uniform(0.08, 0.18) * gaussian_filter(path, 1) / thickness * texture.clip(0))
    return (clean + opacity * (np.maximum(clean, clean.max()) - clean)).astype(np.float32)
