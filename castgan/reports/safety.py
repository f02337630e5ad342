"""The safety study's measures, and how they are shown."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from castgan.metrics.statistics import estimate, estimate_share
from castgan.reports.figures import gallery
from castgan.reports.page import Section
from castgan.reports.tables import with_interval

WORST_CASES = 4


@dataclass(frozen=True)
class Trial:
    kind: str
    value: float
    pictures: tuple[tuple[str, np.ndarray], ...] = ()


@dataclass(frozen=True)
class Measure:
    """One statistic of one kind of trial."""

    subject: str
    trial: str
    statistic: Literal["median", "10th percentile", "90th percentile", "lowest", "mean", "share"] = "median"
    form: str = ".0%"
    worst: Literal["lowest", "highest"] | None = None


STATISTICS: dict[str, Callable[[pd.Series, pd.Series], dict[str, Any]]] = {
    "median": partial(estimate, statistic=np.median),
    "10th percentile": partial(estimate, statistic=partial(np.percentile, q=10)),
    "90th percentile": partial(estimate, statistic=partial(np.percentile, q=90)),
    "lowest": partial(estimate, statistic=np.min),
    "mean": partial(estimate, statistic=np.mean),
    "share": estimate_share,
}


def _pair_measures(kind: str) -> dict[str, Measure]:
    pairs = f"{kind.capitalize()} pairs:"
    measures = [
        Measure(f"{pairs} dB over doing nothing", f"{kind}_gain_db", "median", "+.1f", "lowest"),
        Measure(f"{pairs} MSE", f"{kind}_mse", "median", ".1f"),
        Measure(f"{pairs} fine bone detail kept", f"{kind}_bone_detail", worst="lowest"),
        Measure(f"{pairs} new dark lines in the input's bone", f"{kind}_lines_in_input", "mean", ".2f"),
        Measure(f"{pairs} new dark lines in the output's bone", f"{kind}_lines_in_output", "mean", ".2f", "highest"),
    ]
    return {measure.trial: measure for measure in measures}


OF_THE_COMMAND = (
    Measure("Cast-free images changed by the default command", "cast_free_changed", "share", ".1%", "highest"),
    Measure("Cast-free images declined", "cast_free_declined", "share", ".1%"),
    Measure("Cast-free images with --all, dB (100 if declined)", "forced_db", "lowest", ".1f", "lowest"),
    Measure("Real casts suppressed, neither missed nor declined", "casts_suppressed", "share", ".1%", "lowest"),
    Measure(
        "Under another window, table or scale: levels off", "other_scale_levels", "90th percentile", ".2f", "highest"
    ),
    Measure("In a border or surround: levels off", "in_border_levels", "90th percentile", ".2f", "highest"),
    Measure("In other tones: casts that lose visible bone", "bone_lost", "share", ".1%"),
    Measure("In other tones: largest piece of bone lost", "largest_bone_loss", "90th percentile", ".1%", "highest"),
    Measure("In other tones: still suppressed", "other_tones_suppressed", "share", ".1%"),
)

MEASURES = {measure.trial: measure for measure in OF_THE_COMMAND} | {
    "line_median": Measure("Contrast kept of a dark line in real casted bone", "line", worst="lowest"),
    "line_p10": Measure("Contrast kept of a dark line in real casted bone", "line", "10th percentile"),
    "fragment_median": Measure("Contrast kept of a fragment beside real casted bone", "fragment", worst="lowest"),
    "fragment_p10": Measure("Contrast kept of a fragment beside real casted bone", "fragment", "10th percentile"),
    "wire_p10": Measure("Contrast kept of a wire", "wire", "10th percentile", worst="lowest"),
    "marker_p10": Measure("Contrast kept of a side marker", "marker", "10th percentile", worst="lowest"),
    "fracture_detail": Measure("Fine detail left in real fracture boxes", "fracture_detail", worst="lowest"),
    "unchanged_db_median": Measure(
        "Cast-free images through the model alone, dB", "unchanged_db", "median", ".1f", "lowest"
    ),
    "unchanged_db_p10": Measure(
        "Cast-free images through the model alone, dB", "unchanged_db", "10th percentile", ".1f"
    ),
    "casts_found": Measure("Gate: real casts found", "casts_found", "share", ".1%"),
    "others_left": Measure("Gate: cast-free images left alone", "others_left", "share", ".1%"),
    **_pair_measures("simulated"),
    **_pair_measures("stored"),
}


class WorstCases:
    """Keeps the pictures of the few worst trials of each kind, and lets the rest go."""

    def __init__(self) -> None:
        self.measures = {measure.trial: measure for measure in MEASURES.values() if measure.worst}
        self.cases: dict[str, list[tuple[str, Trial]]] = {kind: [] for kind in self.measures}

    def offer(self, image_name: str, trial: Trial) -> None:
        if (cases := self.cases.get(trial.kind)) is not None:
            cases.append((image_name, trial))
            cases.sort(key=lambda case: case[1].value, reverse=self.measures[trial.kind].worst == "highest")
            del cases[WORST_CASES:]

    def sections(self) -> Iterator[Section]:
        for kind, cases in self.cases.items():
            measure = self.measures[kind]
            if cells := [(f"{what}, {t.value:{measure.form}}", image) for _, t in cases for what, image in t.pictures]:
                width = max(2 * len(cases[0][1].pictures), 4)
                png = gallery([cells[start : start + width] for start in range(0, len(cells), width)])
                yield Section(f"Worst cases. {measure.subject}", ", ".join(name for name, _ in cases), png=png)


def safety_tables(results: dict[str, Any]) -> dict[str, list[list[str]]]:
    """For each model, a table of all sources together and one of each source."""
    tables = {}
    for name, found in results["models"].items():
        tables[name] = _table(found["measures"], found["feature_distance"])
        if len(found["by_source"]) > 1:
            tables |= {f"{name}, on {source}": _table(figures, {}) for source, figures in found["by_source"].items()}
    return tables


def _table(figures: dict[str, Any], distances: dict[str, Any]) -> list[list[str]]:
    def row(label: str, figure: dict[str, Any], form: str) -> list[str]:
        return [label, with_interval(figure["value"], figure["ci"], form), str(figure["n"]), str(figure["patients"])]

    rows = [["Measure", "Result (95% interval)", "Trials", "Patients"]]
    for key, figure in figures.items():
        rows.append(row(f"{MEASURES[key].subject}, {MEASURES[key].statistic}", figure, MEASURES[key].form))
    return rows + [row(f"Feature distance closed, {name}", figure, ".0%") for name, figure in distances.items()]


def data_section(data: dict[str, int]) -> Section:
    return Section(
        "Data",
        "{images} images of {patients} patients; {seen_patients_left_out} more patients were left out, because a "
        "network had seen them. Intervals are from 2,000 resamples of patients; those of shares are Wilson's.".format(
            **data
        ),
    )
