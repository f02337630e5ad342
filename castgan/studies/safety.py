"""What a model erases, invents and removes, on patients that it has not seen."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.random import Generator
from pydantic import NonNegativeInt, PositiveInt

from castgan import runs
from castgan.data.labels import require_labels
from castgan.data.rows import Row, read_greys
from castgan.data.sources import Sources
from castgan.data.views import limb_in
from castgan.imaging.radiograph import Radiograph
from castgan.metrics.perceptual import ResNetFeatures
from castgan.reports.page import Section, publish
from castgan.reports.progress import tracked
from castgan.reports.safety import MEASURES, STATISTICS, Trial, WorstCases, data_section, safety_tables
from castgan.settings import Settings
from castgan.simulation.casts import add_cast
from castgan.simulation.fields import seeded_by
from castgan.simulation.limb import Limb
from castgan.simulation.probes import PROBE_SIDE_PX
from castgan.studies import command_trials, trials
from castgan.studies.cohort import unseen
from castgan.studies.realism import FeatureDistance
from castgan.translation.gate import CAST_THRESHOLD
from castgan.translation.screening import may_be_limb
from castgan.translation.suppressor import Suppressor


class SafetySettings(Settings):
    part: Literal["val", "test"] = "test"
    """The part of the split to measure. Choose designs on val. Rows without a part count as test."""
    probes: PositiveInt = 4
    """Lines and fragments drawn into each real cast, and half as many wires and markers."""
    clean_images: PositiveInt | None = None
    """The most cast-free images and stored pairs to measure from each source. The default command sees all."""
    features: bool = True
    """Measure the distance between ResNet-50's features of casts and of cast-free images."""
    fracture_class: NonNegativeInt = 0
    """The fracture's class in label files. A manifest's fracture_class column overrides it."""
    seed: NonNegativeInt = 0
    phantoms: NonNegativeInt = 0
    """Without --data, measure on this many drawn wrists."""


def study_safety(
    settings: SafetySettings, sources: Sources, models: dict[str, Suppressor], out: Path, backbone: Path | None
) -> dict[str, Any]:
    table = sources.read(paired=True)
    table = table[table["split"].replace("", "test") == settings.part]
    require_labels(table)
    gate = next(iter(models.values())).gate.model
    seen = sources.seen_by_synthesisers().union(gate.seen, *(model.seen for model in models.values()))
    # Validation patients picked the weights, so leaving out the seen ones would leave none.
    table, left_out = unseen(table[table["cast"] != ""], seen if settings.part == "test" else frozenset())
    table = table.sample(frac=1, random_state=settings.seed)
    distances = {}
    if settings.features:
        features, real = ResNetFeatures(backbone, gate.device), table[table["target"] == ""].groupby("source")
        distances = {source: FeatureDistance(rows, features) for source, rows in real if rows["cast"].nunique() == 2}

    results: dict[str, Any] = runs.results_of("safety", settings.model_dump(mode="json")) | {
        "data": {"images": len(table), "patients": table["patient"].nunique(), "seen_patients_left_out": left_out},
        "gate": gate.digest,
        "models": {},
    }
    sections = [data_section(results["data"])]
    with runs.locked(out):
        for name, model in models.items():
            measured, worst = _measure(settings, table, model)
            results["models"][name] = found = {
                "digest": model.model.digest,
                "measures": _figures(measured),
                "by_source": {source: _figures(rows) for source, rows in measured.groupby("source")},
                "feature_distance": {source: each.closed_by(model) for source, each in distances.items()},
            }
            tables = safety_tables({"models": {name: found}})
            sections += [*(Section(title, table=table) for title, table in tables.items()), *worst.sections()]
        publish(out, results, "What suppression keeps and removes", sections)
    return results


def _measure(settings: SafetySettings, table: pd.DataFrame, suppressor: Suppressor) -> tuple[pd.DataFrame, WorstCases]:
    place_in_source = table.groupby(["source", "cast", table["target"] != ""]).cumcount()
    rows = table.assign(in_sample=place_in_source < (settings.clean_images or len(table))).to_dict("records")
    values, worst = [], WorstCases()
    for row in tracked(rows):
        for trial in _trials(settings, row, suppressor):
            values.append((trial.kind, trial.value, row["patient"], row["source"]))
            worst.offer(Path(row["image"]).name, trial)
    return pd.DataFrame(values, columns=["kind", "value", "patient", "source"]), worst


def _figures(measured: pd.DataFrame) -> dict[str, dict[str, Any]]:
    return {
        key: STATISTICS[measure.statistic](found["value"], found["patient"])
        for key, measure in MEASURES.items()
        if len(found := measured[measured["kind"] == measure.trial])
    }


def _trials(settings: SafetySettings, row: Row, suppressor: Suppressor) -> Iterator[Trial]:
    image, *target = (grey.clip(0, 1) for grey in read_greys(row, PROBE_SIDE_PX))
    random, has_cast, model = seeded_by(image, settings.seed), row["cast"] == "1", suppressor.model
    if not target:
        is_right = (suppressor.gate.look(Radiograph(image)).cast >= CAST_THRESHOLD) == has_cast
        yield Trial("casts_found" if has_cast else "others_left", float(is_right))
    if has_cast and not target:
        yield from command_trials.cast_trials(suppressor, image, random)
        yield from _real_cast_trials(settings, row, suppressor, image, random)
    elif not target:
        yield from command_trials.cast_free_trials(suppressor, image, also_forced=bool(row["in_sample"]))
        if row["in_sample"]:
            yield trials.unchanged_trial(model, image)
            if may_be_limb(row.get("body_part", "")) and (limb := _limb_in(image)):
                yield from trials.pair_trials(model, add_cast(image, random, limb), image, limb, "simulated")
    elif row["in_sample"] and (limb := _limb_in(target[0])):
        yield from trials.pair_trials(model, image, target[0], limb, "stored")


def _real_cast_trials(
    settings: SafetySettings, row: Row, suppressor: Suppressor, cast: np.ndarray, random: Generator
) -> Iterator[Trial]:
    removed = suppressor.model.translate(cast)
    if limb := _limb_in(cast):
        yield from trials.probe_trials(suppressor.model, cast, removed, limb, random, settings.probes)
    if limb := _limb_in(removed):
        yield from command_trials.tone_trials(suppressor, cast, removed, limb)
    if row["labels"]:
        box_class = int(row.get("fracture_class") or settings.fracture_class)
        yield from trials.fracture_trials(cast, removed, Path(row["labels"]), box_class)


def _limb_in(image: np.ndarray) -> Limb | None:
    limb = limb_in(image)
    return limb and limb.resized(image.shape)
