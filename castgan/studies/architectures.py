"""The paper's first experiment: U-Net 256, 512 and 1024 on the same pairs."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from pydantic import Field, PositiveInt, model_validator

from castgan import runs
from castgan.data.rows import Row, pixels_digest, read_greys, with_fingerprints
from castgan.data.sources import Sources
from castgan.data.splits import draw_split, without_test_part
from castgan.errors import ImageError, UsageError
from castgan.metrics.fidelity import DO_NOTHING, baselines
from castgan.metrics.perceptual import Lpips
from castgan.metrics.statistics import paired_differences, rank_tests
from castgan.networks.backbones import vgg16_layers
from castgan.networks.devices import choose_device
from castgan.networks.weights import load_weights
from castgan.reports import tables
from castgan.reports.architectures import architecture_sections
from castgan.reports.page import publish
from castgan.reports.progress import tracked
from castgan.simulation.casts import add_cast
from castgan.simulation.fields import seeded_by
from castgan.studies.cohort import unseen, without_seen
from castgan.studies.scoring import score, summarise
from castgan.training.loop import Run, train
from castgan.training.pix2pix import Pix2Pix, Pix2PixSettings
from castgan.translation.inference import Model

GENERATORS = {"U-Net 256": "unet256", "U-Net 512": "unet512", "U-Net 1024": "unet1024"}
GIVEN, SIMULATED = "given", "simulated"
SCORES_SAVED_EVERY = 50
EXAMPLES = 4


class ArchitecturesSettings(Pix2PixSettings):
    test_share: float = Field(default=0.2, gt=0, lt=1)
    """Share of the patients to test on, when the data has no test part of its own."""
    test_images: PositiveInt | None = None
    """Score at most this many test pairs."""
    lpips: bool = True
    padded_scores: bool = False
    """Also score the whole padded canvas, as the paper does. Padding flatters SSIM."""

    @model_validator(mode="after")
    def _canvas_fits_all(self) -> Self:
        if self.size % 1024:
            raise ValueError("U-Net 1024 needs a size that is a multiple of 1024")
        return self

    def for_generator(self, generator: str) -> Pix2PixSettings:
        shared = self.model_dump(include=set(Pix2PixSettings.model_fields))
        return Pix2PixSettings.model_validate(shared | {"generator": generator})


def compare_architectures(
    settings: ArchitecturesSettings, sources: Sources, run: Run, other_models: list[Path]
) -> dict[str, Any] | None:
    """Train, score and report. Under torchrun, only the main process returns the results."""
    table = sources.read(paired=True)
    if not (table["target"] != "").any():
        raise UsageError("this study needs pairs, as `castgan synthesize` writes them")
    if not (table["split"] == "test").any():
        table["split"] = draw_split(table, (1 - settings.test_share, 0, settings.test_share), settings.seed)
    inherited = sources.seen_by_synthesisers()
    seen = inherited.union(*(load_weights(path).seen for path in other_models))
    test, left_out = unseen(table[table["split"] == "test"], seen)
    if settings.lpips:
        vgg16_layers(run.backbone)  # a missing backbone should stop the study now, not after the training

    table = with_fingerprints(without_test_part(table))  # once for all three
    for generator in GENERATORS.values():
        torch.manual_seed(settings.seed)
        method = Pix2Pix(settings.for_generator(generator))
        is_main = train(
            method, table, replace(run, out=run.out / generator), inherited, warn=False
        ).accelerator.is_main_process
    if not is_main:
        return None

    paths = {name: run.out / generator for name, generator in GENERATORS.items()} | {str(p): p for p in other_models}
    models = {name: Model(path, "remove", run.device) for name, path in paths.items()}
    test, duplicated = without_seen(test, models["U-Net 256"].seen)  # one image can be filed under two patients
    test = test[test["target"] != ""].sample(frac=1, random_state=settings.seed).iloc[: settings.test_images]
    lpips = Lpips(run.backbone, choose_device(run.device)) if settings.lpips else None
    with runs.locked(run.out):
        scores = _score_all(settings, test, models, lpips, run.out / "scores.json")
        results = runs.results_of("architectures", settings.model_dump(mode="json")) | {
            "models": {name: model.digest for name, model in models.items()},
            "test": {
                "pairs": len(test),
                "patients": test["patient"].nunique(),
                "seen_patients_left_out": left_out + duplicated,
            },
            "pairs": {kind: _analyse(rows) for kind, rows in scores.groupby("kind")},
        }
        examples = [_example(row, settings, models) for row in test.head(EXAMPLES).to_dict("records")]
        sections = architecture_sections(
            results, {kind: _by_metric(rows) for kind, rows in scores.groupby("kind")}, examples
        )
        publish(run.out, results, "Generator architectures", sections)
    return results


def _pictures(
    row: Row, settings: ArchitecturesSettings, models: dict[str, Model]
) -> Iterator[tuple[str, np.ndarray, dict]]:
    """The target and each method's result. A model can learn its synthesiser's habits, so it meets a second one."""
    cast, target = read_greys(row, settings.size)
    casts = {GIVEN: cast}
    with suppress(ImageError):  # no limb to wrap
        casts[SIMULATED] = add_cast(target, seeded_by(target, settings.seed))
    for kind, cast in casts.items():
        yield kind, target, baselines(cast, target) | {name: model.translate(cast) for name, model in models.items()}


def _score_all(
    settings: ArchitecturesSettings, test: pd.DataFrame, models: dict[str, Model], lpips: Lpips | None, file: Path
) -> pd.DataFrame:
    """A row for each pair, kind of cast and method. Scores are saved as they come, for a run that is stopped."""
    key = [
        pixels_digest(test),
        settings.lpips,
        settings.padded_scores,
        {name: model.digest for name, model in models.items()},
    ]
    saved = runs.read_json(file) if file.exists() else {}
    done: list[list[dict[str, Any]]] = saved["pairs"] if saved.get("key") == key else []
    for row in tracked(test.iloc[len(done) :].to_dict("records"), description="scoring"):
        done.append(
            [
                {"pair": len(done), "kind": kind, "method": method}
                | score(image, target, lpips, settings.size if settings.padded_scores else None)
                for kind, target, images in _pictures(row, settings, models)
                for method, image in images.items()
            ]
        )
        if len(done) % SCORES_SAVED_EVERY == 0 or len(done) == len(test):
            runs.write_json(file, {"key": key, "pairs": done})
    scores = pd.DataFrame([row for pair in done for row in pair])
    return scores.assign(patient=test["patient"].to_numpy()[scores["pair"]])


def _by_metric(scores: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """For each metric, a row for each pair and a column for each method."""
    methods, metrics = scores["method"].unique(), scores.columns.intersection(list(tables.LABELS))
    return {metric: scores.pivot(index="pair", columns="method", values=metric)[methods] for metric in metrics}


def _analyse(scores: pd.DataFrame) -> dict[str, Any]:
    by_metric, patients = _by_metric(scores), scores.groupby("pair")["patient"].first()
    return {
        "count": len(patients),
        "summary": summarise(
            {name: rows[list(by_metric)].to_dict("records") for name, rows in scores.groupby("method", sort=False)}
        ),
        "differences": {metric: paired_differences(table, patients) for metric, table in by_metric.items()},
        "rank_tests": {metric: rank_tests(table[list(GENERATORS)]) for metric, table in by_metric.items()},
    }


def _example(row: Row, settings: ArchitecturesSettings, models: dict[str, Model]) -> list[tuple[str, np.ndarray]]:
    _, target, images = next(_pictures(row, settings, models))
    return [("Input", images[DO_NOTHING]), *((name, images[name]) for name in models), ("Target", target)]
