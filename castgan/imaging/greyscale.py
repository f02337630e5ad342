"""DICOM's way from stored values to grey (PS3.3 C.11), as tables with an entry for each value that a file can store."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydicom import Dataset
from pydicom.pixels import apply_windowing

from castgan.imaging.radiograph import white_for

SMALL_CHANGE = 0.02  # of the window


@dataclass(frozen=True)
class Greyscale:
    """One grey for each level. It must rise, or fall, with the levels."""

    levels: np.ndarray
    greys: np.ndarray
    white: float

    def of(self, stored: np.ndarray) -> np.ndarray:
        return self.greys.take(stored.astype(np.int32) - self.levels[0], mode="clip")

    def changed(self, stored: np.ndarray, change: np.ndarray) -> np.ndarray:
        """The levels whose grey is `change` more than that of `stored`, as a share of white."""
        greys, first = np.unique(self.greys, return_index=True)
        # Where a window clips many levels to one grey, take the level at its edge.
        first[0 if self.greys[0] < self.greys[-1] else -1] = (self.greys == self.greys[0]).sum() - 1
        level_of = np.interp(np.linspace(0, self.white, 2**16), greys, self.levels[first]).astype(np.float32)
        before = self.of(stored) / np.float32(self.white)
        after = (before + change).clip(0, 1)
        level_before, level_after = (level_of.take(np.rint(grey * 65535).astype(np.uint16)) for grey in (before, after))
        # What a window hides is kept, unless the change is large enough that it must come into view.
        hidden = (stored - level_before) * (1 - np.abs(after - before) / SMALL_CHANGE).clip(0)
        return np.rint(level_after + hidden).clip(self.levels[0], self.levels[-1]).astype(stored.dtype)

    @classmethod
    def unwindowed(cls, dataset: Dataset) -> Self:
        """The modality's values, with all that the file could store between black and white."""
        levels = _levels(dataset)
        values = _modality_values(dataset, levels)
        shares = (values - values.min()) / (np.ptp(values) or 1)
        return cls(levels, _with_bright_bones(dataset, shares).astype(np.float32), 1)

    @classmethod
    def shown(cls, dataset: Dataset, used: np.ndarray) -> Self:
        """After the first VOI table or window, as a viewer shows it. `used` are the stored values besides padding."""
        levels, white = _levels(dataset), 65535
        values = _modality_values(dataset, levels)
        if dataset.SamplesPerPixel == 3:
            shares, white = levels / levels[-1], int(levels[-1])
        elif voi_table := _table(dataset, "VOILUTSequence"):
            shares = voi_table.of(np.rint(values)) / voi_table.white
        elif dataset.get("WindowCenter") is not None and dataset.get("WindowWidth"):
            shares = _windowed(dataset, values)
        elif modality_table := _table(dataset, "ModalityLUTSequence"):
            shares = values / modality_table.white
        else:
            shares, white = _spanning_bits_in_use(values, levels, used)
        greys = np.rint(_with_bright_bones(dataset, shares).clip(0, 1) * white)
        return cls(levels, greys.astype(np.uint8 if white == 255 else np.uint16), white)


def _levels(dataset: Dataset) -> np.ndarray:
    count = 2**dataset.BitsStored
    return np.arange(count) - (count // 2 if dataset.PixelRepresentation else 0)


def _modality_values(dataset: Dataset, levels: np.ndarray) -> np.ndarray:
    """pydicom's own function fails on packed tables, on tables of 10 to 15 bits, and on empty elements."""
    if table := _table(dataset, "ModalityLUTSequence"):
        return table.of(levels).astype(float)
    return levels * float(dataset.get("RescaleSlope") or 1) + float(dataset.get("RescaleIntercept") or 0)


def _table(dataset: Dataset, keyword: str) -> Greyscale | None:
    items = [item for item in dataset.get(keyword) or () if item.get("LUTDescriptor") and item.get("LUTData")]
    if not items:
        return None
    (count, first, bits), data = items[0].LUTDescriptor, items[0].LUTData
    order = ">" if dataset.original_encoding[1] is False else "<"
    entries = np.frombuffer(data, f"{order}u2") if isinstance(data, bytes) else np.array(data, ndmin=1)
    count = count % 2**16 or 2**16
    if len(entries) < count and bits == 8:  # two in each word, the low byte first
        entries = entries.astype("<u2").view(np.uint8)[:count]
    # Descriptors overstate and understate their depth, so the entries overrule one that is far out.
    is_credible = 2**bits / 4 <= entries.max() < 2**bits
    return Greyscale(
        first + np.arange(len(entries)), entries, 2**bits - 1 if is_credible else white_for(int(entries.max()))
    )


def _windowed(dataset: Dataset, values: np.ndarray) -> np.ndarray:
    """pydicom would read the rescale and the tables again for its output's range, so it is shown the window alone."""
    window = Dataset()
    window.PhotometricInterpretation, window.BitsStored, window.PixelRepresentation = "MONOCHROME2", 16, 0
    window.VOILUTFunction = dataset.get("VOILUTFunction") or "LINEAR"
    try:
        window.WindowCenter, window.WindowWidth = dataset.WindowCenter, dataset.WindowWidth
        return apply_windowing(values, window) / 65535
    except (ValueError, TypeError):  # a window that no viewer could apply must not make the pixels unreadable
        return (values - values.min()) / np.ptp(values)


def _spanning_bits_in_use(values: np.ndarray, levels: np.ndarray, used: np.ndarray) -> tuple[np.ndarray, int]:
    """As for a PNG."""
    ends = np.array([used.min(), used.max()] if used.size else [0, 0], int) - levels[0]
    if not 64 <= np.ptp(values[ends]) <= 65535:  # rescaled to some physical unit
        values = levels if values[-1] > values[0] else levels[::-1]
    lowest, highest = sorted(np.rint(values[ends]).astype(int).tolist())
    black = -(1 << (-lowest - 1).bit_length()) if lowest < 0 else 0
    white = min(white_for(highest - black), len(levels) - 1 if np.array_equal(values, levels) else 65535)
    return (values - black) / white, white


def _with_bright_bones(dataset: Dataset, shares: np.ndarray) -> np.ndarray:
    is_inverted = dataset.PhotometricInterpretation == "MONOCHROME1" or dataset.get("PresentationLUTShape") == "INVERSE"
    return 1 - shares if is_inverted else shares
