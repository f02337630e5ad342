"""Stored pixels, and the grey image from 0 to 1 that networks see."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from castgan.errors import ImageError

MAX_MEGAPIXELS = 100


@dataclass(frozen=True)
class Radiograph:
    pixels: np.ndarray
    """(H, W), or (H, W, C) for grey, grey and alpha, RGB or RGBA. Integers, or floats from 0 to 1."""
    stated_white: int | None = None

    def __post_init__(self) -> None:
        pixels = self.pixels
        if pixels.size == 0 or not (pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] <= 4)):
            raise ImageError(f"expected (height, width) or (height, width, 1 to 4 channels), not {pixels.shape}")
        if pixels.dtype.kind not in "uif":
            raise ImageError(f"expected integer or float pixels, not {pixels.dtype}")
        limit = 1 if pixels.dtype.kind == "f" else 65535
        if not (pixels.min() >= 0 and pixels.max() <= limit):
            raise ImageError(f"{pixels.dtype} pixels must lie from 0 to {limit}, not {pixels.min()} to {pixels.max()}")

    @property
    def shape(self) -> tuple[int, int]:
        return self.pixels.shape[0], self.pixels.shape[1]

    @property
    def body_part(self) -> str:
        """What the file says that it shows, if it says."""
        return ""

    @cached_property
    def white(self) -> int:
        """The value that stands for white."""
        if self.pixels.dtype.kind == "f":
            return 1
        return self.stated_white or min(
            white_for(int(_without_alpha(self.pixels).max())), np.iinfo(self.pixels.dtype).max
        )

    def grey(self, white: int | None = None) -> np.ndarray:
        channels = _without_alpha(self.pixels)
        total = channels[..., 0].astype(np.float32)
        for channel in range(1, channels.shape[2]):
            total += channels[..., channel]
        total /= channels.shape[2] * (white or self.white)
        return total

    def changed_by(self, change: np.ndarray) -> Self:
        """Add an (H, W) change in grey units. The type, the channels and any alpha stay as they are."""
        pixels = self.pixels.copy()
        channels = _without_alpha(pixels)
        values = np.clip(channels + change[..., None] * np.float32(self.white), 0, self.white)
        channels[...] = values if pixels.dtype.kind == "f" else np.rint(values)
        return replace(self, pixels=pixels, stated_white=self.white)

    def fingerprint(self) -> int:
        """64 bits that recognise these pixels under any name and in any lossless format."""
        digest = hashlib.sha256(repr(self.shape).encode())
        digest.update(self.grey().data)
        return int.from_bytes(digest.digest()[:8], signed=True)


def in_8_bits(grey: np.ndarray) -> np.ndarray:
    return np.rint(255 * grey.clip(0, 1)).astype(np.uint8)


def white_for(brightest: int) -> int:
    """Many 16-bit exports use only the low 10 to 14 bits."""
    bits = max(brightest.bit_length(), 8)
    return 2**bits - 1 if bits <= 14 else 65535


def require_within_limit(height: float, width: float) -> None:
    if height * width > MAX_MEGAPIXELS * 1e6:
        raise ImageError(f"larger than the limit of {MAX_MEGAPIXELS} megapixels")


def _without_alpha(pixels: np.ndarray) -> np.ndarray:
    """A view of shape (H, W, 1) or (H, W, 3)."""
    channels = np.atleast_3d(pixels)
    return channels[..., : 3 if channels.shape[2] >= 3 else 1]
