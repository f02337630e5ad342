"""The test-sets study's report."""

from collections.abc import Iterator

import numpy as np

from castgan.reports import figures
from castgan.reports.page import Section
from castgan.reports.tables import LABELS, scores_table
from castgan.studies.study import Results


def report(outcome: Results) -> Iterator[Section]:
    results, curves = outcome.numbers, outcome.figures
    columns = ["easy", "difficult", "no fracture", "casts", "seen_patients_left_out"]
    yield Section(
        "Sets",
        f"Difficulty comes from {results['difficulty']}. Every image is scored by the fold that left its patient out. "
        "Easy and difficult cases are each scored together with the images that have no fracture. "
        "Casts are compared only for patients whom the suppressor has not seen.",
        [["Set", "Easy", "Difficult", "No fracture", "Casts compared", "Patients with a seen cast"]]
        + [[name, *(str(sizes.get(column, 0)) for column in columns)] for name, sizes in results["sets"].items()],
    )
    for model, sets in results["models"].items():
        yield Section(
            model,
            table=scores_table(
                {
                    f"{name}, {group}": scores
                    for name, found in sets.items()
                    for group, scores in found["scores"].items()
                }
            ),
        )
    matrices = [
        [f"{model}, {name}", *map(str, np.ravel(found["confusion"]))]
        for model, sets in results["models"].items()
        for name, found in sets.items()
        if "confusion" in found
    ]
    if matrices:
        header = ["", "True negatives", "False positives", "False negatives", "True positives"]
        yield Section(
            "Confusion matrices and ROC curves",
            "",
            [header, *matrices],
            figures.curves({"": curves["classifiers"]}, *figures.ROC_AXES),
        )
    if "detectors" in curves:
        yield Section(
            "The detectors' precision and recall", png=figures.curves({"": curves["detectors"]}, "Recall", "Precision")
        )
    tests = [
        [kind, LABELS[name], f"{test['gain']:+.3f}", f"{test['p']:.2g}"]
        for kind, found in results["sign_tests"].items()
        for name, test in found.items()
    ]
    yield Section(
        "Sign tests",
        "Over the models, of which at least six are needed to reach 0.05.",
        [["", "Score", "Random - balanced", "p"], *tests],
    )
