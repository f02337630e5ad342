"""What the safety study measures: each measure is one statistic of one kind of trial."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from castgan.scoring.statistics import estimate, estimate_share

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


def summarise(measured: pd.DataFrame) -> dict[str, dict[str, Any]]:
    return {
        key: STATISTICS[measure.statistic](found["value"], found["patient"])
        for key, measure in MEASURES.items()
        if len(found := measured[measured["kind"] == measure.trial])
    }
