"""Sort unlabelled images into those with a cast and those without."""

from pathlib import Path

import pandas as pd

from castgan.errors import ImageError
from castgan.imaging.files import read_image
from castgan.reports.progress import console, progress_bar
from castgan.translation.inference import Model
from castgan.translation.pipeline import overlapped
from castgan.translation.suppressor import CAST_THRESHOLD


def sort_by_cast(table: pd.DataFrame, gate: Model) -> pd.DataFrame:
    """The readable rows, with the gate's `cast_probability`, and its choice wherever `cast` was unknown."""
    probabilities = []
    results = overlapped(table["image"], lambda path: read_image(Path(path)).grey(), gate.probability, float)
    with progress_bar() as progress:
        for _, result in progress.track(results, len(table), description="images"):
            if isinstance(result, ImageError):
                console.print(str(result))
            probabilities.append(float("nan") if isinstance(result, ImageError) else result)
    table = table.assign(cast_probability=probabilities).dropna(subset="cast_probability")
    chosen = (table["cast_probability"] >= CAST_THRESHOLD).map({True: "1", False: "0"})
    return table.assign(cast=table["cast"].mask(table["cast"] == "", chosen)).round({"cast_probability": 6})
