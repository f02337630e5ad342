"""The paper's second experiment: how much cast data does a detector need?"""

from contextlib import suppress
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from castgan import __version__
from castgan.data.sources import Sources
from castgan.detection.exports import ORIGINAL, Version
from castgan.errors import ImageError
from castgan.imaging.radiograph import Radiograph
from castgan.simulation.casts import add_cast
from castgan.simulation.fields import seeded_by
from castgan.studies.comparison import Comparison, report_detectors
from castgan.studies.training_sets import PAINTED, TrainingSets, TrainingSetSettings, unseen_test_rows
from castgan.studies.workbench import Workbench
from castgan.translation.inference import Model


def study_composition(
    settings: TrainingSetSettings, sources: Sources, bench: Workbench, painter: Model | None, out: Path
) -> dict[str, Any]:
    """Without a `painter`, synthetic casts come from the simulator."""
    plan = TrainingSets(settings, sources)
    to_paint = plan.clean[: plan.count(max(settings.synthetic_percents, default=0))]
    recipe, paint = (
        (painter.recipe, lambda image: painter.translate(image.grey()))
        if painter
        else (f"simulator {__version__}", _simulated)
    )
    exported = bench.export(plan.table, settings.size, {PAINTED: Version(to_paint, recipe, paint)})
    test, left_out = unseen_test_rows(exported, painter.seen if painter else frozenset(), settings.network)

    sets = plan.real(exported) | plan.synthetic(exported)
    conditions = {}
    for name, detectors in plan.train(bench, sets).items():
        found = bench.boxes([[detector] for detector in detectors], test[ORIGINAL], plan.settings.fracture_class)
        conditions[name] = [[boxes[file] for file in test[ORIGINAL]] for boxes in found]
    comparison = Comparison(test, conditions, list(combinations(conditions, 2)), [list(conditions)])
    facts = {"synthetic_casts": recipe, "seen_patients_left_out": left_out}
    examples = dict.fromkeys(conditions, ORIGINAL)
    return report_detectors("composition", plan.settings, sets, comparison, facts, examples, out)


def _simulated(image: Radiograph) -> np.ndarray:
    grey = image.grey()
    with suppress(ImageError):  # no limb to wrap
        return add_cast(grey, seeded_by(grey, 0))
    return grey
