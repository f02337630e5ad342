"""The two-stage study's report."""

from collections.abc import Iterator

from castgan.reports import figures
from castgan.reports.page import Section
from castgan.reports.sentences import counted, findings, of_patients
from castgan.reports.tables import score, scores_table, with_interval
from castgan.scoring.classes import METRICS
from castgan.studies import companion_report as shared
from castgan.studies import summary
from castgan.studies.study import Results
from castgan.studies.two_stage.run import TWO_STAGE, WHOLE_IMAGE


def answer(outcome: Results) -> Iterator[str]:
    results = outcome.numbers
    cropped, whole = (results["classifiers"][f"{name}, ensemble"] for name in (TWO_STAGE, WHOLE_IMAGE))
    yield (
        f"For “{results['settings']['target']}”, the AUC is {score(cropped, 'auc')} "
        f"from the detected region, and {score(whole, 'auc')} from the whole image."
    )
    yield from findings(results["differences"])


def basis(outcome: Results) -> dict[str, str]:
    results, settings = outcome.numbers, outcome.numbers["settings"]
    tested = f"{of_patients(results['images']['test'], results['patients']['test'])}"
    detector, classifier = (summary.training_length(settings[name]) for name in ("detector", "classifier"))
    return {
        "Patients": f"{tested} were tested.{summary.left_out_as_seen(results['copied_patients_left_out'])}",
        summary.TRAINING: f"{settings['folds']} folds, each with {detector} for its detector and {classifier} for its "
        f"classifiers. {shared.ONE_TRAINING}",
    }


def report(outcome: Results) -> Iterator[Section]:
    results, curves, pictures = outcome.numbers, outcome.figures["curves"], outcome.figures["pictures"]
    yield summary.primary_section(results["differences"], "On the test cases")
    missed = [
        f"{results['no_region'][part]} of {count} {part.replace('_', '-')} images"
        for part, count in results["images"].items()
    ]
    overlaps = [
        [name, with_interval(found["value"], found["ci"], ".3f")] for name, found in results["region_iou"].items()
    ]
    yield Section(
        "Regions",
        f"No region was found in {' and '.join(missed)}. Those count as an IoU of 0, and are classified whole.",
        [["Detector", "Mean IoU (95% interval)"], *overlaps],
    )
    thresholds = ", ".join(f"{value:.3g} ({name.lower()})" for name, value in results["thresholds"].items())
    yield Section(
        "Classifiers",
        f"Scores and counts are of cases, and recall is sensitivity. The thresholds are {thresholds}. "
        f"{shared.casts_compared(results)} The figure has each ensemble's ROC curve: nearer the top left is better.",
        scores_table(results["classifiers"]),
        figures.curves({"": curves}, *figures.ROC_AXES),
    )
    if results["cast_differences"]:
        yield shared.suppression_section(results["cast_differences"])
    yield Section(
        "Grad-CAM",
        "The brighter the tint, the more a place raised the ensemble's score. A caption starts with the true answer.",
        figure=figures.pictures([pictures]),
    )
    yield summary.glossary_section(["iou", *METRICS])


def methods(outcome: Results) -> Iterator[str]:
    results, settings = outcome.numbers, outcome.numbers["settings"]
    detector, classifier = settings["detector"], settings["classifier"]
    yield (
        f"Following Min et al. 2023, {counted(results['images']['out_of_fold'], 'image')} were split by patient into "
        f"{settings['folds']} folds. In each, {detector['network']} learned to find the region, at {detector['size']} "
        f"pixels {shared.how_trained(detector)}.{shared.batches_used(results)} {classifier['network']} then learned "
        f"“{settings['target']}” from out-of-fold crops, and again from whole images, at {classifier['size']} pixels "
        f"{shared.how_trained(classifier)}. The folds' ensembles were tested on "
        f"{counted(results['images']['test'], 'image')} of {counted(results['patients']['test'], 'other patient')}, "
        "at the out-of-fold ROC point nearest the top left."
    )
    tests = summary.how_tests_are_made("one: the two-stage against the whole-image ensemble, in AUC")
    yield f"{summary.how_intervals_are_made(settings['resamples'])} {tests}"
