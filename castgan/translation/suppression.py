"""Remove the casts from a file or a folder."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from castgan.errors import UsageError
from castgan.imaging.folders import is_image, list_images
from castgan.translation.journal import JOURNAL
from castgan.translation.mirror import Job, Outcome, Summary, mirror_file, mirror_folder
from castgan.translation.suppressor import CAST_THRESHOLD, Suppressor


def suppress_files(
    suppressor: Suppressor, source: Path, out: Path, manifest: pd.DataFrame | None = None, overwrite: bool = False
) -> Summary:
    """A manifest's `cast` column chooses the images to change. For those it leaves open, the gate does."""
    flags = (
        {} if manifest is None else {Path(image).resolve(): flag for image, flag in manifest[["image", "cast"]].values}
    )
    model, gate = suppressor.model, suppressor.gate
    recipe = f"{model.digest} {model.size} {model.dtype} {suppressor.strength} {gate and gate.digest}"

    def job(path: Path, name: str) -> Job:
        flag = flags.get(path.resolve(), "")
        return Job(path, name, partial(_treat, suppressor, flag), f"{recipe} {flag}")

    if not source.exists():
        raise UsageError(f"{source} does not exist")
    if source.is_file() and is_image(out) and not out.is_dir():
        return mirror_file(job(source, out.name), out.parent, overwrite)
    if out.is_file():
        raise UsageError(f"{out} is a file, and OUT must be a folder here")
    if source.is_file():
        if not is_image(source):
            raise UsageError(f"{source} is not named as a PNG, TIFF or JPEG file")
        return mirror_folder([job(source, source.name)], out, overwrite)

    holds_inputs = out.is_dir() and not (out / JOURNAL).exists() and list_images(out).images
    if out.resolve() == source.resolve() or (holds_inputs and out.resolve().is_relative_to(source.resolve())):
        raise UsageError(f"{out} holds input images, which could be overwritten: choose another OUT")
    listing = list_images(source, without=out)
    if not listing.images:
        raise UsageError(f"there are no PNG, TIFF or JPEG images in {source}")
    if manifest is not None and not any(flags.get((source / name).resolve()) for name in listing.images):
        raise UsageError(f"the manifest gives a cast value for none of the images in {source}")
    summary = mirror_folder([job(source / name, name.as_posix()) for name in listing.images], out, overwrite)
    return replace(summary, other_files=listing.other_files)


def _treat(suppressor: Suppressor, flag: str, grey: np.ndarray) -> Outcome:
    probability = None
    if flag:
        has_cast, reason = flag == "1", f"the manifest has cast = {flag}"
    elif suppressor.gate:
        probability = suppressor.gate.probability(grey)
        has_cast = probability >= CAST_THRESHOLD
        reason, probability = f"the gate found {'a' if has_cast else 'no'} cast", round(probability, 4)
    else:
        has_cast, reason = True, "all images were asked for"
    if not has_cast or not suppressor.strength:
        return Outcome("copied", "the strength is 0" if has_cast else reason, None, probability)
    return Outcome("suppressed", reason, suppressor.change(grey), probability, suppressor.model.digest)
