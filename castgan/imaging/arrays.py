"""Images as Python programs hold them: arrays, tensors and Pillow images, alone or in batches, in any axis order."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image

from castgan.errors import ImageError
from castgan.imaging.radiograph import Radiograph, sampled

MOST_CHANNELS = 4
OVERSHOOT = 0.1  # resampling takes a float a little past 0 and 1
ALIKE_CHANNELS = 0.99  # the correlation of a tinted film's colours, which no two radiographs reach

Changer = Callable[[list[Radiograph]], list[Radiograph]]


def is_array(source: Any) -> bool:
    return isinstance(source, np.ndarray | Image.Image) or _is_tensor(source)


def changed(source: Any, change: Changer) -> Any:
    """A new object of the kind, shape and type of `source`. `change` gets its images, and returns as many."""
    pixels = _as_numpy(source)
    result = np.empty_like(pixels)
    axes = _axes(pixels)
    images = [_radiograph(each) for each in _as_batch(pixels, axes)]
    for place, image in zip(_as_batch(result, axes), change(images), strict=True):
        place[...] = image.pixels
    if isinstance(source, Image.Image):
        return Image.fromarray(result)
    if _is_tensor(source):  # a clone keeps the device, and the class and metadata of torchvision or MONAI
        clone = source.detach().clone()
        clone.copy_(sys.modules["torch"].from_numpy(result))
        return clone
    return result


def _is_tensor(source: Any) -> bool:
    """Without importing torch: a program that has a tensor has done so."""
    return "torch" in sys.modules and isinstance(source, sys.modules["torch"].Tensor)


def _as_numpy(source: Any) -> np.ndarray:
    if _is_tensor(source):
        is_half = source.is_floating_point() and source.element_size() < 4  # NumPy has no bfloat16
        return (source.float() if is_half else source).detach().cpu().numpy()
    if isinstance(source, Image.Image) and source.mode in ("P", "1", "CMYK", "YCbCr"):
        source = source.convert("RGB")
    return np.asarray(source)


def _axes(pixels: np.ndarray) -> str:
    if pixels.ndim not in (2, 3, 4):
        raise ImageError(f"expected an image or a batch of them, with 2 to 4 axes, not the shape {pixels.shape}")
    if pixels.ndim == 2:
        return "HW"
    if pixels.shape[-1] <= MOST_CHANNELS:
        return "NHWC"[-pixels.ndim :]
    if pixels.ndim == 4:
        return "NCHW"
    return "CHW" if _are_colours(pixels) else "NHW"


def _are_colours(planes: np.ndarray) -> bool:
    """Three or four planes can be one image's channels, or as many grey images."""
    if len(planes) not in (3, 4):
        return False
    colours = np.array([sampled(plane).ravel() for plane in planes[:3]], float)
    has_alpha_or_none = len(planes) == 3 or not np.ptp(planes[3])
    return has_alpha_or_none and bool(np.ptp(colours, axis=1).all() and np.corrcoef(colours).min() > ALIKE_CHANNELS)


def _as_batch(pixels: np.ndarray, axes: str) -> np.ndarray:
    """A view of shape (N, H, W) or (N, H, W, C)."""
    if "C" in axes:
        pixels = np.moveaxis(pixels, axes.index("C"), -1)
    return pixels if "N" in axes else pixels[None]


def _radiograph(pixels: np.ndarray) -> Radiograph:
    if pixels.dtype.kind == "f" and pixels.size:
        darkest, brightest = float(pixels.min()), float(pixels.max())
        if darkest >= -OVERSHOOT and brightest <= 1 + OVERSHOOT:
            return Radiograph(pixels, max(brightest, 1), min(darkest, 0))
    return Radiograph(pixels)
