"""Labels and detections in YOLO, Pascal VOC and COCO files, in one form."""

import io
import json
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any
from xml.etree import ElementTree

import numpy as np
from globox import BoundingBox, ParsingError
from pycocotools.coco import COCO

from castgan.errors import UsageError
from castgan.manifests.labels import MOST_OVERHANG, read_boxes
from castgan.scoring.box_names import Name, by_name
from castgan.scoring.boxes import CLASS

ByClass = dict[str, np.ndarray]
"""One image's boxes, under the number or name of their class."""
InPixels = tuple[str, Sequence[float], float | None]
"""A class; left, top, right and bottom; and any confidence."""
YOLO, VOC, COCO_JSON = "YOLO", "Pascal VOC", "COCO"


@dataclass(frozen=True)
class BoxFiles:
    path: Path
    format: str
    readers: dict[Name, Callable[[], ByClass]]
    """For each image. Only those that are scored are read."""
    categories: dict[str, str] = field(default_factory=dict)
    """The name of each class number, where the format gives both."""
    coco: COCO | None = None


def open_boxes(path: Path, predicted: bool = False, truth: BoxFiles | None = None) -> BoxFiles:
    """`truth` names the images of a COCO results file, which only numbers them."""
    if not path.exists():
        raise UsageError(f"{path} does not exist")
    if not path.is_dir():
        return _coco(path, predicted, truth)
    files = [file for file in sorted(path.rglob("*")) if not _is_beside_labels(file.relative_to(path))]
    texts, xmls = ([file for file in files if file.suffix.lower() == suffix] for suffix in (".txt", ".xml"))
    if texts and xmls:
        raise UsageError(
            f"{path} holds both YOLO and Pascal VOC files, such as {texts[0]} and {xmls[0]}: keep one kind"
        )
    if not (texts or xmls):
        raise UsageError(f"{path} holds no .txt or .xml file. For COCO, give the .json file itself")
    read = read_yolo if texts else _read_voc
    readers = [
        (file.relative_to(path).with_suffix("").as_posix(), partial(read, file, predicted)) for file in texts or xmls
    ]
    return BoxFiles(path, YOLO if texts else VOC, by_name(readers, path))


def read_yolo(path: Path, predicted: bool = False) -> ByClass:
    boxes = read_boxes(path, predicted=predicted)
    return {f"{kind:.0f}": boxes[boxes[:, CLASS] == kind] for kind in np.unique(boxes[:, CLASS])}


def _is_beside_labels(path: Path) -> bool:
    """Hidden files and folders, and the list of class names that labelling programs write."""
    return any(part.startswith(".") for part in path.parts) or path.name.lower() == "classes.txt"


def _read_voc(path: Path, predicted: bool) -> ByClass:
    try:
        root = ElementTree.parse(path).getroot()
        size = [float(root.findtext(f"size/{side}") or 0) for side in ("width", "height")]
        boxes = []
        for node in root.iterfind("object"):
            box = BoundingBox.from_xml(node)
            confidence = node.findtext("score") or node.findtext("confidence")
            boxes.append((box.label.strip(), box.ltrb, float(confidence) if confidence else None))
    except (ElementTree.ParseError, ParsingError, ValueError, AssertionError) as error:  # globox asserts a box's order
        raise UsageError(f"cannot read {path} as Pascal VOC: {error}") from None
    if root.tag != "annotation":
        raise UsageError(f"cannot read {path} as Pascal VOC: it has no <annotation> at its root")
    return _as_shares(boxes, size, predicted, str(path))


def _coco(path: Path, predicted: bool, truth: BoxFiles | None) -> BoxFiles:
    try:
        coco = _indexed(path, json.loads(path.read_bytes()), truth)
        categories = {str(number): str(category["name"]).strip() for number, category in coco.cats.items()}
        names = _within_their_folder([image["file_name"] for image in coco.imgs.values()])
        readers = []
        for name, (number, image) in zip(names, coco.imgs.items(), strict=True):
            place, size = f"{path}, image {image['file_name']}", (float(image["width"]), float(image["height"]))
            boxes = [_coco_box(entry, categories, place) for entry in coco.imgToAnns[number]]
            readers.append((name, partial(_as_shares, boxes, size, predicted, place)))
    except KeyError as error:
        raise UsageError(f"cannot read {path} as COCO JSON: an entry lacks {error}") from None
    except (ValueError, TypeError, AttributeError) as error:
        raise UsageError(f"cannot read {path} as COCO JSON: {error}") from None
    return BoxFiles(path, COCO_JSON, by_name(readers, path), categories, coco)


def _indexed(path: Path, content: Any, truth: BoxFiles | None) -> COCO:
    if isinstance(content, list):
        if truth is None or truth.coco is None:
            raise UsageError(
                f"{path} holds COCO results, which only number their images: give their COCO file as --truth"
            )
        content = truth.coco.dataset | {"annotations": content}
    coco = COCO()
    coco.dataset = content | {
        "annotations": [{"id": 0} | entry for entry in content["annotations"]]
    }  # results have none
    with redirect_stdout(io.StringIO()):
        coco.createIndex()
    if len(coco.imgs) < len(content["images"]):
        raise UsageError(f"{path} gives two images the same id")
    if unknown := [number for number in coco.imgToAnns if number not in coco.imgs]:
        raise UsageError(f"{path} has a box on the image_id {unknown[0]!r}, which is not among the listed images")
    return coco


def _within_their_folder(file_names: list[str]) -> list[str]:
    """As a folder of label files would name them. A COCO file may hold another machine's whole paths."""
    paths = [PurePosixPath(name.replace("\\", "/")).parts for name in file_names]
    shared = len(os.path.commonprefix([parts[:-1] for parts in paths]))  # noqa: RUF071 (of parts, not letters)
    return ["/".join(parts[shared:]) for parts in paths]


def _coco_box(entry: dict[str, Any], categories: dict[str, str], place: str) -> InPixels:
    if entry.get("iscrowd") in (1, "1"):
        raise UsageError(
            f"{place}: a box has iscrowd = 1, and mAP here has no regions to ignore. Set it to 0, or drop it"
        )
    left, top, width, height = map(float, entry["bbox"])
    kind, confidence = str(entry["category_id"]), entry.get("score")
    corners = left, top, left + width, top + height
    return categories.get(kind, kind), corners, None if confidence is None else float(confidence)


def _as_shares(boxes: Iterable[InPixels], size: Sequence[float], predicted: bool, place: str) -> ByClass:
    found: dict[str, list[tuple[float, ...]]] = {}
    for kind, corners, confidence in boxes:
        if min(size) <= 0:
            raise UsageError(f"{place}: the image's width and height are missing")
        if not predicted:
            confidence = 1
        if confidence is None or not 0 <= confidence <= 1:
            raise UsageError(f"{place}: each prediction needs a score from 0 to 1")
        shares = np.divide(corners, [*size, *size])
        is_within = (abs(shares - 0.5) <= 0.5 + MOST_OVERHANG).all() and (shares[2:] >= shares[:2]).all()
        is_in_shares = 0 < max(corners) <= 1
        if is_in_shares or not is_within:
            raise UsageError(f"{place}: {list(corners)} are not a box's corners in {size[0]:g} x {size[1]:g} pixels")
        found.setdefault(kind, []).append((*shares, confidence, 0))
    # A repeated label is one object. A repeated prediction is a false alarm.
    return {kind: np.array(rows if predicted else list(dict.fromkeys(rows))) for kind, rows in found.items()}
