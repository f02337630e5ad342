"""The two-stage study's report."""

from collections.abc import Iterator

from castgan.reports import figures
from castgan.reports.page import Section
from castgan.reports.tables import scores_table, with_interval
from castgan.studies.companion import CASTS_COMPARED
from castgan.studies.study import Results


def report(outcome: Results) -> Iterator[Section]:
    results, curves, pictures = outcome.numbers, outcome.figures["curves"], outcome.figures["pictures"]
    missed = [
        f"{results['no_region'][part]} of {count} {part.replace('_', '-')} images"
        for part, count in results["images"].items()
    ]
    yield Section(
        "Regions",
        f"No region was found in {' and '.join(missed)}. Those count as an IoU of 0, and are classified whole.",
        [
            ["Detector", "Mean IoU (95% interval)"],
            *(
                [name, with_interval(found["value"], found["ci"], ".3f")]
                for name, found in results["region_iou"].items()
            ),
        ],
    )
    thresholds = ", ".join(f"{value:.3g} ({name.lower()})" for name, value in results["thresholds"].items())
    casts = CASTS_COMPARED.format(**results)
    text = f"Scores are of cases, and recall is sensitivity. The thresholds are {thresholds}. {casts}"
    yield Section(
        "Classifiers", text, scores_table(results["classifiers"]), figures.curves({"": curves}, *figures.ROC_AXES)
    )
    yield Section(
        "Grad-CAM",
        "Averaged over the ensemble. Each caption starts with the true answer.",
        png=figures.gallery([pictures]),
    )
