"""The paper's third experiment: does suppression help a detector? Two more conditions try to remove its cost."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from castgan.data.sources import Sources
from castgan.detection.exports import ORIGINAL, Version
from castgan.metrics.boxes import fuse
from castgan.studies.comparison import Comparison, report_detectors
from castgan.studies.training_sets import FULL, TrainingSets, TrainingSetSettings, unseen_test_rows
from castgan.studies.workbench import Workbench
from castgan.translation.suppressor import Suppressor

RETRAINED = "Full + suppressed"


def study_preprocessing(
    settings: TrainingSetSettings, sources: Sources, bench: Workbench, models: dict[str, Suppressor], out: Path
) -> dict[str, Any]:
    """The last of `models` also suppresses the training casts, for one more detector."""
    plan, teacher = TrainingSets(settings, sources), list(models)[-1]
    casts = plan.table[plan.table["cast"] == "1"]
    versions = {
        name: Version(
            casts.index[casts["split"].isin(["test", "train"] if name == teacher else ["test"])],
            model.recipe,
            model.without_cast,
        )
        for name, model in models.items()
    }
    exported = bench.export(plan.table, settings.size, versions)
    seen = frozenset().union(*(model.seen for model in models.values()))
    test, left_out = unseen_test_rows(exported, seen, settings.network)

    sets, suppressed = plan.real(exported), exported.loc[plan.casts]
    sets[RETRAINED] = pd.concat([sets[FULL], suppressed.assign(file=suppressed[teacher])])
    conditions: dict[str, list[list[np.ndarray]]] = {}
    pairs, families = [], []
    for name, detectors in plan.train(bench, sets).items():
        files = test[[ORIGINAL, *models]]
        found = bench.boxes(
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
    return report_detectors("preprocessing", plan.settings, sets, comparison, facts, examples, out)
