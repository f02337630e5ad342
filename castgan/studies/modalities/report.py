"""The modalities study's report."""

from collections.abc import Iterator

from castgan.reports.page import Section
from castgan.reports.sentences import counted, findings, of_patients
from castgan.reports.tables import differences_table, score, scores_table
from castgan.scoring.classes import METRICS
from castgan.studies import companion_report as shared
from castgan.studies import summary
from castgan.studies.study import Results


def answer(outcome: Results) -> Iterator[str]:
    results, alone = outcome.numbers, outcome.numbers["scores"]["radiograph"]
    yield f"From the radiograph alone, the mean AUC over the classes is {score(alone, 'auc')}."
    yield from findings(results["differences"])
    if results["not_run"]:
        yield f"{counted(len(results['not_run']), 'combination')} of inputs could not be run on this data."


def basis(outcome: Results) -> dict[str, str]:
    results = outcome.numbers
    tested = f"{of_patients(results['images']['test'], results['patients'])}"
    length = summary.training_length(results["settings"]["classifier"])
    return {
        "Patients": f"{tested} were tested.{summary.left_out_as_seen(results['copied_patients_left_out'])}",
        summary.TRAINING: f"{length} for each classifier. {shared.ONE_TRAINING}",
    }


def report(outcome: Results) -> Iterator[Section]:
    results = outcome.numbers
    has_additions = len(results["scores"]) > 1
    if has_additions:
        yield summary.primary_section(results["differences"], "On the test images")
    classes = ", ".join(f"{name} ({count})" for name, count in results["classes"].items())
    yield Section(
        "Combinations",
        f"Means over these classes, with their test images: {classes}. An interval rests on the rarest one.",
        scores_table(results["scores"]),
    )
    if results["not_run"]:
        yield Section(
            "Not run", "The data lacks an input.", [["Combination", "Cause"], *map(list, results["not_run"].items())]
        )
    if has_additions:
        text = "Above zero, the further inputs helped. These intervals are not corrected for their number."
        yield Section("What the inputs add", text, differences_table(results["differences"]), in_terminal=False)
        yield _published_section(results["wilcoxon"])
    text = "Logistic regressions on fixed features, which show how much each encoder learned without the classes."
    yield Section("Linear probes", text, scores_table(results["probes"]))
    yield Section(
        "Casts, original and suppressed", shared.casts_compared(results), scores_table(results["cast_scores"])
    )
    yield shared.suppression_section(results["cast_differences"])
    yield summary.glossary_section(METRICS)


def methods(outcome: Results) -> Iterator[str]:
    results, settings = outcome.numbers, outcome.numbers["settings"]
    classifier = settings["classifier"]
    yield (
        f"Following “A Systematic Analysis of Input Modalities”, {classifier['network']} learned "
        f"{len(results['classes'])} classes of “{settings['target']}” from "
        f"{counted(results['images']['train'], 'frontal view')}, "
        f"at {classifier['size']} pixels {shared.how_trained(classifier)}, once for each of "
        f"{counted(len(results['scores']), 'combination')} of inputs.{shared.batches_used(results)} Each was tested on "
        f"{counted(results['images']['test'], 'image')} of {counted(results['patients'], 'other patient')}, and its "
        "scores were averaged over the classes."
    )
    tests = summary.how_tests_are_made(
        "the radiograph with each one further input against the radiograph alone, in AUC"
    )
    yield f"{summary.how_intervals_are_made(settings['resamples'])} {tests}"


def _published_section(wilcoxon: dict[str, list[dict]]) -> Section:
    rows = [
        [extra, test["added_to"], f"{test['gain']:+.3f}", str(test["classes"]), f"{test['p_bonferroni']:.2g}"]
        for extra, found in wilcoxon.items()
        for test in found
    ]
    return Section(
        "The paper's tests",
        "Wilcoxon tests over the classes. They take the classes as independent samples, and decide nothing here.",
        [["Input", "Added to", "AUC gained", "Classes", "p, Bonferroni"], *rows],
        in_terminal=False,
    )
