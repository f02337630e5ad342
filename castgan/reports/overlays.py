"""Heatmaps over radiographs."""

import cv2
import numpy as np

from castgan.imaging.geometry import resize
from castgan.imaging.radiograph import in_8_bits


def overlay(grey: np.ndarray, heat: np.ndarray) -> np.ndarray:
    """RGB from 0 to 1. The hotter a place, the more it is tinted."""
    heat = resize(heat, grey.shape).clip(0, 1)
    colours = cv2.applyColorMap(in_8_bits(heat), cv2.COLORMAP_INFERNO)[..., ::-1] / 255
    return (grey[..., None] + 0.5 * heat[..., None] * (colours - grey[..., None])).clip(0, 1)
