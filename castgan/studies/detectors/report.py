"""The sections that both detector studies report."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from castgan.reports import figures, tables
from castgan.reports.page import Section
from castgan.scoring.boxes import RECALLS
from castgan.studies.study import Results


def training_sets_section(results: dict[str, Any]) -> Section:
    noise = (
        "and over training seeds"
        if results["settings"]["repeats"] > 1
        else "for one training seed, so they leave out training noise"
    )
    return Section(
        "Training sets",
        f"{results['seen_patients_left_out']} test patients were left out, because a network had seen them. "
        f"Intervals are 95%, from 2,000 resamples of patients {noise}.",
        [["Set", "Images", "With a cast", "Patients"]]
        + [[name, *map(str, sizes.values())] for name, sizes in results["training_sets"].items()],
    )


def score_sections(results: dict[str, Any], replicates: dict[str, dict[str, pd.DataFrame]]) -> Iterator[Section]:
    for group, found in results["images"].items():
        plots = figures.box_plots({tables.LABELS[metric]: table for metric, table in replicates[group].items()})
        size = "{images} images of {patients} patients, with {boxes} fractures.".format(**found)
        yield Section(f"Scores on {group} images", size, tables.scores_table(found["scores"]), plots)
        yield Section(
            f"Differences on {group} images", table=tables.differences_table(found["differences"]), in_terminal=False
        )


def picture_sections(found: Results) -> Iterator[Section]:
    families, curves, examples = (found.figures[name] for name in ("families", "curves", "examples"))
    panels = {family[0].rpartition(", ")[0]: {name: (RECALLS, curves[name]) for name in family} for family in families}
    yield Section(
        "Precision and recall", "All images, at an IoU of 0.5.", png=figures.curves(panels, "Recall", "Precision")
    )
    if examples:
        yield Section(
            "Examples",
            "True boxes are green. The three most confident detections are orange.",
            png=figures.gallery(examples),
        )


def published_sections(results: dict[str, Any]) -> Iterator[Section]:
    if published := results.get("as_published"):
        yield Section(
            "The paper's procedure",
            "20 resamples of images. Its tests take them as independent samples, so they overstate certainty.",
            [
                row
                for index, tests in enumerate(published["rank_tests"])
                for row in tables.rank_tests_table(tests)[min(index, 1) :]
            ],
            figures.box_plots(
                {tables.LABELS[name]: pd.DataFrame(table) for name, table in published["replicates"].items()}
            ),
            in_terminal=False,
        )


def detector_sections(found: Results) -> Iterator[Section]:
    yield training_sets_section(found.numbers)
    yield from score_sections(found.numbers, found.figures["replicates"])
    yield from picture_sections(found)
    yield from published_sections(found.numbers)
