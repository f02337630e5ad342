"""The modalities study's report."""

from collections.abc import Iterator

from castgan.reports.page import Section
from castgan.reports.tables import scores_table
from castgan.studies.companion import CASTS_COMPARED
from castgan.studies.study import Results


def report(outcome: Results) -> Iterator[Section]:
    results = outcome.numbers
    classes = ", ".join(f"{name} ({count})" for name, count in results["classes"].items())
    yield Section(
        "Combinations", f"Means over these classes, with their test images: {classes}.", scores_table(results["scores"])
    )
    if results["not_run"]:
        yield Section("Not run", table=[["Combination", "Cause"], *map(list, results["not_run"].items())])
    tests = [
        [extra, test["added_to"], f"{test['gain']:+.3f}", str(test["classes"]), f"{test['p_bonferroni']:.2g}"]
        for extra, found in results["wilcoxon"].items()
        for test in found
    ]
    yield Section(
        "What each input adds",
        "Wilcoxon tests over the classes.",
        [["Input", "Added to", "AUC gained", "Classes", "p, Bonferroni"], *tests],
    )
    yield Section("Linear probes", table=scores_table(results["probes"]))
    yield Section(
        "Casts, original and suppressed", CASTS_COMPARED.format(**results), scores_table(results["cast_scores"])
    )
