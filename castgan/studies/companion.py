"""What the three companion studies share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt

from castgan.detection.copies import ORIGINAL, Version
from castgan.detection.labelled import with_boxes
from castgan.detection.process import require_ultralytics
from castgan.detection.settings import DetectorSettings
from castgan.detection.yolo import seen_by
from castgan.errors import UsageError
from castgan.imaging.files import read_image
from castgan.imaging.preparation import equalised
from castgan.inference.classification import Ensemble
from castgan.inference.suppressor import Suppressor
from castgan.manifests.rows import of_seen_patients, survey
from castgan.reports.page import Section
from castgan.scoring.classes import Scorer, with_intervals
from castgan.studies.planted import write_planted
from castgan.studies.store import Store
from castgan.studies.study import Results, Setup, Study, StudySettings
from castgan.training.methods.classifier import ClassifierSettings, Task

SUPPRESSED = "Suppressed"
VERSIONS = (ORIGINAL, SUPPRESSED)
CASTS_COMPARED = (
    "{casts} casts. {seen_patients_left_out} more patients were left out, because the suppressor had seen them."
)


class CompanionSettings(StudySettings):
    classifier: ClassifierSettings = ClassifierSettings()
    detector: DetectorSettings = DetectorSettings()
    resamples: int = Field(default=2000, ge=20)
    """Resamples of patients for each interval."""

    @property
    def starting_networks(self) -> list[str]:
        return [self.detector.network]


class FoldedSettings(CompanionSettings):
    folds: PositiveInt = Field(default=10, ge=2)
    """Folds of the cross-validation, by patient."""


Chosen = TypeVar("Chosen", bound=CompanionSettings)


@dataclass(frozen=True)
class Companion(Generic[Chosen]):
    """One run's data and networks."""

    settings: Chosen
    everything: pd.DataFrame
    """All rows of the data, used or not."""
    store: Store
    suppressor: Suppressor
    decoded: dict[str, np.ndarray] = field(default_factory=dict)

    def with_boxes(self, table: pd.DataFrame) -> tuple[pd.DataFrame, Self]:
        """The rows with their boxes, and this run with the fracture's class settled."""
        table, detector = with_boxes(table, self.settings.detector.replace(all_classes=False))
        return table, replace(self, settings=self.settings.replace(detector=detector))

    def copies(self, table: pd.DataFrame, size: int, tested: pd.DataFrame, equalise: bool = False) -> pd.DataFrame:
        """Add each version's file, and `unseen_cast`. Only the casts among `tested` are suppressed."""
        finish, recipe = (equalised, "equalised") if equalise else (np.asarray, "")
        casts, without_cast = tested.index[tested["cast"] == "1"], self.suppressor.without_cast
        versions = {
            ORIGINAL: Version(table.index, recipe, lambda image: finish(image.grey())),
            SUPPRESSED: Version(
                casts, f"{recipe} {self.suppressor.key}".strip(), lambda image: finish(without_cast(image))
            ),
        }
        table = self.store.copies(table, size, versions)
        is_tested, is_cast = table.index.isin(tested.index), table["cast"] == "1"
        for network in self.settings.starting_networks:
            if (seen := seen_by(network)) and was_seen(table, is_tested, self.everything, seen).any():
                raise UsageError(f"{network} has learned from patients that this study tests: start from other weights")
        unseen_cast = is_cast & ~was_seen(table, is_cast, self.everything, self.suppressor.seen)
        return table.assign(file=table[ORIGINAL], unseen_cast=unseen_cast)

    def grey(self, file: str) -> np.ndarray:
        """An copied image, decoded once however many folds and models read it."""
        if file not in self.decoded:
            self.decoded[file] = read_image(Path(file)).pixels
        return self.decoded[file].astype(np.float32) / 255

    def boxes(self, ensembles: list[list[Path]], rows: pd.DataFrame) -> list[dict[str, np.ndarray]]:
        """Each ensemble's boxes on both versions of `rows`."""
        return self.store.boxes(
            ensembles, rows[list(VERSIONS)].to_numpy().ravel(), self.settings.detector.fracture_class
        )

    def classifiers(self, settings: ClassifierSettings, task: Task, tables: Iterable[pd.DataFrame]) -> Ensemble:
        return Ensemble([self.store.classifier(settings, task, rows) for rows in tables], self.store.hardware.device)

    def scores(self, scorer: Scorer, rows: pd.DataFrame, counted: Any = True) -> dict[str, Any]:
        return with_intervals(scorer, rows["patient"], counted, self.settings.resamples)

    def cast_scores(self, name: str, scorers: dict[str, Scorer], rows: pd.DataFrame) -> dict[str, dict[str, Any]]:
        return {
            f"{name}, {version.lower()}": self.scores(scorers[version], rows, rows["unseen_cast"])
            for version in VERSIONS
        }


def companion_study(
    title: str,
    settings: type[Chosen],
    run: Callable[[Companion[Chosen]], Results],
    report: Callable[[Results], Iterable[Section]],
) -> Study:
    """It runs as published unless told otherwise, and its phantoms have a planted effect."""

    def run_with(chosen: Chosen, setup: Setup) -> Results:
        if chosen.starting_networks:
            require_ultralytics()
        suppressor = Suppressor(next(iter(setup.models.values()), "bundled"), device=setup.hardware.device)
        return run(Companion(chosen, setup.sources.read(), Store(setup.out / "models", setup.hardware), suppressor))

    return Study(title, settings, run_with, report, preset="paper", most_models=1, write_phantoms=write_planted)


def was_seen(used: pd.DataFrame, asked: Any, everything: pd.DataFrame, seen: frozenset[int]) -> pd.Series:
    """For the `asked` rows. A network may have seen a patient in an image that the study does not use."""
    unused = everything.drop(used.index)
    relatives = survey(unused[unused["patient"].isin(used["patient"][asked])])
    return of_seen_patients(pd.concat([used, relatives]), seen).loc[used.index] & asked


def cast_counts(rows: pd.DataFrame) -> dict[str, Any]:
    seen = rows[(rows["cast"] == "1") & ~rows["unseen_cast"]]
    return {"casts": int(rows["unseen_cast"].sum()), "seen_patients_left_out": seen["patient"].nunique()}


def answers_of(rows: pd.DataFrame) -> np.ndarray:
    return np.stack(rows["answers"].tolist())
