"""The sections that both detector studies report."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from castgan.reports import figures, tables
from castgan.reports.page import Section
from castgan.reports.sentences import false_alarms, size_of
from castgan.scoring.detection import ALL, GROUPS, METRICS
from castgan.scoring.published import PAPER_RESAMPLES
from castgan.studies.demographics import demographics_table
from castgan.studies.detectors.comparison import CLOSE_UPS
from castgan.studies.study import Results
from castgan.studies.summary import glossary_section, primary_section

PAIRS_IN_A_ROW = 3


def detector_sections(found: Results, counterpart: str) -> Iterator[Section]:
    """`counterpart` is the paper's figure of these scores."""
    numbers = found.numbers
    primary = numbers["primary_group"]
    yield primary_section(numbers["images"][primary]["differences"], f"On {GROUPS[primary]}")
    for group in sorted(numbers["images"], key=lambda group: group != primary):
        yield from _group_sections(found, group, counterpart if group == ALL else "")
    yield from _changed_sections(found)
    yield from _picture_sections(found)
    yield Section(
        "The test set",
        "Counts and ages are of images.",
        demographics_table({GROUPS[group].capitalize(): each for group, each in numbers["cohort"].items()}),
        in_terminal=False,
        counterpart="Table 1",
    )
    if "training_sets" in numbers:
        yield from _training_sections(numbers)
    if "as_published" in numbers:
        yield _published_section(found, counterpart)
    yield glossary_section([*METRICS, "iou", "precision", "recall"])


def false_alarm_rate(numbers: dict[str, Any]) -> str:
    return false_alarms(numbers["settings"]["false_alarms"])


def _group_sections(found: Results, group: str, counterpart: str) -> Iterator[Section]:
    results, rate, name = found.numbers["images"][group], false_alarm_rate(found.numbers), GROUPS[group]
    yield Section(
        f"Scores on {name}",
        f"{size_of(results)}. Sensitivity is at {rate}. In the figure, a dot is a score and a line its interval.",
        tables.scores_table(results["scores"]),
        figures.grouped_intervals(results["scores"], METRICS, _layout(found, results["scores"])),
        counterpart=counterpart,
    )
    yield Section(
        f"Differences on {name}",
        "Above zero, the first column is better. These intervals are not corrected for their number, so only the "
        "primary contrasts give a verdict.",
        tables.differences_table(results["differences"]),
        in_terminal=False,
    )
    first_seed = ", for the first seed" if found.numbers["settings"].get("repeats", 1) > 1 else ""
    yield Section(
        f"Fractures gained and lost on {name}",
        f"At {rate}{first_seed}. A gained fracture is found by the first column and missed by the second.",
        tables.fractures_table(results["fractures"]),
        in_terminal="training_sets" not in found.numbers,
    )


def _changed_sections(found: Results) -> Iterator[Section]:
    for ((first, second), group), kinds in found.figures["changed"].items():
        for kind, (images, pairs) in kinds.items():
            if not images:
                continue
            cells = [picture for pair in pairs for picture in pair]
            sheet = figures.in_rows(cells, 2 * PAIRS_IN_A_ROW)
            shown = f" The first {CLOSE_UPS} are shown." if len(images) > CLOSE_UPS else ""
            yield Section(
                f"Fractures {kind} on {GROUPS[group]}: {second}",
                f"Close-ups, against “{first}”. True boxes are green. The detections that count at "
                f"{false_alarm_rate(found.numbers)} are orange, with their confidence.{shown}",
                [["Number", "Image"], *([str(number), name] for number, name in enumerate(images, start=1))],
                figures.pictures(sheet, cell_inches=1.9),
                in_terminal=False,
            )


def _picture_sections(found: Results) -> Iterator[Section]:
    conditions, curves = found.figures["conditions"], found.figures["curves"]
    layout = _layout(found, conditions)
    if all(len(members) == 1 for members in layout.values()):
        panels = {"": curves}
    else:
        panels = {
            detector: {version: curves[name] for version, name in each.items()} for detector, each in layout.items()
        }
    yield Section(
        "Precision and recall",
        "All images, as the confidence threshold falls. A curve nearer the top right is better; its area is mAP50.",
        figure=figures.curves(panels, "Recall", "Precision"),
    )
    if examples := found.figures["examples"]:
        yield Section(
            "Examples",
            "Casts chosen at random. True boxes are green, and the three most confident detections are orange.",
            figure=figures.pictures(examples),
        )


def _training_sections(numbers: dict[str, Any]) -> Iterator[Section]:
    runs = numbers["detectors"]
    header = ["Set", "Images", "With a cast", "Patients", "Validation images", "With a cast", "Batch size used"]
    rows = [
        [name, *map(str, sizes.values()), str(min(run["batch_size"] for run in runs if run["name"] == name))]
        for name, sizes in numbers["training_sets"].items()
    ]
    yield Section("Training sets", "The validation images pick each detector's best epoch.", [header, *rows])
    losses = {
        run["name"]: (np.arange(len(run["losses"])) + 1, np.array(run["losses"]))
        for run in runs
        if run["seed"] == numbers["settings"]["seed"]
    }
    yield Section(
        "The detectors' training loss",
        "The sum of the box, class and distribution losses, for the first seed. If it still falls at the end, longer "
        "training might change the results.",
        figure=figures.curves({"": losses}, "Epoch", "Loss", in_unit_square=False),
        counterpart="Supplement",
    )


def _published_section(found: Results, counterpart: str) -> Section:
    published = found.numbers["as_published"]
    layout = _layout(found, published["replicates"]["ap50"])
    return Section(
        "The paper's procedure",
        f"{PAPER_RESAMPLES} resamples of all images, whose scores the box plots show. These tests take them as "
        "independent samples, so they overstate certainty and decide nothing here. The paper's Methods correct by "
        "Bonferroni and its Results by Holm, so both are given.",
        tables.rank_tests_table(*published["rank_tests"]),
        figures.grouped_boxes(published["replicates"], layout),
        in_terminal=False,
        counterpart=counterpart,
    )


def _layout(found: Results, names: Iterable[str]) -> figures.Layout:
    layout: dict[str, dict[str, str]] = defaultdict(dict)
    for name in names:
        condition = found.figures["conditions"][name]
        layout[condition.detector][condition.version] = name
    return layout
