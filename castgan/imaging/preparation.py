"""Turn a radiograph into a classifier's input."""

import numpy as np

from castgan.imaging.geometry import resize, shrunk
from castgan.imaging.radiograph import in_8_bits

CLAHE_SIDE_PX = 640


def equalised(grey: np.ndarray) -> np.ndarray:
    """Till et al. 2025: clip the darkest 2% and the brightest 0.5%, then apply CLAHE."""
    from skimage.exposure import equalize_adapthist, rescale_intensity  # slow to import

    grey = shrunk(grey, CLAHE_SIDE_PX)
    stretched = rescale_intensity(grey, tuple(np.percentile(grey, [2, 99.5])), (0, 1))
    return equalize_adapthist(stretched.clip(0, 1)).astype(np.float32)


def as_channel(grey: np.ndarray, shape: tuple[int, int], equalise: bool = False) -> np.ndarray:
    """Stretched to `shape`, in 8 bits so that a whole data set fits in memory."""
    return in_8_bits(resize(equalised(grey) if equalise else grey, shape))[None]


def cropped(grey: np.ndarray, box: np.ndarray) -> np.ndarray:
    left, top, right, bottom = box[:4].clip(0, 1) * np.tile(grey.shape[::-1], 2)
    top, left = min(int(top), grey.shape[0] - 1), min(int(left), grey.shape[1] - 1)
    return grey[top : max(round(bottom), top + 1), left : max(round(right), left + 1)]


def heatmap(boxes: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The modalities paper, equation 1: a Gaussian on each box, whose deviations are half of its sides."""
    y, x = ((np.arange(length, dtype=np.float32) + 0.5) / length for length in shape)
    total = np.zeros(shape, np.float32)
    for left, top, right, bottom in boxes[:, :4]:
        down, across = (
            (2 * axis - low - high) / max(high - low, 1e-6) for axis, low, high in ((y, top, bottom), (x, left, right))
        )
        total = np.maximum(total, np.outer(np.exp(-(down**2) / 2), np.exp(-(across**2) / 2)))
    return total
