"""Apply each detector to the original and the suppressed test images."""

from typing import Any

import numpy as np
import pandas as pd

from castgan.detection.copies import ORIGINAL, Version
from castgan.inference.suppressor import Suppressor
from castgan.scoring.boxes import fuse
from castgan.studies.detectors.comparison import Comparison, compare
from castgan.studies.detectors.training_sets import (
    FULL,
    TrainingSets,
    open_store,
    real_percents,
    stages_for,
    unseen_test_rows,
)
from castgan.studies.preprocessing.settings import PreprocessingSettings
from castgan.studies.study import Results, Setup

RETRAINED = "Full + suppressed"


def stages(settings: PreprocessingSettings) -> dict[str, Any]:
    return stages_for([*real_percents(settings), RETRAINED])


def run(settings: PreprocessingSettings, setup: Setup) -> Results:
    """The last model also suppresses the training casts, for one more detector."""
    store, models = open_store(setup), _suppressors(setup)
    plan, teacher = TrainingSets(settings, setup.sources), list(models)[-1]
    casts = plan.table[plan.table["cast"] == "1"]
    versions = {
        name: Version(
            casts.index[casts["split"].isin(["test", "train"] if name == teacher else ["test"])],
            model.key,
            model.without_cast,
        )
        for name, model in models.items()
    }
    copied = store.copies(plan.table, settings.size, versions)
    seen = frozenset().union(*(model.seen for model in models.values()))
    test, left_out = unseen_test_rows(copied, seen, settings.network)

    sets, suppressed = plan.real(copied), copied.loc[plan.casts]
    sets[RETRAINED] = pd.concat([sets[FULL], suppressed.assign(file=suppressed[teacher])])
    conditions: dict[str, list[list[np.ndarray]]] = {}
    pairs, families = [], []
    for name, detectors in plan.train(store, sets).items():
        files = test[[ORIGINAL, *models]]
        found = store.boxes(
            [[detector] for detector in detectors], files.to_numpy().ravel(), plan.settings.fracture_class
        )
        plain = {
            f"{name}, {version}": [[boxes[file] for file in files[version]] for boxes in found] for version in files
        }
        fused = {
            f"{name}, {version} fused": [
                [fuse(boxes[first], boxes[second]) for first, second in files[[ORIGINAL, version]].values]
                for boxes in found
            ]
            for version in models
        }
        baseline = f"{FULL if name == RETRAINED else name}, {ORIGINAL}"
        pairs += [(baseline, condition) for condition in plain | fused if condition != baseline]
        conditions |= plain | fused
        families.append(list(plain))
    facts = {
        "models": {name: model.model.digest for name, model in models.items()},
        "retrained_with": teacher,
        "seen_patients_left_out": left_out,
    }
    examples = {f"{FULL}, {version}": version for version in (ORIGINAL, *models)}
    comparison = Comparison(test, conditions, pairs, families)
    return compare(plan.settings, sets, comparison, facts, examples)


def _suppressors(setup: Setup) -> dict[str, Suppressor]:
    """The user's models, by method where that tells them apart, and last the bundled one."""
    given = {name: Suppressor(path, device=setup.hardware.device) for name, path in setup.models.items()}
    methods = [{"cyclegan": "CycleGAN", "pix2pix": "Pix2Pix"}.get(each.model.method) for each in given.values()]
    names = [
        method if method and methods.count(method) == 1 else name for method, name in zip(methods, given, strict=True)
    ]
    return dict(zip(names, given.values(), strict=True)) | {"Bundled": Suppressor(device=setup.hardware.device)}
