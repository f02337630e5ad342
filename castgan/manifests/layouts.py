"""Everything that `--data` accepts, as a manifest."""

import os
from pathlib import Path

import pandas as pd

from castgan.errors import UsageError
from castgan.imaging.folders import is_image, list_images
from castgan.manifests.labels import archived_names
from castgan.manifests.manifest import FLAGS, PARTS, complete, read_manifest, read_table
from castgan.progress import console

MANIFEST = "manifest.csv"


def read_layout(path: Path, paired: bool = False, with_absent: bool = False, any_folder: bool = False) -> pd.DataFrame:
    """`paired` says how to take pytorch-CycleGAN-and-pix2pix's folders, which do not say it themselves.

    `with_absent` keeps the rows of a partial GRAZPEDWRI-DX download whose images are not there.
    `any_folder` takes a folder as the images in it, whatever else it holds.
    """
    if not path.exists():
        raise UsageError(f"{path} does not exist")
    path = path.resolve()
    if any_folder and path.is_dir():
        table = _images(path)
    elif path.name == "dataset.csv" and "filestem" in read_table(path, required=()):
        path = path.parent
        table = _grazpedwri(path, with_absent)
    elif path.is_file():
        table = pd.DataFrame({"image": [str(path)]}) if is_image(path) else read_manifest(path)
    elif (path / MANIFEST).is_file():
        table = read_manifest(path / MANIFEST)
    elif (path / "dataset.csv").is_file():
        table = _grazpedwri(path, with_absent)
    elif (path / "trainA").is_dir():
        table = _two_domains(path, paired)
    elif paired and (path / "train").is_dir():
        table = _side_by_side(path)
    else:
        table = _images(path)
    if table.empty:
        raise UsageError(f"there are no images in {path}")
    table = complete(table)
    return table.assign(source=table["source"].replace("", (path.parent if path.is_file() else path).name))


def root_of(source: Path, table: pd.DataFrame) -> Path:
    """The folder that a command's outputs mirror."""
    return source.resolve() if source.is_dir() else common_folder(table)


def common_folder(table: pd.DataFrame) -> Path:
    return Path(os.path.commonpath([Path(image).parent for image in table["image"]]))


def _images(folder: Path, **columns: str) -> pd.DataFrame:
    names = list_images(folder).images if folder.is_dir() else []
    return pd.DataFrame({"image": [str(folder / name) for name in names]}, dtype=str).assign(**columns)


def _grazpedwri(folder: Path, with_absent: bool) -> pd.DataFrame:
    """`dataset.csv`, with its images in `images/` or `images_part1/` and so on."""
    table = read_table(folder / "dataset.csv", required=("filestem", "patient_id"))
    table = complete(table.rename(columns={"patient_id": "patient", "fracture_visible": "fracture"}))
    # Not images_suppressed/ or the like, whose files have the same names.
    parts = [*sorted(folder.glob("images_part[0-9]")), folder / "images"]
    found = [image for part in parts for image in _images(part)["image"]]
    images = {Path(image).stem: image for image in sorted(found, key=lambda image: -image.count(os.sep))}
    archive = folder / "folder_structure.zip"
    zipped = (
        [archive / name for name in archived_names(archive) if "yolov5/labels/" in name] if archive.exists() else []
    )
    labels = {path.stem: str(path) for path in [*zipped, *folder.glob("**/yolov5/labels/*.txt")]}
    present = table["filestem"].isin(set(images))
    if not (with_absent or present.all()):
        console.print(f"{folder} lacks {(~present).sum():,} of its {len(table):,} images, which are left out.")
    return table.assign(
        image=table["filestem"].map(images).fillna(str(folder / "images") + os.sep + table["filestem"] + ".png"),
        labels=table["filestem"].map(labels),
        fracture_class="3",
        **{flag: (table[flag].isin(["1", "1.0"])).map({True: "1", False: "0"}) for flag in FLAGS},
    )[present | with_absent]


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
