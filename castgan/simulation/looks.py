"""What a collimator, a console or a viewer does to a radiograph's greys. None of it moves the anatomy."""

import numpy as np
from numpy.random import Generator

from castgan.simulation.fields import blur, log_uniform, ramp, turned


def any_console(image: np.ndarray, random: Generator) -> np.ndarray:
    """Each look with its own chance, in the order in which a picture would meet them."""
    chances = {
        _collimator_line: 0.2,
        _outlined: 0.15,
        _evened: 0.2,
        _edge_enhanced: 0.35,
        _tone_curve: 0.55,
        _narrow_window: 0.25,
    }
    for look, chance in chances.items():
        if random.random() < chance:
            image = look(image, random).clip(0, 1)
    return image


def _collimator_line(image: np.ndarray, random: Generator) -> np.ndarray:
    """A straight line, band or table edge along a side, which is as bright and as long as a cast's wall."""
    rows, columns = np.indices(image.shape, np.float32)
    across, _ = turned(columns, rows, random.integers(4) * np.pi / 2 + random.normal(0, 0.06))
    across -= float(across.min() + random.uniform(0, 0.2) * np.ptp(across))
    softness_px, width_px = log_uniform(random, 0.7, 8), random.choice([log_uniform(random, 1, 12), 1e4]).item()
    band = ramp(-across / softness_px) * ramp((across + width_px) / softness_px)
    return image + band * random.uniform(0.2, 1) * (random.choice([0, 1, 1, 1]).item() - image)


def _outlined(image: np.ndarray, random: Generator) -> np.ndarray:
    """Edge enhancement on a curve that is steep above air, which draws the skin as a bright line, like a thin cast."""
    air = float(np.percentile(image[::3, ::3], 25))
    lifted = np.log1p((image - air).clip(0) * log_uniform(random, 5, 60))
    lifted /= max(float(lifted.max()), 0.01)
    edges = lifted - blur(lifted, log_uniform(random, 1.5, 6))
    return air + random.uniform(0.3, 0.6) * lifted + log_uniform(random, 0.8, 4) * edges


def _evened(image: np.ndarray, random: Generator) -> np.ndarray:
    """Dynamic range compression, which lifts soft tissue and the skin."""
    broad = blur(image, log_uniform(random, 8, 40))
    return image + random.uniform(0.2, 0.8) * (float(broad.mean()) - broad) * np.minimum(8 * image, 1)


def _edge_enhanced(image: np.ndarray, random: Generator) -> np.ndarray:
    return image + log_uniform(random, 0.4, 5) * (image - blur(image, log_uniform(random, 0.8, 7)))


def _tone_curve(image: np.ndarray, random: Generator) -> np.ndarray:
    return (image / max(float(image.max()), 0.01)) ** log_uniform(random, 0.45, 1.9)


def _narrow_window(image: np.ndarray, random: Generator) -> np.ndarray:
    darkest, brightest = np.percentile(image[::3, ::3], [2, 99]).tolist()
    span = max(brightest - darkest, 0.01)
    black, white = darkest + random.uniform(0, 0.35) * span, brightest - random.uniform(0, 0.3) * span
    return (image - black) / (white - black + 1e-3)
