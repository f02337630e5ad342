"""The test-sets study's report."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from castgan.reports import figures
from castgan.reports.metrics import LABELS
from castgan.reports.page import Section
from castgan.reports.sentences import counted, listed
from castgan.reports.tables import difference, differences_table, scores_table
from castgan.scoring.classes import METRICS
from castgan.studies import companion_report as shared
from castgan.studies import summary
from castgan.studies.companion import DETECTOR_METRICS
from castgan.studies.study import Results

HEADLINES = {"classifiers": "auc", "detectors": "ap50"}


def answer(outcome: Results) -> Iterator[str]:
    results = outcome.numbers
    for kind, differences in results["differences"].items():
        metric, networks = HEADLINES[kind], (network for network, *_ in results["settings"][kind])
        gains = [
            f"{difference(metric, pair)} for {name}" for name, pair in zip(networks, differences[metric], strict=True)
        ]
        yield f"From the balanced set to the random one, the {kind}' {LABELS[metric]} changes by {listed(gains)}."
    yield "Above zero, a random set flatters a network. The sets hold different patients, so no paired test applies."


def basis(outcome: Results) -> dict[str, str]:
    results, settings = outcome.numbers, outcome.numbers["settings"]
    lengths = [f"{summary.training_length(settings[kind[:-1]])} for {kind}" for kind in results["differences"]]
    return {
        "Patients": f"{_set_sizes(results)}.",
        summary.TRAINING: f"{', '.join([counted(settings['folds'], 'fold'), *lengths])}. {shared.ONE_TRAINING}",
    }


def report(outcome: Results) -> Iterator[Section]:
    results, curves = outcome.numbers, outcome.figures
    columns = ["easy", "difficult", "no fracture", "casts", "seen_patients_left_out"]
    yield Section(
        "Sets",
        f"Difficulty comes from {results['difficulty']}. Every image is scored by the fold that left its patient out. "
        "Casts are compared only for patients whom the suppressor has not seen.",
        [["Set", "Easy", "Difficult", "No fracture", "Casts compared", "Patients with a seen cast"]]
        + [[name, *(str(sizes.get(column, 0)) for column in columns)] for name, sizes in results["sets"].items()],
    )
    for kind, differences in results["differences"].items():
        text = "Above zero, the random set scores higher. These intervals are not corrected for their number."
        yield Section(f"Random against balanced, for {kind}", text, differences_table(differences))
    for model, sets in results["models"].items():
        scores = {f"{name}, {group}": each for name, found in sets.items() for group, each in found["scores"].items()}
        text = "Easy and difficult cases are each scored together with the images that have no fracture."
        yield Section(model, text, scores_table(scores))
    for kind, differences in results["cast_differences"].items():
        yield shared.suppression_section(differences, f"What suppression changes on casts, for {kind}")
    if "classifiers" in curves:
        yield _classifiers_section(results["models"], curves["classifiers"])
    if "detectors" in curves:
        yield Section(
            "The detectors' precision and recall",
            "As the confidence threshold falls. A curve nearer the top right is better; its area is mAP50.",
            figure=figures.curves({"": curves["detectors"]}, "Recall", "Precision"),
        )
    tests = [
        [kind, LABELS[name], f"{test['gain']:+.3f}", f"{test['p']:.2g}"]
        for kind, found in results["sign_tests"].items()
        for name, test in found.items()
    ]
    yield Section(
        "The paper's tests",
        "Sign tests over the networks, of which six are needed to reach 0.05. The networks share their two sets, so "
        "these tests say nothing of other patients, and decide nothing here.",
        [["", "Score", "Random - balanced", "p"], *tests],
        in_terminal=False,
    )
    yield summary.glossary_section(dict.fromkeys([*METRICS, *DETECTOR_METRICS]))


def methods(outcome: Results) -> Iterator[str]:
    results, settings = outcome.numbers, outcome.numbers["settings"]
    trained = [
        f"The {kind} ({listed(network for network, *_ in settings[kind])}) "
        f"trained {shared.how_trained(settings[kind[:-1]])}."
        for kind in results["differences"]
    ]
    yield (
        f"Following Till et al. 2025, two sets were drawn. {_set_sizes(results)}. The balanced set is a quarter "
        "difficult fractures, a quarter easy ones and half images without one, matched on projection and age. "
        f"Difficulty came from {results['difficulty']}. Each network was cross-validated on each set, in "
        f"{settings['folds']} folds by patient. {' '.join(trained)}{shared.batches_used(results)}"
    )
    yield (
        f"{summary.how_intervals_are_made(settings['resamples'])} The primary contrast was the random against the "
        "balanced set for each network, with the patients of both resampled together. It was estimated and not tested."
    )


def _set_sizes(results: dict[str, Any]) -> str:
    balanced, random = (results["sets"][name] for name in ("balanced", "random"))
    return (
        f"Each set has {counted(balanced['images'], 'image')}, of {counted(balanced['patients'], 'patient')} in the "
        f"balanced one and {random['patients']:,} in the random one"
    )


def _classifiers_section(models: dict[str, Any], curves: dict[str, figures.Curve]) -> Section:
    rows = [
        [f"{model}, {name}", *map(str, np.ravel(found["confusion"]))]
        for model, sets in models.items()
        for name, found in sets.items()
        if "confusion" in found
    ]
    return Section(
        "Confusion matrices and ROC curves",
        "Images at a threshold of 0.5. The curves show every threshold, and one nearer the top left is better.",
        [["", "True negatives", "False positives", "False negatives", "True positives"], *rows],
        figures.curves({"": curves}, *figures.ROC_AXES),
    )
