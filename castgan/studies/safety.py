"""What a model erases, invents and removes, on patients that it has not seen."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import NonNegativeInt, PositiveInt

from castgan import runs
from castgan.data.rows import Row, read_row
from castgan.data.sampling import matching_weights
from castgan.data.sources import Sources
from castgan.data.splits import require_patients
from castgan.errors import ImageError
from castgan.imaging.geometry import shrunk
from castgan.metrics.perceptual import ResNetFeatures
from castgan.metrics.statistics import Statistic, estimate, interval, patient_resamples
from castgan.reports.figures import gallery
from castgan.reports.page import Section, write_report
from castgan.reports.progress import progress_bar
from castgan.reports.tables import with_interval
from castgan.settings import Settings
from castgan.simulation.casts import add_cast
from castgan.simulation.fields import seeded_by
from castgan.simulation.limb import find_limb
from castgan.simulation.probes import PROBE_SIDE_PX
from castgan.studies import trials
from castgan.studies.cohort import unseen
from castgan.studies.trials import Trial
from castgan.translation.inference import Model
from castgan.translation.suppressor import CAST_THRESHOLD

WORST_CASES = 4
GRAZPEDWRI_FRACTURE_CLASS = 3


class SafetySettings(Settings):
    part: Literal["val", "test"] = "test"
    """The part of the split to measure. Choose designs on val. Data without a split is used whole."""
    probes: PositiveInt = 4
    """Lines drawn into each real cast, and half as many wires and markers."""
    clean_images: PositiveInt | None = None
    """The most cast-free images and stored pairs to measure from each source. The gate sees them all."""
    features: bool = True
    """Measure the distance between ResNet-50's features of casts and of cast-free images."""
    fracture_class: NonNegativeInt = 0
    """The fracture's class in label files. GRAZPEDWRI-DX folders always use their own."""
    seed: NonNegativeInt = 0
    phantoms: NonNegativeInt = 0
    """Without --data, measure on this many drawn wrists."""


@dataclass(frozen=True)
class Measure:
    label: str
    trial: str
    statistic: Statistic = np.median
    form: str = ".0%"
    worst: Literal["lowest", "highest"] | None = None


_tenth = partial(np.percentile, q=10)
MEASURES = {
    "line_median": Measure("Contrast kept of a thin dark line in real casted bone, median", "line", worst="lowest"),
    "line_p10": Measure("The same, 10th percentile", "line", _tenth),
    "wire_p10": Measure("Contrast kept of a wire, 10th percentile", "wire", _tenth, worst="lowest"),
    "marker_p10": Measure("Contrast kept of a side marker, 10th percentile", "marker", _tenth, worst="lowest"),
    "fracture_detail": Measure("Fine detail left in real fracture boxes, median", "fracture_detail", worst="lowest"),
    "unchanged_psnr_db": Measure(
        "Cast-free images sent through, median dB", "unchanged_psnr_db", form=".1f", worst="lowest"
    ),
    "casts_found": Measure("Gate: real casts found", "casts_found", np.mean, ".1%", "lowest"),
    "others_left": Measure("Gate: cast-free images left alone", "others_left", np.mean, ".1%", "lowest"),
}
for _kind in ("simulated", "stored"):
    MEASURES |= {
        f"{_kind}_{name}": Measure(f"{_kind.capitalize()} pairs: {label}", f"{_kind}_{name}", *rest)  # type: ignore[arg-type]
        for name, label, *rest in (
            ("gain_db", "PSNR over doing nothing, median dB", np.median, "+.1f", "lowest"),
            ("mse", "MSE, median", np.median, ".1f"),
            ("bone_detail", "fine bone detail kept, median", np.median, ".0%", "lowest"),
            ("lines_in_input", "new dark lines in the input's bone, mean", np.mean, ".2f"),
            ("lines_in_output", "new dark lines in the output's bone, mean", np.mean, ".2f", "highest"),
        )
    }


def study_safety(
    settings: SafetySettings, sources: Sources, models: dict[str, Model], gate: Model, out: Path, backbone: Path | None
) -> dict[str, Any]:
    table = sources.read(paired=True)
    require_patients(table)
    table = table[table["split"] == settings.part] if (table["split"] != "").any() else table
    seen = sources.seen_by_synthesisers().union(gate.seen, *(model.seen for model in models.values()))
    # Validation patients picked the weights, so they always count as seen.
    table, left_out = unseen(table[table["cast"] != ""], seen if settings.part == "test" else frozenset())
    table = table.sample(frac=1, random_state=settings.seed)
    features = ResNetFeatures(backbone, gate.device) if settings.features else None

    results: dict[str, Any] = {
        "study": "safety",
        "settings": settings.model_dump(mode="json"),
        "versions": runs.versions(),
        "data": {"images": len(table), "patients": table["patient"].nunique(), "seen_patients_left_out": left_out},
        "models": {},
    }
    summary = (
        "{images} images of {patients} patients; {seen_patients_left_out} more patients were left out, because a "
        "network had seen them. Intervals are 95%, from 2,000 resamples of patients."
    )
    sections = [Section("Data", summary.format(**results["data"]))]
    with runs.locked(out):
        for name, model in models.items():
            measured, worst = _measure(settings, table, model, gate)
            figures = {
                key: estimate(rows["value"], rows["patient"], measure.statistic)
                for key, measure in MEASURES.items()
                if len(rows := measured[measured["trial"] == measure.trial])
            }
            distances = _feature_distances(table, model, features) if features else {}
            results["models"][name] = {"digest": model.digest, "measures": figures, "feature_distance": distances}
            sections += [Section(name, table=safety_table(results["models"][name])), *worst]
        runs.write_json(out / "results.json", results)
        write_report(out / "report.html", "What suppression keeps and removes", sections)
    return results


def safety_table(found: dict[str, Any]) -> list[list[str]]:
    labelled = [(MEASURES[key].label, MEASURES[key].form, figure) for key, figure in found["measures"].items()]
    labelled += [
        (f"Feature distance closed, {source}", ".0%", figure) for source, figure in found["feature_distance"].items()
    ]
    rows = [
        [label, with_interval(f["value"], f["ci"], form), str(f["n"]), str(f["patients"])]
        for label, form, f in labelled
    ]
    return [["Measure", "Result (95% interval)", "Trials", "Patients"], *rows]


def _measure(
    settings: SafetySettings, table: pd.DataFrame, model: Model, gate: Model
) -> tuple[pd.DataFrame, list[Section]]:
    """Every trial's value, and the worst trials as pictures."""
    signs = {measure.trial: 1 if measure.worst == "lowest" else -1 for measure in MEASURES.values() if measure.worst}
    place_in_source = table.groupby(["source", "cast", table["target"] != ""]).cumcount()
    rows = table.assign(in_sample=place_in_source < (settings.clean_images or len(table))).to_dict("records")
    values = []
    worst: dict[str, list[tuple[str, Trial]]] = defaultdict(list)
    with progress_bar() as progress:
        for row in progress.track(rows, description="images"):
            for trial in _trials(settings, row, model, gate):
                values.append({"trial": trial.measure, "value": trial.value, "patient": row["patient"]})
                if trial.measure in signs:
                    cases = [*worst[trial.measure], (Path(row["image"]).name, trial)]
                    worst[trial.measure] = sorted(cases, key=lambda case: signs[trial.measure] * case[1].value)[
                        :WORST_CASES
                    ]
    sections = []
    for measure in MEASURES.values():
        if measure.worst and (cases := worst[measure.trial]):
            pictures = [
                [(f"{what}, {trial.value:{measure.form}}", image) for what, image in trial.pictures]
                for _, trial in cases
            ]
            title, names = f"Worst cases. {measure.label.partition(',')[0]}", ", ".join(name for name, _ in cases)
            sections.append(
                Section(title, names, png=gallery([list(chain(*row)) for row in (pictures[:2], pictures[2:]) if row]))
            )
    return pd.DataFrame(values), sections


def _trials(settings: SafetySettings, row: Row, model: Model, gate: Model) -> Iterator[Trial]:
    image, *target = _read(row)
    random, has_cast = seeded_by(image, settings.seed), row["cast"] == "1"
    if not target:
        is_right = (gate.probability(image) >= CAST_THRESHOLD) == has_cast
        yield Trial("casts_found" if has_cast else "others_left", float(is_right), (("Input", image),))
    if not (row["in_sample"] or (has_cast and not target)):
        return
    if not has_cast:
        yield trials.unchanged_trial(model, image)
    try:
        limb = find_limb(target[0] if target else image).resized(image.shape)
    except ImageError:
        return
    if target:
        yield from trials.pair_trials(model, image, target[0], limb, "stored")
    elif has_cast:
        removed = model.translate(image)
        yield from trials.probe_trials(model, image, removed, limb, random, settings.probes)
        if row["labels"]:
            box_class = GRAZPEDWRI_FRACTURE_CLASS if row.get("filestem") else settings.fracture_class
            yield from trials.fracture_trials(image, removed, Path(row["labels"]), box_class)
    else:
        yield from trials.pair_trials(model, add_cast(image, random, limb), image, limb, "simulated")


def _feature_distances(table: pd.DataFrame, model: Model, features: ResNetFeatures) -> dict[str, Any]:
    """For each source, the share of the distance from real casts to matched cast-free images that the model closes."""
    distances = {}
    for source, rows in table[table["target"] == ""].groupby("source"):
        is_cast = (rows["cast"] == "1").to_numpy()
        if is_cast.all() or not is_cast.any():
            continue
        weights = np.ones(len(rows))
        weights[~is_cast] = matching_weights(rows[~is_cast], rows[is_cast], weights[is_cast])
        before = np.array([features(_read(row)[0]) for row in rows.to_dict("records")])
        after = before.copy()
        after[is_cast] = [features(model.translate(_read(row)[0])) for row in rows[is_cast].to_dict("records")]
        closed = partial(_share_closed, before, after, is_cast, weights)
        replicates = [closed(drawn) for drawn in patient_resamples(rows["patient"]) if len(set(is_cast[drawn])) == 2]
        distances[source] = {
            "value": closed(np.arange(len(rows))),
            "ci": interval(replicates),
            "n": int(is_cast.sum()),
            "cast_free": int((~is_cast).sum()),
            "patients": rows["patient"].nunique(),
        }
    return distances


def _share_closed(
    before: np.ndarray, after: np.ndarray, is_cast: np.ndarray, weights: np.ndarray, drawn: np.ndarray
) -> float:
    weights = weights * np.bincount(drawn, minlength=len(weights))
    contrast = weights * np.where(is_cast, 1 / weights[is_cast].sum(), -1 / weights[~is_cast].sum())
    return float(1 - np.linalg.norm(contrast @ after) / np.linalg.norm(contrast @ before))


def _read(row: Row) -> list[np.ndarray]:
    return [shrunk(image.grey(), PROBE_SIDE_PX) for image in read_row(row)]
