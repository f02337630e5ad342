"""The detectors to test, and their test images: the user's own detectors, or the paper's four and one more."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from castgan.detection import predicting
from castgan.detection.copies import Version
from castgan.detection.labelled import with_boxes
from castgan.detection.stored import yolo_file
from castgan.errors import UsageError
from castgan.imaging.radiograph import Radiograph
from castgan.inference.sorting import gate_probabilities, sort_by_cast
from castgan.inference.suppressor import Suppressor
from castgan.keys import file_digest
from castgan.manifests.splits import patients_parts
from castgan.studies.cohort import unseen
from castgan.studies.detectors.comparison import require_fractures
from castgan.studies.detectors.training_sets import FULL, TrainingSets, sizes_of
from castgan.studies.preprocessing.settings import PreprocessingSettings
from castgan.studies.store import Store
from castgan.studies.study import Setup

RETRAINED = "Full + suppressed"
LARGEST_SIDE_PX = 1536  # above any published detector's input


@dataclass(frozen=True)
class Detector:
    weights: list[Path]
    """One for each training seed."""
    fracture_class: int


@dataclass(frozen=True)
class Prepared:
    detectors: dict[str, Detector]
    test: pd.DataFrame
    """With a column of files for the original images, and one for each suppressor."""
    facts: dict[str, Any]


def trained(settings: PreprocessingSettings, setup: Setup, store: Store, models: dict[str, Suppressor]) -> Prepared:
    """The last model also suppresses the training casts, for one more detector."""
    plan, teacher = TrainingSets(settings, setup.sources), list(models)[-1]
    test_casts = plan.table.index[(plan.table["cast"] == "1") & (plan.table["split"] == "test")]
    versions = {
        name: Version(
            test_casts.append(plan.casts(100)) if name == teacher else test_casts, model.key, model.without_cast
        )
        for name, model in models.items()
    }
    copied = store.copies(plan.table, settings.size, versions)
    test, left_out = plan.test_rows(copied, _seen_by(models))

    sets, suppressed = plan.real(copied), copied.loc[plan.casts(100)]
    sets[RETRAINED] = pd.concat([sets[FULL], suppressed.assign(file=suppressed[teacher])])
    detectors = {name: Detector(each, plan.settings.fracture_class) for name, each in plan.train(store, sets).items()}
    facts: dict[str, Any] = {"retrained_with": teacher, "training_sets": sizes_of(sets), "detectors": store.detectors}
    facts |= {"settings": plan.settings.model_dump(mode="json"), "seen_patients_left_out": left_out}
    return Prepared(detectors, test, facts)


def given(settings: PreprocessingSettings, setup: Setup, store: Store, models: dict[str, Suppressor]) -> Prepared:
    """Rows without a part count as test. The gate decides on the cast-free images, as in a folder's run."""
    paths = {name: yolo_file(path) for name, path in setup.paths.given_detectors().items()}
    described = {name: predicting.describe(path) for name, path in paths.items()}
    detectors = {
        name: Detector([paths[name]], _fracture_class(name, each.classes, settings.detector_class))
        for name, each in described.items()
    }
    everything = setup.sources.read()
    test = everything[patients_parts(everything).isin(["test", ""])]
    test, left_out = unseen(test, _seen_by(models).union(*(each.seen for each in described.values())), everything)
    test, _ = with_boxes(test.drop(columns="fingerprints"), settings.replace(all_classes=False))
    require_fractures(test)
    if len(unknown := test[test["cast"] == ""]):
        gate = next(iter(models.values())).gate
        test.loc[unknown.index, "cast"] = sort_by_cast(unknown, gate_probabilities(unknown, gate))["cast"]

    facts = {
        "given_detectors": {
            name: {"digest": file_digest(paths[name]), "epochs": each.epochs, "records_its_images": bool(each.seen)}
            for name, each in described.items()
        },
        "sorted_by_gate": len(unknown),
        "seen_patients_left_out": left_out,
    }
    return Prepared(detectors, _with_suppressed(test, store, models), facts)


def _with_suppressed(test: pd.DataFrame, store: Store, models: dict[str, Suppressor]) -> pd.DataFrame:
    is_cast, versions = test["cast"] == "1", {}
    for name, model in models.items():

        def if_gate_agrees(image: Radiograph, model: Suppressor = model) -> np.ndarray:
            return model.treat(image).applied_to(image).grey()

        versions[name] = Version(test.index[is_cast], model.key, model.without_cast)
        versions[f"{name}, gated"] = Version(test.index[~is_cast], f"{model.key} gated", if_gate_agrees)
    copied = store.copies(test, LARGEST_SIDE_PX, versions)
    return copied.assign(**{name: copied[name].where(is_cast, copied[f"{name}, gated"]) for name in models})


def _fracture_class(name: str, classes: list[str], asked: int | None) -> int:
    named = [number for number, each in enumerate(classes) if each.lower() in ("fracture", "fractured")]
    if asked is None and (len(classes) == 1 or len(named) == 1):
        return named[0] if named else 0
    if asked is None or asked >= len(classes):
        choices = ", ".join(f"{number} ({each})" for number, each in enumerate(classes))
        raise UsageError(f"give the fracture's class in {name} as --detector-class. It has {choices}")
    return asked


def _seen_by(models: dict[str, Suppressor]) -> frozenset[int]:
    return frozenset().union(*(model.seen for model in models.values()))
