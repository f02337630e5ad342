"""How close an image is to its target. Images run from 0 to 1, and hold no padding."""

import cv2
import numpy as np

from castgan.errors import ImageError

MAX_PSNR_DB = 100.0  # for identical images
WINDOW_PX = 7
DO_NOTHING, GAIN_AND_OFFSET = "Do nothing", "Fitted gain and offset"


def fidelity(image: np.ndarray, target: np.ndarray) -> dict[str, float]:
    """SSIM as scikit-image defines it by default, PSNR in dB, and MSE in 8-bit grey levels as the paper reports it."""
    if image.shape != target.shape or min(target.shape) < WINDOW_PX:
        raise ImageError(f"cannot score an image of {image.shape} against a target of {target.shape}")
    return {"ssim": _ssim(image, target), "psnr": psnr_db(image, target), "mse": _mse(image, target) * 255**2}


def psnr_db(image: np.ndarray, target: np.ndarray) -> float:
    return float(-10 * np.log10(max(_mse(image, target), 10 ** (-MAX_PSNR_DB / 10))))


def baselines(cast: np.ndarray, target: np.ndarray) -> dict[str, np.ndarray]:
    """What a model must beat. The gain and offset are fitted to each image's own target, which no model sees."""
    centred = cast - cast.mean()
    gain = (centred * target).mean() / max(centred.var(), 1e-12)
    return {DO_NOTHING: cast, GAIN_AND_OFFSET: (gain * centred + target.mean()).clip(0, 1)}


def _mse(image: np.ndarray, target: np.ndarray) -> float:
    return float(np.square(image - target).mean(dtype=float))


def _ssim(x: np.ndarray, y: np.ndarray) -> float:
    """Wang et al. 2004, equation 13. scikit-image gives the same value, but its box filter is several times slower."""
    inner, count = slice(WINDOW_PX // 2, -(WINDOW_PX // 2)), WINDOW_PX**2
    mean_x, mean_y, squares, products = (
        cv2.blur(each, (WINDOW_PX,) * 2)[inner, inner] for each in (x, y, x * x + y * y, x * y)
    )
    of_means, of_squared_means, unbiased = mean_x * mean_y, mean_x * mean_x + mean_y * mean_y, count / (count - 1)
    luminance = (2 * of_means + 0.01**2) / (of_squared_means + 0.01**2)
    structure = (2 * unbiased * (products - of_means) + 0.03**2) / (unbiased * (squares - of_squared_means) + 0.03**2)
    return float((luminance * structure).mean(dtype=float))
