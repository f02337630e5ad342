"""Apply YOLO networks to the user's images, through temporary 8-bit copies."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from castgan import runs
from castgan.detection import yolo
from castgan.detection.copies import ORIGINAL, Version, make_copies, squared
from castgan.detection.process import require_ultralytics
from castgan.errors import UsageError
from castgan.imaging.folders import without_image_suffix
from castgan.keys import bytes_digest, file_digest
from castgan.manifests.labels import format_boxes
from castgan.manifests.layouts import read_layout, root_of
from castgan.progress import console

LARGEST_SIDE_PX = 1536  # above any published detector's input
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


def _predict(table: pd.DataFrame, models: list[Path], device: str, task: yolo.Task) -> dict[object, np.ndarray]:
    require_ultralytics()
    if not (models := [yolo.yolo_file(model) for model in models]):
        raise UsageError("give the detector as --model")
    versions = {ORIGINAL: Version(table.index, "square", squared)} if task == "classify" else {}
    with TemporaryDirectory() as scratch:
        copies = make_copies(table, Path(scratch), LARGEST_SIDE_PX, versions)
        for fault in filter(None, copies["fault"]):
            console.print(fault)
        files = copies[ORIGINAL][copies["fault"] == ""]
        return dict(zip(files.index, yolo.predict([models], files, device, task)[0], strict=True))
