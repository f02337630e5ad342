"""Which class is the fracture. Labels and detectors each number or name their classes in their own way."""

from collections.abc import Iterable, Sequence

from castgan.errors import UsageError
from castgan.scoring.box_files import ByClass

FRACTURE_NAMES = ("fracture", "fractures", "fractured")
FIRST = "0"


def classes_in(images: Iterable[ByClass]) -> set[str]:
    return {kind for boxes in images for kind in boxes}


def listed(classes: Iterable[str]) -> str:
    return ", ".join(sorted(classes)) or "none"


def true_classes(truths: Sequence[ByClass], stated: Sequence[str], place: str) -> list[str]:
    """For each image, the class that is `stated` or, where that is empty, the only one that it can be."""
    unstated = classes_in(boxes for boxes, kind in zip(truths, stated, strict=True) if not kind)
    evident = _evident(unstated)
    if unstated and evident is None:
        raise UsageError(f"which class is the fracture in {place}? It has {listed(unstated)}: give --class")
    wanted = [kind or evident or FIRST for kind in stated]
    if not any(kind in boxes for boxes, kind in zip(truths, wanted, strict=True)):
        raise UsageError(
            f"{place} has no box of class {listed(set(wanted))} for these images. "
            f"It has {listed(classes_in(truths))}: check --class"
        )
    return wanted


def predicted_classes(
    found: Sequence[ByClass], wanted: Sequence[str], labelled: set[str], same_numbers: bool, place: str
) -> list[str]:
    """For each image, the class of `found` that answers the labels' class `wanted`, out of all that are `labelled`.

    `same_numbers` says that the user has given one class for both.
    """
    classes, fractures = classes_in(found), set(wanted)
    if all(boxes.keys() <= {kind} for boxes, kind in zip(found, wanted, strict=True)):
        return list(wanted)
    if len(fractures) == 1 and fractures <= classes and _numbered_alike(classes, labelled, same_numbers):
        return list(wanted)
    if len(classes) == 1 and classes <= fractures:
        return [*classes] * len(found)
    # A detector of one class calls it 0. But where the labels have a 0 of their own, it may mean that one.
    evident = _evident(classes)
    if evident is None or evident in labelled - fractures or _is_mixed(classes):
        raise UsageError(
            f"which class is the fracture in {place}? It has {listed(classes)}, "
            f"and the labels' fracture is {listed(fractures)}: give --pred-class"
        )
    return [evident] * len(found)


def _evident(classes: set[str]) -> str | None:
    """The class that is named a fracture, or else a sole class that is named or is the first."""
    named = [kind for kind in classes if kind.lower() in FRACTURE_NAMES]
    if len(named) == 1:
        return named[0]
    if len(classes) == 1 and (FIRST in classes or not min(classes).isdigit()):
        return min(classes)
    return None


def _is_mixed(classes: set[str]) -> bool:
    """Numbers beside names are COCO categories that the labels lack: the detector may count from 0, not 1."""
    return len({kind.isdigit() for kind in classes}) > 1


def _numbered_alike(classes: set[str], labelled: set[str], same_numbers: bool) -> bool:
    if _is_mixed(classes):
        return False
    # Labels of a single class say nothing of how a detector of several numbers them.
    return same_numbers or len(labelled) > 1 or not min(classes).isdigit()
