"""Stored pixels, and the grey image from 0 to 1 that they stand for."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from castgan.errors import ImageError

MAX_MEGAPIXELS = 100
SUPPRESSED_TITLE = "Cast suppressed by castgan"
SAMPLES_ALONG_SIDE = 256
FAINTEST_TINT = 0.01  # of white


@dataclass(frozen=True)
class Spacing:
    """How large a picture file says that its pixels are."""

    per_unit: tuple[float, float]
    """Pixels across and down."""
    unit: str
    """"inch", "cm", a unit that ImageJ names, or "" if the file gives none."""


@dataclass(frozen=True)
class Radiograph:
    pixels: np.ndarray
    """(H, W), or (H, W, C) for grey, grey and alpha, RGB or RGBA. Integers, or floats from 0 to 1."""
    stated_white: float | None = None
    """With this, the pixels may have any range."""
    black: float = 0
    spacing: Spacing | None = None
    note: str = ""
    """What a picture file says that castgan has done to it."""

    def __post_init__(self) -> None:
        pixels = self.pixels
        if pixels.size == 0 or not (pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] <= 4)):
            raise ImageError(f"expected (height, width) or (height, width, 1 to 4 channels), not {pixels.shape}")
        if pixels.dtype.kind not in "uif":
            raise ImageError(f"expected integer or float pixels, not {pixels.dtype}")
        limit = 1 if pixels.dtype.kind == "f" else 65535
        if self.stated_white is None and not (pixels.min() >= 0 and pixels.max() <= limit):
            raise ImageError(f"{pixels.dtype} pixels must lie from 0 to {limit}, not {pixels.min()} to {pixels.max()}")

    @property
    def shape(self) -> tuple[int, int]:
        return self.pixels.shape[0], self.pixels.shape[1]

    @property
    def values(self) -> np.ndarray:
        """What the file stores."""
        return self.pixels

    @property
    def body_part(self) -> str:
        """What the file says that it shows, if it says."""
        return ""

    @property
    def is_suppressed(self) -> bool:
        """Whether the file says that castgan has removed its cast."""
        return self.note.startswith(SUPPRESSED_TITLE)

    @property
    def is_unprocessed(self) -> bool:
        """Whether the file says that it holds the detector's linear signal."""
        return False

    @property
    def exposed(self) -> np.ndarray | None:
        """Which pixels are neither padding nor behind a shutter, if the file says."""
        return None

    @cached_property
    def white(self) -> float:
        """The value that stands for white."""
        if self.stated_white is not None:
            return self.stated_white
        if self.pixels.dtype.kind == "f":
            return 1
        return min(white_for(int(_without_alpha(self.pixels).max())), np.iinfo(self.pixels.dtype).max)

    def grey(self, windowed: bool = True) -> np.ndarray:
        """As a viewer shows it or, if not `windowed`, with every stored level kept apart."""
        channels = _without_alpha(self.pixels)
        total = channels[..., 0].astype(np.float32)
        for channel in range(1, channels.shape[2]):
            total += channels[..., channel]
        if self.black:
            total -= channels.shape[2] * self.black
        total /= channels.shape[2] * (self.white - self.black)
        return total

    def changed_by(self, change: np.ndarray, windowed: bool = True) -> Self:
        """Add an (H, W) change to `grey(windowed)`. The type, the channels, any tint and alpha stay as they are."""
        pixels = self.pixels.copy()
        channels, steps = _without_alpha(pixels), change[..., None] * np.float32(self.white - self.black)
        if self.tint is not None:
            steps = steps * self.tint[1]
        values = np.clip(channels + steps, self.black, self.white)
        channels[...] = values if pixels.dtype.kind == "f" else np.rint(values)
        return replace(self, pixels=pixels, stated_white=self.white)

    @cached_property
    def tint(self) -> np.ndarray | None:
        """(2, 3): the offset and slope of each colour against grey, unless the image is mostly grey."""
        colours = self.colours()
        if colours.shape[1] == 1 or np.percentile(np.ptp(colours, axis=1), 75) < FAINTEST_TINT:
            return None
        grey = colours.mean(axis=1)
        return np.polynomial.polynomial.polyfit(grey, colours, 1).astype(np.float32) if np.ptp(grey) else None

    def colours(self) -> np.ndarray:
        """(N, 1) or (N, 3) from 0 to 1: a sample from the middle, which a coloured surround does not reach."""
        middle = tuple(slice(length // 4, length - length // 4) for length in self.shape)
        sample = _without_alpha(sampled(self.pixels[middle]))
        colours = sample.reshape(-1, sample.shape[2]).astype(float, order="F")  # far faster to reduce along rows
        return (colours - self.black) / (self.white - self.black)

    def fingerprint(self) -> int:
        """64 bits that recognise these pixels under any name and in any lossless format."""
        digest = hashlib.sha256(repr(self.shape).encode())
        digest.update(self.grey().data)
        return int.from_bytes(digest.digest()[:8], signed=True)


def sampled(pixels: np.ndarray) -> np.ndarray:
    step = -(-max(pixels.shape[:2]) // SAMPLES_ALONG_SIDE)
    return pixels[::step, ::step]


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
