"""Train a detector on each training set, and compare them all."""

from contextlib import suppress
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from castgan.detection.copies import ORIGINAL, Version
from castgan.errors import ImageError
from castgan.imaging.radiograph import Radiograph
from castgan.inference import CODE as INFERENCE_CODE
from castgan.inference.translator import Translator
from castgan.keys import key
from castgan.simulation.casts import add_cast
from castgan.simulation.fields import seeded_by
from castgan.simulation.settings import Simulation
from castgan.studies.composition.settings import CompositionSettings
from castgan.studies.detectors.comparison import Comparison, compare
from castgan.studies.detectors.training_sets import (
    PAINTED,
    TrainingSets,
    open_store,
    real_percents,
    stages_for,
    synthetic_percents,
    unseen_test_rows,
)
from castgan.studies.study import Results, Setup


def stages(settings: CompositionSettings) -> dict[str, Any]:
    return stages_for([*real_percents(settings), *synthetic_percents(settings)])


def run(settings: CompositionSettings, setup: Setup) -> Results:
    store, plan = open_store(setup), TrainingSets(settings, setup.sources)
    painter = next((Translator(path, "paint", setup.hardware.device) for path in setup.models.values()), None)
    if painter:
        recipe, paint = f"{painter.recipe} {key(code=INFERENCE_CODE)}", lambda image: painter.translate(image.grey())
    else:
        recipe = f"simulator {key(settings.simulation, code=('simulation',))}"
        paint = partial(_simulated, simulation=settings.simulation)
    to_paint = plan.clean[: plan.count(max(settings.synthetic_percents, default=0))]
    copied = store.copies(plan.table, settings.size, {PAINTED: Version(to_paint, recipe, paint)})
    test, left_out = unseen_test_rows(copied, painter.seen if painter else frozenset(), settings.network)

    sets = plan.real(copied) | plan.synthetic(copied)
    conditions = {}
    for name, detectors in plan.train(store, sets).items():
        found = store.boxes([[detector] for detector in detectors], test[ORIGINAL], plan.settings.fracture_class)
        conditions[name] = [[boxes[file] for file in test[ORIGINAL]] for boxes in found]
    comparison = Comparison(test, conditions, list(combinations(conditions, 2)), [list(conditions)])
    facts = {"synthetic_casts": recipe, "seen_patients_left_out": left_out}
    examples = dict.fromkeys(conditions, ORIGINAL)
    return compare(plan.settings, sets, comparison, facts, examples)


def _simulated(image: Radiograph, simulation: Simulation) -> np.ndarray:
    grey = image.grey()
    with suppress(ImageError):  # no limb to wrap
        return add_cast(grey, seeded_by(grey, 0), settings=simulation)
    return grey
