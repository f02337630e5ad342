"""Apply each detector to the original and the suppressed test images."""

import filecmp
from itertools import combinations
from typing import Any

import pandas as pd

from castgan.bundled import BUNDLED_MODEL
from castgan.detection.copies import ORIGINAL
from castgan.inference.suppressor import Suppressor
from castgan.scoring.boxes import fuse
from castgan.scoring.comparison import Contrasts, Pair
from castgan.scoring.detection import CAST_FREE, CASTS, METRICS
from castgan.scoring.ranking import AVERAGE_PRECISIONS
from castgan.studies.detectors.comparison import Comparison, Condition, compare
from castgan.studies.detectors.training_sets import FULL, NO_CAST, open_store, real_percents, stages_for
from castgan.studies.preprocessing import detectors
from castgan.studies.preprocessing.detectors import RETRAINED, Prepared
from castgan.studies.preprocessing.settings import PreprocessingPaths, PreprocessingSettings, by_short_names
from castgan.studies.store import Store
from castgan.studies.study import Results, Setup

BUNDLED = "Bundled"


def stages(settings: PreprocessingSettings, paths: PreprocessingPaths) -> dict[str, Any]:
    if paths.detector:
        return stages_for(list(paths.given_detectors()), "apply")
    return stages_for([*real_percents(settings), RETRAINED])


def run(settings: PreprocessingSettings, setup: Setup) -> Results:
    store, models, is_given = open_store(setup), _suppressors(setup), bool(setup.paths.detector)
    prepared = (detectors.given if is_given else detectors.trained)(settings, setup, store, models)
    conditions = _conditions(prepared, list(models), store)

    main = [name for name in prepared.detectors if is_given or name != RETRAINED]
    own = [name for name in models if name != BUNDLED] or [BUNDLED]
    against_original = [(ORIGINAL, name) for name in models]
    primary = _pairs(main, [*against_original, *combinations(own, 2)])
    others = [
        (named(each.detector if each.detector in main else FULL, ORIGINAL), name) for name, each in conditions.items()
    ]
    pairs = [pair for pair in dict.fromkeys([*primary, *others]) if pair[0] != pair[1]]
    comparison = Comparison(
        prepared.test,
        conditions,
        Contrasts(pairs, primary, METRICS if is_given else AVERAGE_PRECISIONS),
        CASTS,
        families=[[named(detector, version) for version in (ORIGINAL, *own)] for detector in main],
        examples=[named(main[0], version) for version in (ORIGINAL, *models)],
        close_ups=_pairs(main if is_given else [FULL, NO_CAST], against_original),
    )
    facts = {
        "models": {name: model.model.digest for name, model in models.items()},
        "changed_images": {name: _changed_images(prepared.test, name) for name in models},
    }
    return compare(settings, comparison, facts | prepared.facts)


def named(detector: str, version: str) -> str:
    return f"{detector}, {version}"


def _pairs(detectors: list[str], versions: list[Pair]) -> list[Pair]:
    return [(named(detector, first), named(detector, second)) for detector in detectors for first, second in versions]


def _conditions(prepared: Prepared, models: list[str], store: Store) -> dict[str, Condition]:
    """Each detector on each version of the test images, and on each suppressed version fused with the original."""
    files, conditions = prepared.test[[ORIGINAL, *models]], []
    for name, detector in prepared.detectors.items():
        found = store.boxes(
            [[weights] for weights in detector.weights], files.to_numpy().ravel(), detector.fracture_class
        )
        for version in (ORIGINAL, *models):
            conditions.append(Condition(name, version, [[boxes[file] for file in files[version]] for boxes in found]))
        for version in models:
            both = files[[ORIGINAL, version]].values
            fused = [[fuse(boxes[first], boxes[second]) for first, second in both] for boxes in found]
            conditions.append(Condition(name, f"{version} fused", fused))
    return {named(each.detector, each.version): each for each in conditions}


def _changed_images(test: pd.DataFrame, model: str) -> dict[str, dict[str, int]]:
    """A declined or missed cast reaches the detector as it was."""
    files = test[[ORIGINAL, model]].values
    differs = pd.Series([not filecmp.cmp(before, after, shallow=False) for before, after in files], test.index)
    groups = {CASTS: differs[test["cast"] == "1"], CAST_FREE: differs[test["cast"] == "0"]}
    return {group: {"changed": int(rows.sum()), "of": len(rows)} for group, rows in groups.items()}


def _suppressors(setup: Setup) -> dict[str, Suppressor]:
    """The user's models, by method where that tells them apart, and last the bundled one.

    With the user's own detector and models, the bundled one joins only if it is named.
    """
    paths = by_short_names({name: path for name, path in setup.models.items() if path != BUNDLED_MODEL})
    given = {name: Suppressor(path, device=setup.hardware.device) for name, path in paths.items()}
    methods = [{"cyclegan": "CycleGAN", "pix2pix": "Pix2Pix"}.get(each.model.method) for each in given.values()]
    names = [
        method if method and methods.count(method) == 1 else name for method, name in zip(methods, given, strict=True)
    ]
    models = dict(zip(names, given.values(), strict=True))
    if setup.paths.detector and paths and len(paths) == len(setup.models):
        return models
    return models | {BUNDLED: Suppressor(device=setup.hardware.device)}
