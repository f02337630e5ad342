"""Read folders of YOLO text files, ready for scoring."""

from pathlib import Path

import numpy as np
import pandas as pd

from castgan.errors import UsageError
from castgan.imaging.folders import without_image_suffix
from castgan.manifests.labels import read_boxes
from castgan.scoring.boxes import CLASS, NO_BOXES, Matches


def match_folders(
    truth: Path, predictions: list[Path], box_class: int | None, manifest: pd.DataFrame | None
) -> tuple[dict[str, list[Matches]], pd.Series]:
    """Each folder's matches, and each image's patient. A missing file means no boxes. The class is 0 unless given."""
    files = {folder: _text_files(folder) for folder in (truth, *predictions)}
    if manifest is None:
        names = sorted({name for found in files.values() for name in found})
        patients, paths = pd.Series(names), {folder: list(map(found.get, names)) for folder, found in files.items()}
    else:
        patients = manifest["patient"].mask(manifest["patient"] == "", manifest["image"])
        paths = {folder: _files_of(manifest["image"], found) for folder, found in files.items()}
    for folder in predictions:
        if files[folder].keys().isdisjoint(files[truth]) and (manifest is None or not any(paths[folder])):
            raise UsageError(f"{folder} and {truth} have no file name in common")

    def boxes_in(folder: Path, predicted: bool) -> list[np.ndarray]:
        every = [read_boxes(path, predicted=predicted) if path else NO_BOXES for path in paths[folder]]
        chosen = [boxes[boxes[:, CLASS] == (box_class or 0)] for boxes in every]
        if not any(map(len, chosen)) and (not predicted or (box_class is None and any(map(len, every)))):
            raise UsageError(f"{folder} has no box of class {box_class or 0} for these images: check --class")
        return chosen

    truths = boxes_in(truth, predicted=False)
    return {str(folder): [Matches(truths, boxes_in(folder, predicted=True))] for folder in predictions}, patients


def _text_files(folder: Path) -> dict[str, Path]:
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder")
    paths = (path for path in folder.rglob("*.[tT][xX][tT]") if not path.name.startswith(("._", "classes.")))
    return {path.relative_to(folder).with_suffix("").as_posix(): path for path in paths}


def _files_of(images: pd.Series, files: dict[str, Path]) -> list[Path | None]:
    """An image's file is named by the longest ending of its path that the folder knows."""
    found = []
    for image in images:
        parts = without_image_suffix(Path(image)).parts
        endings = ("/".join(parts[start:]) for start in range(len(parts)))
        found.append(next((files[ending] for ending in endings if ending in files), None))
    used = pd.Series(found).dropna()
    if len(twice := used[used.duplicated()]):
        raise UsageError(f"two of the manifest's images would share {twice.iloc[0]}")
    return found
