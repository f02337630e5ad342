"""The rows and boxes that a detector learns from."""

from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd

from castgan.detection.settings import DetectorSettings
from castgan.errors import UsageError
from castgan.manifests.labels import fracture_classes, read_boxes, require_labels
from castgan.scoring.boxes import CLASS, NO_BOXES

Chosen = TypeVar("Chosen", bound=DetectorSettings)


def with_boxes(table: pd.DataFrame, settings: Chosen) -> tuple[pd.DataFrame, Chosen]:
    """Add each row's `boxes`, and settle the fracture's class. Sources that number it differently share class 0."""
    require_labels(table)
    if (unlabelled := (table["labels"] == "") & (table["fracture"] == "1")).any():
        raise UsageError(f"{table['image'][unlabelled].iloc[0]} has fracture = 1 and no label file")
    own = fracture_classes(table, settings.fracture_class)
    if settings.all_classes and own.nunique() > 1:
        raise UsageError("the sources number their classes differently: give --no-all-classes")
    common = int(own.iloc[0]) if own.nunique() == 1 else 0

    def read(labels: str, own_class: int) -> np.ndarray:
        if not labels or settings.all_classes:
            return read_boxes(Path(labels)) if labels else NO_BOXES
        boxes = read_boxes(Path(labels), own_class)
        boxes[:, CLASS] = common
        return boxes

    boxes = pd.Series(list(map(read, table["labels"], own)), table.index, object)
    return table.assign(boxes=boxes), settings.replace(fracture_class=common)


def with_fewer_negatives(table: pd.DataFrame, settings: DetectorSettings) -> pd.DataFrame:
    """Leave out the training images past `most_without_boxes`."""
    plain = table[(table["split"] == "train") & (table["cast"] != "1") & (table["boxes"].map(len) == 0)]
    kept = len(plain) if settings.most_without_boxes is None else settings.most_without_boxes
    return table.drop(plain.sample(frac=1, random_state=0).index[kept:])
