"""The preprocessing study's report."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from castgan.detection.copies import ORIGINAL
from castgan.reports.page import Section
from castgan.reports.sentences import BETTER, MIXED, WORSE, counted, findings, listed, plain_claim, size_of
from castgan.scoring.detection import CAST_FREE, CASTS, GROUPS
from castgan.scoring.permutation import IDENTICAL, NOT_SHOWN, TOO_FEW
from castgan.studies.detectors import methods as shared
from castgan.studies.detectors.comparison import Condition
from castgan.studies.detectors.report import detector_sections, false_alarm_rate
from castgan.studies.preprocessing.run import BUNDLED, named
from castgan.studies.study import Results

CLAIMS = {
    BETTER: "{suppression} helps {detector}",
    WORSE: "{suppression} harms {detector}",
    MIXED: "{suppression} helps {detector} by one score, and harms it by another",
    NOT_SHOWN: "{suppression} is not shown to help or harm {detector}",
    TOO_FEW: "{suppression} may help or harm {detector}, and the patients are too few to tell",
    IDENTICAL: "{suppression} changes nothing for {detector}",
}


def answer(found: Results) -> Iterator[str]:
    numbers, group = found.numbers, found.numbers["primary_group"]
    results = numbers["images"][group]
    if group == CASTS:
        yield f"This answer is for the test set's {size_of(results, 'cast')}."
    else:
        yield f"No cast in the test set has a fracture, so this answer is for its {size_of(results)}."
    yield from findings(results["differences"], partial(_claim, found.figures["conditions"]))
    for detector in numbers.get("given_detectors", ()):
        yield from (_fractures_found(numbers, detector, model) for model in numbers["models"])


def basis(found: Results) -> dict[str, str]:
    numbers, rows = found.numbers, shared.basis(found)
    if sorted_by_gate := numbers.get("sorted_by_gate"):
        rows["Casts"] = f"{counted(sorted_by_gate, 'image')} had no cast value, so castgan's gate gave one. It can err."
    for name, detector in numbers.get("given_detectors", {}).items():
        length = f"Trained for {counted(detector['epochs'], 'epoch')}" if detector["epochs"] else "Trained"
        unknown = (
            " Its file does not say which images it learned from: if any are tested here, its scores are too high."
        )
        rows[f"Detector {name}"] = f"{length} before this study.{'' if detector['records_its_images'] else unknown}"
    return rows


def report(found: Results) -> Iterator[Section]:
    sections, numbers = list(detector_sections(found, "Figure 5")), found.numbers
    rows = [
        [
            name,
            *("{changed} of {of}".format(**numbers["changed_images"][name][group]) for group in (CASTS, CAST_FREE)),
            digest,
        ]
        for name, digest in numbers["models"].items()
    ]
    text = (
        "An image that a suppressor declines or leaves alone is scored as it is. In the tables below, “fused” joins "
        "the detections on the original and the suppressed image."
    )
    if "retrained_with" in numbers:
        text += f" The last detector was also trained on the results of {numbers['retrained_with']}."
    yield sections[0]
    yield Section("Suppressors", text, [["Model", "Casts changed", "Cast-free images changed", "Digest"], *rows])
    yield from sections[1:]


def methods(found: Results) -> Iterator[str]:
    numbers = found.numbers
    models = listed(f"{name} (digest {digest})" for name, digest in numbers["models"].items())
    applied = f"applied to the test images as they were, and with their casts suppressed by {models}"
    if "given_detectors" in numbers:
        detectors = listed(f"{name} (digest {each['digest']})" for name, each in numbers["given_detectors"].items())
        yield (
            f"After the design of Norris et al. 2025, {detectors} had been trained beforehand, and was {applied}. "
            "Cast-free images were suppressed only where castgan's gate found a cast."
        )
        detectors, metrics = "each detector", "mAP50, mAP50-95 and sensitivity"
    else:
        yield f"{shared.training(numbers)} Each detector was {applied}."
        detectors, metrics = "each detector of real casts alone", "mAP50 and mAP50-95"
    own = [name for name in numbers["models"] if name != BUNDLED]
    between = f", and {listed(own)} against each other" if len(own) > 1 else ""
    where = GROUPS[numbers["primary_group"]]
    yield from shared.scoring(
        numbers, f"suppressed against original images{between}, for {detectors}, in {metrics} on {where}"
    )


def _claim(conditions: dict[str, Condition], outcome: str, first: str, second: str) -> str:
    if conditions[first].version != ORIGINAL:
        return plain_claim(outcome, first, second)
    detector, version, _ = conditions[second]
    return CLAIMS[outcome].format(suppression=f"Suppression by “{version}”", detector=f"“{detector}”")


def _fractures_found(numbers: dict[str, Any], detector: str, model: str) -> str:
    pair = named(detector, ORIGINAL), named(detector, model)
    sentences = [f"Fractures were counted at {false_alarm_rate(numbers)}, for “{detector}” and “{model}”."]
    for group in (group for group in (CASTS, CAST_FREE) if group in numbers["images"]):
        results = numbers["images"][group]
        (counts,) = (each for each in results["fractures"] if (each["first"], each["second"]) == pair)
        before, after = counts["both"] + counts["lost"], counts["both"] + counts["gained"]
        sentences.append(
            f"On {GROUPS[group]}, {before} of {counted(results['boxes'], 'fracture')} were found before suppression "
            f"and {after} after, with {counts['gained']} gained and {counts['lost']} lost."
        )
    return " ".join(sentences)
