"""What a model erases, invents and removes, on patients that it has not seen."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import pandas as pd
from pydantic import NonNegativeInt, PositiveInt

from castgan import runs
from castgan.data.labels import require_labels
from castgan.data.rows import Row, read_greys
from castgan.data.sources import Sources
from castgan.errors import ImageError
from castgan.metrics.perceptual import ResNetFeatures
from castgan.reports.page import Section, publish
from castgan.reports.progress import tracked
from castgan.reports.safety import MEASURES, STATISTICS, Trial, WorstCases, data_section, safety_table
from castgan.settings import Settings
from castgan.simulation.casts import add_cast
from castgan.simulation.fields import seeded_by
from castgan.simulation.limb import find_limb
from castgan.simulation.probes import PROBE_SIDE_PX
from castgan.studies import trials
from castgan.studies.cohort import unseen
from castgan.studies.realism import FeatureDistance
from castgan.translation.inference import Model
from castgan.translation.screening import Plain
from castgan.translation.suppressor import CAST_THRESHOLD


class SafetySettings(Settings):
    part: Literal["val", "test"] = "test"
    """The part of the split to measure. Choose designs on val. Rows without a part count as test."""
    probes: PositiveInt = 4
    """Lines and fragments drawn into each real cast, and half as many wires and markers."""
    clean_images: PositiveInt | None = None
    """The most cast-free images and stored pairs to measure from each source. The gate sees them all."""
    features: bool = True
    """Measure the distance between ResNet-50's features of casts and of cast-free images."""
    fracture_class: NonNegativeInt = 0
    """The fracture's class in label files. A manifest's fracture_class column overrides it."""
    seed: NonNegativeInt = 0
    phantoms: NonNegativeInt = 0
    """Without --data, measure on this many drawn wrists."""


def study_safety(
    settings: SafetySettings, sources: Sources, models: dict[str, Model], gate: Model, out: Path, backbone: Path | None
) -> dict[str, Any]:
    table = sources.read(paired=True)
    table = table[table["split"].replace("", "test") == settings.part]
    require_labels(table)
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
            figures, worst = _measure(settings, table, model, gate)
            closed = {source: distance.closed_by(model) for source, distance in distances.items()}
            results["models"][name] = {"digest": model.digest, "measures": figures, "feature_distance": closed}
            sections += [Section(name, table=safety_table(results["models"][name])), *worst.sections()]
        publish(out, results, "What suppression keeps and removes", sections)
    return results


def _measure(settings: SafetySettings, table: pd.DataFrame, model: Model, gate: Model) -> tuple[dict, WorstCases]:
    place_in_source = table.groupby(["source", "cast", table["target"] != ""]).cumcount()
    rows = table.assign(in_sample=place_in_source < (settings.clean_images or len(table))).to_dict("records")
    values, worst = [], WorstCases()
    for row in tracked(rows):
        for trial in _trials(settings, row, model, gate):
            values.append((trial.kind, trial.value, row["patient"]))
            worst.offer(Path(row["image"]).name, trial)
    measured = pd.DataFrame(values, columns=["kind", "value", "patient"])
    figures = {
        key: STATISTICS[measure.statistic](found["value"], found["patient"])
        for key, measure in MEASURES.items()
        if len(found := measured[measured["kind"] == measure.trial])
    }
    return figures, worst


def _trials(settings: SafetySettings, row: Row, model: Model, gate: Model) -> Iterator[Trial]:
    image, *target = read_greys(row, PROBE_SIDE_PX)
    random, has_cast = seeded_by(image, settings.seed), row["cast"] == "1"
    if not target:
        is_right = (Plain.of(image, gate).cast_probability >= CAST_THRESHOLD) == has_cast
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
            box_class = int(row.get("fracture_class") or settings.fracture_class)
            yield from trials.fracture_trials(image, removed, Path(row["labels"]), box_class)
    else:
        yield from trials.pair_trials(model, add_cast(image, random, limb), image, limb, "simulated")
