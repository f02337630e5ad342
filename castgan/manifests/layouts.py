"""Everything that `--data` accepts, as a manifest."""

import os
from pathlib import Path

import pandas as pd

from castgan.errors import UsageError
from castgan.imaging.folders import is_image, list_images
from castgan.manifests.manifest import PARTS, complete, read_manifest
from castgan.manifests.patients import spelled_once
from castgan.manifests.public_sets import DATASET, is_public_set, read_public_set
from castgan.manifests.repeats import refuse_contradictions, without_repeats

MANIFEST = "manifest.csv"


def read_layout(path: Path, paired: bool = False, with_absent: bool = False, any_folder: bool = False) -> pd.DataFrame:
    """`paired` says how to take pytorch-CycleGAN-and-pix2pix's folders, which do not say it themselves.

    `with_absent` keeps the rows whose images are not there. Otherwise a partial download loses those rows, and a
    manifest that has one is refused.
    `any_folder` takes a folder as the images in it, whatever else it holds, for commands that report each image.
    """
    table = without_repeats(listed_rows(path, paired, with_absent, any_folder))
    if not (with_absent or any_folder) and (absent := absent_images(table)):
        raise UsageError(f"{len(absent):,} of the {len(table):,} rows of {path} match no file, such as {absent[0]}")
    return table


def listed_rows(path: Path, paired: bool, with_absent: bool, any_folder: bool = False) -> pd.DataFrame:
    """As `read_layout`, with a manifest's rows as they stand, repeated or without a file."""
    if not path.exists():
        raise UsageError(f"{path} does not exist")
    path = path.resolve()
    if any_folder and path.is_dir():
        table = _images(path)
    elif is_public_set(path):
        table = read_public_set(path.parent, with_absent)
    elif path.is_file():
        table = pd.DataFrame({"image": [str(path)]}) if is_image(path) else read_manifest(path)
    elif (path / MANIFEST).is_file():
        table = read_manifest(path / MANIFEST)
    elif (path / DATASET).is_file():
        table = read_public_set(path, with_absent)
    elif (path / "trainA").is_dir():
        table = _two_domains(path, paired)
    elif paired and (path / "train").is_dir():
        table = _side_by_side(path)
    else:
        table = _images(path)
    if table.empty:
        raise UsageError(f"there are no images in {path}")
    table = complete(table)
    table["patient"] = spelled_once(table["patient"])
    refuse_contradictions(table, str(path))
    return table.assign(source=table["source"].replace("", (path.parent if path.is_file() else path).name))


def absent_images(table: pd.DataFrame) -> list[str]:
    return [image for image in table["image"] if not os.path.isfile(image)]  # noqa: PTH113 (several times faster)


def root_of(source: Path, table: pd.DataFrame) -> Path:
    """The folder that a command's outputs mirror."""
    return source.resolve() if source.is_dir() else common_folder(table)


def common_folder(table: pd.DataFrame) -> Path:
    return Path(os.path.commonpath([Path(image).parent for image in table["image"]]))


def _images(folder: Path, **columns: str) -> pd.DataFrame:
    names = list_images(folder).images if folder.is_dir() else []
    return pd.DataFrame({"image": [str(folder / name) for name in names]}, dtype=str).assign(**columns)


def _two_domains(folder: Path, paired: bool) -> pd.DataFrame:
    """`trainA`, `trainB`, `testA` and so on, where A is the cast side. A pair shares its name."""
    tables = []
    for part in PARTS:
        cast_folder, clean_folder = folder / f"{part}A", folder / f"{part}B"
        casts = _images(cast_folder, cast="1", split=part)
        if paired:
            targets = [str(clean_folder / Path(image).relative_to(cast_folder)) for image in casts["image"]]
            tables.append(casts.assign(target=targets))
        else:
            tables += [casts, _images(clean_folder, cast="0", split=part)]
    return pd.concat(tables, ignore_index=True)


def _side_by_side(folder: Path) -> pd.DataFrame:
    """`train`, `val` and `test`, where each file has the cast on its left half and the target on its right."""
    table = pd.concat([_images(folder / part, cast="1", split=part) for part in PARTS], ignore_index=True)
    return table.assign(target=table["image"], side_by_side="1")
