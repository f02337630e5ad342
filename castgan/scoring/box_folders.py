"""Pair each image's true fractures with each detector's, and account for what was paired."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from castgan.errors import UsageError
from castgan.manifests.labels import fracture_classes
from castgan.manifests.layouts import common_folder
from castgan.manifests.manifest import complete
from castgan.scoring.box_classes import classes_in, listed, predicted_classes, true_classes
from castgan.scoring.box_files import YOLO, BoxFiles, ByClass, open_boxes, read_yolo
from castgan.scoring.box_names import Name, longest_endings, name_of, refuse_near_misses, shown
from castgan.scoring.boxes import NO_BOXES
from castgan.scoring.detection import Detections

NamesIn = Callable[[BoxFiles], list[Name | None]]
"""From a folder or file to its name, if it has one, for each scored image."""


@dataclass(frozen=True)
class Tally:
    path: str
    format: str
    images_with_entry: int
    images_without_entry: int
    unused_entries: int
    classes: list[str]
    boxes: int
    boxes_of_other_classes: int

    def __str__(self) -> str:
        return (
            f"{self.path} ({self.format}): {self.boxes} boxes of class {listed(self.classes)} scored, "
            f"{self.boxes_of_other_classes} of other classes not. {self.images_with_entry} images matched, "
            f"{self.images_without_entry} unmatched and taken to have no box, {self.unused_entries} entries unused"
        )


@dataclass(frozen=True)
class Fractures:
    boxes: list[np.ndarray]
    """For each image."""
    tally: Tally


@dataclass(frozen=True)
class Matched:
    images: pd.DataFrame
    """A manifest's row for each scored image. One whose patient is unknown is its own."""
    truth: Fractures
    predictions: dict[str, Fractures]

    def detections(self, false_alarms: float) -> Detections:
        found = {name: [each.boxes] for name, each in self.predictions.items()}
        return Detections(self.truth.boxes, found, self.images["patient"], self.images["cast"], false_alarms)

    def account(self) -> list[str]:
        sizes = f"{len(self.images)} images of {self.images['patient'].nunique()} patients"
        return [sizes, *(str(each.tally) for each in (self.truth, *self.predictions.values()))]


@dataclass(frozen=True)
class _Entries:
    """What one folder or file holds for the scored images."""

    path: str
    format: str
    boxes: list[ByClass]
    has_entry: np.ndarray
    unused: int

    def of(self, classes: Sequence[str]) -> Fractures:
        chosen = [boxes.get(kind, NO_BOXES) for boxes, kind in zip(self.boxes, classes, strict=True)]
        scored, every = sum(map(len, chosen)), sum(len(each) for boxes in self.boxes for each in boxes.values())
        matched = int(self.has_entry.sum())
        images = matched, len(chosen) - matched, self.unused
        return Fractures(chosen, Tally(self.path, self.format, *images, sorted(set(classes)), scored, every - scored))


def match_folders(
    truth: Path | None,
    predictions: dict[Path, str | None],
    box_class: str | None,
    manifest: pd.DataFrame | None,
    part: str | None = None,
) -> Matched:
    """`predictions` has any class that was given for each. Without `truth`, the manifest's own labels are used."""
    labels = open_boxes(truth) if truth else None
    detectors = [open_boxes(path, predicted=True, truth=labels) for path in predictions]
    if manifest is not None:
        images, names_in = _listed_images(manifest, part)
    elif labels is not None:
        images, names_in = _named_images(labels, detectors)
    else:
        raise UsageError("give the labels as --truth, or a manifest that names them as --data")

    truths = _entries(labels, names_in(labels)) if labels else _own_labels(images)
    _refuse_unlabelled(images, truths)
    wanted = true_classes(truths.boxes, _stated_classes(images, box_class, labels), truths.path)
    # --class may ask for something other than fractures, which a fractured image need not show.
    is_boxed = [bool(boxes) if box_class else kind in boxes for boxes, kind in zip(truths.boxes, wanted, strict=True)]
    if len(unboxed := images["image"][(images["fracture"] == "1") & ~np.array(is_boxed)]):
        raise UsageError(f"{unboxed.iloc[0]} has fracture = 1, and no fracture box in {truths.path}")

    found, labelled = {}, classes_in(truths.boxes)
    for files, given in zip(detectors, predictions.values(), strict=True):
        entries = _entries(files, names_in(files))
        if given is None:
            classes = predicted_classes(entries.boxes, wanted, labelled, bool(box_class), entries.path)
        else:
            classes = [_present_class(files.categories.get(given, given), entries)] * len(images)
        found[entries.path] = entries.of(classes)
    patients = images["patient"].mask(images["patient"] == "", images["image"])
    return Matched(images.assign(patient=patients), truths.of(wanted), found)


def _listed_images(manifest: pd.DataFrame, part: str | None) -> tuple[pd.DataFrame, NamesIn]:
    """All rows claim their files, so that a scored image cannot take that of its namesake in another part."""
    is_scored = manifest["split"] == part if part else pd.Series(True, manifest.index)
    images = manifest[is_scored].reset_index(drop=True)
    if images.empty:
        raise UsageError("the data has no image to score" + (f" in its {part} part" if part else ""))
    depth = len(common_folder(manifest).parts)

    def names_in(files: BoxFiles) -> list[Name | None]:
        claimed = longest_endings(manifest["image"], files.readers, files.path)
        names = list(compress(claimed, is_scored))
        if not any(names):
            raise UsageError(f"{files.path} and the manifest's images have no file name in common")
        lacking = [name_of(image)[depth:] for image, name in zip(images["image"], names, strict=True) if not name]
        refuse_near_misses(lacking, sorted(files.readers.keys() - claimed), files.path)
        return names

    return images, names_in


def _named_images(labels: BoxFiles, detectors: list[BoxFiles]) -> tuple[pd.DataFrame, NamesIn]:
    """The images that any of the files name."""
    for files in detectors:
        if labels.readers.keys().isdisjoint(files.readers):
            raise UsageError(f"{files.path} and {labels.path} have no file name in common")
        lacking, spare = labels.readers.keys() - files.readers, files.readers.keys() - labels.readers
        refuse_near_misses(sorted(lacking), sorted(spare), files.path)
    names = sorted({name for files in (labels, *detectors) for name in files.readers})
    images = complete(pd.DataFrame({"image": list(map(shown, names))}))
    return images, lambda files: [name if name in files.readers else None for name in names]


def _entries(files: BoxFiles, names: list[Name | None]) -> _Entries:
    has_entry = np.array([name is not None for name in names])
    boxes = [files.readers[name]() if name else {} for name in names]
    return _Entries(str(files.path), files.format, boxes, has_entry, len(files.readers) - int(has_entry.sum()))


def _own_labels(images: pd.DataFrame) -> _Entries:
    has_entry = (images["labels"] != "").to_numpy()
    if not has_entry.any():
        raise UsageError("the manifest names no label file: give the labels as --truth")
    boxes = [read_yolo(Path(labels)) if labels else {} for labels in images["labels"]]
    return _Entries("the manifest's labels", YOLO, boxes, has_entry, unused=0)


def _refuse_unlabelled(images: pd.DataFrame, truths: _Entries) -> None:
    """Only in YOLO does a missing file mean a healthy image, and only where the manifest does not say otherwise."""
    expects_entry = (images["fracture"] == "1") | (images["labels"] != "") | (truths.format != YOLO)
    unlabelled = images[~truths.has_entry & expects_entry & (images["fracture"] != "0")]
    if len(unlabelled):
        first = unlabelled.iloc[0]
        cause = "which has fracture = 1" if first["fracture"] else "and no manifest gives it fracture = 0"
        raise UsageError(f"there is no label in {truths.path} for {first['image']}, {cause}")


def _stated_classes(images: pd.DataFrame, box_class: str | None, labels: BoxFiles | None) -> list[str]:
    """For each image, what --class or its row says; otherwise empty. A row's number is that of its YOLO file."""
    if box_class:
        return [labels.categories.get(box_class, box_class) if labels else box_class] * len(images)
    if labels and labels.format != YOLO:
        return [""] * len(images)
    return ["" if number < 0 else str(number) for number in fracture_classes(images, default=-1)]


def _present_class(kind: str, entries: _Entries) -> str:
    classes = classes_in(entries.boxes)
    if classes and kind not in classes:
        raise UsageError(f"{entries.path} has no box of class {kind}. It has {listed(classes)}: check --pred-class")
    return kind
