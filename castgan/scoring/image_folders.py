"""Score results against their targets, beside the baselines."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from castgan.errors import ImageError, UsageError
from castgan.imaging.files import read_image
from castgan.imaging.folders import list_images, without_image_suffix
from castgan.imaging.geometry import Placement
from castgan.imaging.pairs import on_one_scale
from castgan.pipeline import each_image
from castgan.scoring.images import baselines, fidelity
from castgan.scoring.perceptual import Lpips
from castgan.scoring.statistics import quartiles

Scores = dict[str, float]


def score(image: np.ndarray, target: np.ndarray, lpips: Lpips | None, padded_side: int | None = None) -> Scores:
    scores = fidelity(image, target) | ({"lpips": lpips(image, target)} if lpips else {})
    if padded_side:
        place = Placement(target.shape, padded_side).place
        scores |= {f"padded_{metric}": value for metric, value in fidelity(place(image), place(target)).items()}
    return scores


def summarise(scores: dict[str, list[Scores]]) -> dict[str, dict[str, dict[str, float]]]:
    """Each method's quartiles of each metric."""
    return {
        method: {str(metric): quartiles(values) for metric, values in pd.DataFrame(rows).items()}
        for method, rows in scores.items()
    }


def score_folders(
    truth: Path, predictions: list[Path], inputs: Path | None, lpips: Lpips | None
) -> tuple[dict[str, list[Scores]], int]:
    """Each method's scores on the same images, and the number of targets that could not be scored."""
    targets, folders = _by_name(truth), {folder: _by_name(folder) for folder in [*predictions, *filter(None, [inputs])]}
    for folder, files in folders.items():
        if files.keys().isdisjoint(targets):
            raise UsageError(f"{folder} and {truth} have no image name in common")

    def read(name: Path) -> tuple[np.ndarray, dict[str, np.ndarray], dict[str, Scores]]:
        target, images = _read_all(name, targets[name], folders)
        methods = {str(folder): images[folder] for folder in predictions}
        methods |= baselines(images[inputs], target) if inputs else {}
        return target, methods, {method: fidelity(image, target) for method, image in methods.items()}

    def add_lpips(measured: tuple[np.ndarray, dict[str, np.ndarray], dict[str, Scores]]) -> dict[str, Scores]:
        target, methods, found = measured
        return {name: found[name] | {"lpips": lpips(methods[name], target)} for name in found} if lpips else found

    scores, failures = defaultdict(list), 0
    for _, found in each_image(targets, read, add_lpips, dict[str, Scores]):
        if isinstance(found, ImageError):
            failures += 1
            continue
        for method, values in found.items():
            scores[method].append(values)
    return dict(scores), failures


def _read_all(
    name: Path, target_file: Path, folders: dict[Path, dict[Path, Path]]
) -> tuple[np.ndarray, dict[Path, np.ndarray]]:
    target, images = read_image(target_file), {}
    for folder, files in folders.items():
        if name not in files:
            raise ImageError(f"{target_file}: {folder} has no image of this name")
        image = read_image(files[name])
        if image.shape != target.shape:
            raise ImageError(f"{files[name]}: its size is {image.shape}, and its target's is {target.shape}")
        target, image = on_one_scale(target, image, first_decides=True)
        images[folder] = image.grey()
    return target.grey(), images


def _by_name(folder: Path) -> dict[Path, Path]:
    """Without the extension, so that a PNG result finds its JPEG target."""
    files: dict[Path, Path] = {}
    for path in list_images(folder).images:
        if files.setdefault(without_image_suffix(path), folder / path) != folder / path:
            raise UsageError(f"{folder} has two images named {without_image_suffix(path)}")
    return files
