"""The pixels behind a manifest's rows."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd

from castgan.errors import ImageError, UsageError
from castgan.imaging.files import read_image
from castgan.imaging.radiograph import Radiograph

Row = dict[str, str]


def read_row(row: Row) -> list[Radiograph]:
    """The row's image, followed by its target if it has one."""
    image = read_image(Path(row["image"]))
    if row.get("side_by_side"):
        half = image.shape[1] // 2
        return [Radiograph(image.pixels[:, :half]), Radiograph(image.pixels[:, half : 2 * half])]
    if not row["target"]:
        return [image]
    target = read_image(Path(row["target"]))
    if target.shape != image.shape:
        raise ImageError(f"{row['image']}: its size is {image.shape}, and its target's is {target.shape}")
    return [image, target]


def with_fingerprints(table: pd.DataFrame) -> pd.DataFrame:
    """Add the fingerprints of each row's images. This reads them all, so a damaged one stops a run before it starts."""

    def fingerprints(row: Row) -> tuple[int, ...] | ImageError:
        try:
            return tuple(image.fingerprint() for image in read_row(row))
        except ImageError as error:
            return error

    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as threads:
        found = list(threads.map(fingerprints, table.to_dict("records")))
    if errors := [str(error) for error in found if isinstance(error, ImageError)]:
        raise UsageError("\n  ".join([f"{len(errors)} of {len(table)} images cannot be used:", *errors[:20]]))
    return table.assign(fingerprints=found)
