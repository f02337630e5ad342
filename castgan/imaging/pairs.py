"""Put two aligned images on one grey scale."""

from dataclasses import replace

import numpy as np

from castgan.imaging.radiograph import Radiograph, sampled


def on_one_scale(first: Radiograph, second: Radiograph, first_decides: bool = False) -> tuple[Radiograph, Radiograph]:
    """With `first_decides`, one bright pixel in the second image cannot change the scale."""
    if hasattr(first, "holding"):
        return first, _beside_dicom(second, first)
    if hasattr(second, "holding"):
        return _beside_dicom(first, second), second
    if first.pixels.dtype != second.pixels.dtype:
        return first, second
    deciding = [first] if first_decides else [first, second]
    black, white = min(image.black for image in deciding), max(image.white for image in deciding)
    return replace(first, black=black, stated_white=white), replace(second, black=black, stated_white=white)


def share_a_file(first: Radiograph, second: Radiograph) -> bool:
    """Whether both are read as the values of one DICOM, or neither is a DICOM."""
    return getattr(first, "dataset", None) is getattr(second, "dataset", None)


def _beside_dicom(image: Radiograph, dicom: Radiograph) -> Radiograph:
    """An image may hold values of the DICOM's kind, or a rendering of them. The reading that is more like it holds."""
    if image.values.shape != dicom.values.shape or image.values.dtype.kind == "f":
        return image
    readings, wanted = [dicom.holding(image.values), image], sampled(dicom.grey())  # type: ignore[attr-defined]
    return min(readings, key=lambda reading: np.abs(sampled(reading.grey()) - wanted).mean())
