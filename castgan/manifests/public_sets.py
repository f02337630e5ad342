"""GRAZPEDWRI-DX and FracAtlas, as they are downloaded. Each has a `dataset.csv` of its own kind."""

import os
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from castgan.errors import ImageError
from castgan.imaging.files import read_image
from castgan.imaging.folders import list_images
from castgan.manifests.labels import archived_names
from castgan.manifests.manifest import as_flags, read_table
from castgan.progress import console

DATASET = "dataset.csv"
GRAZPEDWRI_FLAGS = ("cast", "fracture_visible", "metal", "osteopenia", "diagnosis_uncertain", "initial_exam")
FRACATLAS_PARTS = ("hand", "leg", "hip", "shoulder")
FRACATLAS_PROJECTIONS = {"frontal": "1", "lateral": "2", "oblique": "3"}  # as GRAZPEDWRI-DX numbers them
JPEG_END = b"\xff\xd9"


def is_public_set(path: Path) -> bool:
    if path.name != DATASET:
        return False
    columns = read_table(path, required=()).columns
    return "filestem" in columns or ("image_id" in columns and "image" not in columns)


def read_public_set(folder: Path, with_absent: bool) -> pd.DataFrame:
    """`with_absent` keeps the rows whose images are not there, or cannot be read."""
    is_fracatlas = "image_id" in read_table(folder / DATASET, required=())
    table = _fracatlas(folder) if is_fracatlas else _grazpedwri(folder)
    if with_absent:
        return table
    present = table["image"].map(os.path.isfile).astype(bool)
    if not present.all():
        console.print(f"{folder} lacks {(~present).sum():,} of its {len(table):,} images, which are left out.")
    return _without_truncated(table[present], folder) if is_fracatlas else table[present]


def _grazpedwri(folder: Path) -> pd.DataFrame:
    """Its images are in `images/`, or in `images_part1/` and so on."""
    table = read_table(folder / DATASET, required=("filestem", "patient_id"))
    # This set marks only its positives.
    table = table.assign(**_flags(folder, table, GRAZPEDWRI_FLAGS).replace("", "0"))
    # Not images_suppressed/ or the like, whose files have the same names.
    images = _by_stem([*sorted(folder.glob("images_part[0-9]")), folder / "images"])
    archive = folder / "folder_structure.zip"
    archived = archived_names(archive) if archive.exists() else []
    zipped = [archive / name for name in archived if "yolov5/labels/" in name]
    labels = {path.stem: str(path) for path in [*zipped, *folder.glob("**/yolov5/labels/*.txt")]}
    return table.rename(columns={"patient_id": "patient", "fracture_visible": "fracture"}).assign(
        image=[images.get(stem) or str(folder / "images" / f"{stem}.png") for stem in table["filestem"]],
        labels=table["filestem"].map(labels),
        fracture_class="3",
    )


def _fracatlas(folder: Path) -> pd.DataFrame:
    """It says nothing of casts or patients. Columns for them that a user has added are kept."""
    table = read_table(folder / DATASET, required=("image_id", "fractured"))
    flags = _flags(folder, table, ("fractured", "hardware", "mixed", *FRACATLAS_PARTS, *FRACATLAS_PROJECTIONS))
    marked = [{name for name, flag in row.items() if flag == "1"} for row in flags.to_dict("records")]
    stems = [Path(name).stem for name in table["image_id"]]
    images = _by_stem([folder / "images"])
    labels = {path.stem: str(path) for path in (folder / "Annotations" / "YOLO").glob("*.txt")}
    return table.assign(
        image=[images.get(stem) or str(folder / "images" / f"{stem}.jpg") for stem in stems],
        labels=[labels.get(stem, "") for stem in stems],
        fracture_class="0",
        fracture=flags["fractured"],
        metal=flags.get("hardware", ""),
        body_part=list(map(_body_part, marked)),
        projection=[";".join(code for name, code in FRACATLAS_PROJECTIONS.items() if name in row) for row in marked],
    )


def _body_part(marked: set[str]) -> str:
    parts = marked.intersection(FRACATLAS_PARTS)
    if "mixed" in marked or len(parts) > 1:
        return "mixed"
    return min(parts, default="")


def _flags(folder: Path, table: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    return pd.DataFrame({name: as_flags(folder / DATASET, table[name]) for name in names if name in table}, table.index)


def _by_stem(folders: list[Path]) -> dict[str, str]:
    """Of files with one name, the one that lies highest."""
    found = [folder / name for folder in folders if folder.is_dir() for name in list_images(folder).images]
    return {path.stem: str(path) for path in sorted(found, key=lambda path: -len(path.parts))}


def _without_truncated(table: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """FracAtlas was published with files that end early, and one of them would stop every training."""
    truncated = table["image"].map(_is_truncated).astype(bool)
    if truncated.any():
        console.print(f"{truncated.sum():,} images in {folder} end early, and are left out. `data check` lists them.")
    return table[~truncated]


def _is_truncated(image: str) -> bool:
    with Path(image).open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - len(JPEG_END)))
        if file.read() == JPEG_END:  # which spares decoding nearly all of them
            return False
    try:
        read_image(Path(image))
    except ImageError:
        return True
    return False
