"""Sort unlabelled images into those with a cast and those without."""

from pathlib import Path

import pandas as pd

from castgan.errors import ImageError
from castgan.imaging.files import read_image
from castgan.pipeline import overlapped
from castgan.reports.progress import console, tracked
from castgan.translation.gate import CAST_THRESHOLD, Gate


def gate_probabilities(table: pd.DataFrame, gate: Gate) -> pd.Series:
    """NaN for the rows that cannot be read."""
    probabilities, paths = [], map(Path, table["image"])
    results = overlapped(paths, read_image, lambda image: gate.look(image).cast, float, gate.model.on_gpu)
    for _, result in tracked(results, len(table)):
        if isinstance(result, ImageError):
            console.print(str(result))
        probabilities.append(None if isinstance(result, ImageError) else result)
    return pd.Series(probabilities, table.index, float)


def sort_by_cast(table: pd.DataFrame, probabilities: pd.Series) -> pd.DataFrame:
    """The readable rows, with their `cast_probability`, and the choice that follows wherever `cast` was unknown."""
    table = table.assign(cast_probability=probabilities).dropna(subset="cast_probability")
    chosen = (table["cast_probability"] >= CAST_THRESHOLD).map({True: "1", False: "0"})
    return table.assign(cast=table["cast"].mask(table["cast"] == "", chosen)).round({"cast_probability": 6})
