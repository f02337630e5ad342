"""How close an image is to its target. Images run from 0 to 1, and hold no padding."""

import numpy as np
from skimage.metrics import mean_squared_error, structural_similarity

from castgan.errors import ImageError

MAX_PSNR_DB = 100.0  # for identical images
DO_NOTHING, GAIN_AND_OFFSET = "Do nothing", "Fitted gain and offset"


def fidelity(image: np.ndarray, target: np.ndarray) -> dict[str, float]:
    """SSIM with scikit-image's defaults, PSNR in dB, and MSE in 8-bit grey levels as the paper reports it."""
    if image.shape != target.shape or min(target.shape) < 7:
        raise ImageError(f"cannot score an image of {image.shape} against a target of {target.shape}")
    return {
        "ssim": float(structural_similarity(target, image, data_range=1)),
        "psnr": psnr_db(image, target),
        "mse": float(mean_squared_error(target, image)) * 255**2,
    }


def psnr_db(image: np.ndarray, target: np.ndarray) -> float:
    return float(-10 * np.log10(max(mean_squared_error(target, image), 10 ** (-MAX_PSNR_DB / 10))))


def baselines(cast: np.ndarray, target: np.ndarray) -> dict[str, np.ndarray]:
    """What a model must beat. The gain and offset are fitted to each image's own target, which no model sees."""
    centred = cast - cast.mean()
    gain = (centred * target).mean() / max(centred.var(), 1e-12)
    return {DO_NOTHING: cast, GAIN_AND_OFFSET: (gain * centred + target.mean()).clip(0, 1)}
