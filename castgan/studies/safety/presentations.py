"""One radiograph as other hospitals would send it. None of this is the code that trains the gate."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from pydicom import Dataset, uid
from skimage.exposure import equalize_adapthist
from skimage.filters import unsharp_mask

from castgan.imaging.files import decode
from castgan.imaging.radiograph import Radiograph, in_8_bits


@dataclass(frozen=True)
class Presentation:
    name: str
    image: Radiograph
    undo: Callable[[np.ndarray], np.ndarray] = np.asarray
    """Brings a change in the stored values back to the plain image's place and scale."""


def on_other_scales(grey: np.ndarray) -> Iterator[Presentation]:
    table = Dataset()
    table.add_new("LUTDescriptor", "US", [4096, 0, 16])
    table.add_new("LUTData", "OW", np.rint(65535 * np.linspace(0, 1, 4096) ** 2).astype("<u2").tobytes())
    for name, offset, gain, tags in (
        ("A narrow window", 0, 4095, {"WindowCenter": 2048, "WindowWidth": 2000}),
        ("A VOI table", 0, 4095, {"VOILUTSequence": [table]}),
        ("An offset", 5000, 5000, {}),
    ):
        yield Presentation(name, _dicom(_stored(grey, offset, gain), tags), _divided_by(gain))
    yield Presentation("Low contrast", Radiograph(_stored(grey, 23000, 19000)), _divided_by(19000))


def in_borders(grey: np.ndarray, random: Generator) -> Iterator[Presentation]:
    for name, level, noise, degrees in (
        ("A light border", random.uniform(0.7, 1), 0.01, 0),
        ("A grey border", random.uniform(0.2, 0.6), 0.005, 0),
        ("A tilted border", random.uniform(0.5, 1), 0.01, random.uniform(3, 10) * random.choice([-1, 1])),
        ("A black surround", 0, 0, 0),
    ):
        before, after = np.rint(random.uniform(0.1, 0.3, (2, 2)) * max(grey.shape)).astype(int)
        size = (before + grey.shape[::-1] + after).tolist()
        move = cv2.getRotationMatrix2D((grey.shape[1] / 2, grey.shape[0] / 2), degrees, 1)
        move[:, 2] += before
        moved = cv2.warpAffine(grey, move, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        opening = cv2.warpAffine(np.ones_like(grey), move, size)
        if noise:  # a collimator has a penumbra, and a console's mask has none
            opening = np.minimum(opening, cv2.GaussianBlur(opening, (0, 0), max(grey.shape) / 400))
        bordered = opening * moved + (1 - opening) * random.normal(level, noise, opening.shape)
        yield Presentation(name, Radiograph(_stored(bordered.clip(0, 1), 0, 65535)), _moved_back(move, grey.shape))


def in_other_tones(grey: np.ndarray) -> Iterator[Presentation]:
    darkest, brightest = np.percentile(grey, [1, 99.5])
    spread = ((grey - darkest) / max(brightest - darkest, 1e-3)).clip(0, 1)
    for name, toned in {
        "A window, baked in": (spread - 0.2) / 0.6,
        "Gamma 0.5": spread**0.5,
        "Gamma 2": spread**2,
        "CLAHE": equalize_adapthist(spread, clip_limit=0.02),
        "Sharpening": unsharp_mask(grey, radius=max(grey.shape) / 150, amount=2),
    }.items():
        yield Presentation(name, Radiograph(in_8_bits(toned)))


def _stored(grey: np.ndarray, offset: int, gain: int) -> np.ndarray:
    return np.rint(offset + gain * grey).astype(np.uint16)


def _dicom(stored: np.ndarray, tags: dict) -> Radiograph:
    dataset = Dataset()
    dataset.SOPClassUID = uid.ComputedRadiographyImageStorage
    dataset.set_pixel_data(stored, "MONOCHROME2", 14)
    dataset.update(tags)
    dataset.save_as(file := io.BytesIO(), enforce_file_format=True)
    return decode(file.getvalue())


def _divided_by(gain: int) -> Callable[[np.ndarray], np.ndarray]:
    return lambda change: change / gain


def _moved_back(move: np.ndarray, shape: tuple[int, ...]) -> Callable[[np.ndarray], np.ndarray]:
    return lambda change: cv2.warpAffine(
        change / 65535, move, shape[::-1], flags=cv2.WARP_INVERSE_MAP | cv2.INTER_CUBIC
    )
