"""Apply YOLO networks to the user's images."""

from pathlib import Path

import numpy as np
import pandas as pd

from castgan import runs
from castgan.detection.predicting import Task, predict
from castgan.detection.process import require_ultralytics
from castgan.errors import UsageError
from castgan.imaging.folders import without_image_suffix
from castgan.keys import bytes_digest, file_digest
from castgan.manifests.labels import format_boxes
from castgan.manifests.layouts import read_layout, root_of
from castgan.progress import console

RECORD = ".castgan-boxes.json"


def detect_files(source: Path, out: Path, models: list[Path], device: str, overwrite: bool) -> dict[str, int]:
    table = read_layout(source, any_folder=True).drop_duplicates("image")
    root = root_of(source, table)
    paths = table["image"].map(lambda image: out / f"{without_image_suffix(Path(image).relative_to(root))}.txt")
    if paths.duplicated().any():
        raise UsageError(f"two images would share {paths[paths.duplicated()].iloc[0]}: rename one")
    ours = set(runs.read_json(out / RECORD)["files"]) if (out / RECORD).exists() else set()
    if not overwrite and (others := [path for path in paths if path.exists() and file_digest(path) not in ours]):
        raise UsageError(f"{others[0]} exists, and is not as castgan left it: give --overwrite to replace it")
    found = _predict(table, models, device, "detect")
    texts = {row: format_boxes(boxes, with_confidence=True).encode() for row, boxes in found.items()}
    with runs.locked(out):
        runs.write_json(out / RECORD, {"files": sorted(ours.union(map(bytes_digest, texts.values())))})
        for row, path in paths.items():
            if row in texts:
                runs.write_bytes(path, texts[row])
            else:
                path.unlink(missing_ok=True)  # or an earlier result would pass for this image's
    return {"done": len(found), "failed": len(table) - len(found)}


def cast_probabilities(table: pd.DataFrame, model: Path, device: str) -> pd.Series:
    """NaN for the rows that cannot be read."""
    found = _predict(table, [model], device, "classify")
    return pd.Series({row: values.item() for row, values in found.items()}, table.index, float)


def _predict(table: pd.DataFrame, models: list[Path], device: str, task: Task) -> dict[object, np.ndarray]:
    require_ultralytics()
    if not models:
        raise UsageError("give the detector as --model")
    (found,), faults = predict([models], table["image"].tolist(), device, task)
    for fault in faults.values():
        console.print(fault)
    return {row: found[number] for number, row in enumerate(table.index) if number not in faults}
