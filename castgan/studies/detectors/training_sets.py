"""The paper's six training sets, and the cohort that they are drawn from."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from castgan.detection.copies import ORIGINAL
from castgan.detection.labelled import with_boxes, with_fewer_negatives
from castgan.detection.process import require_ultralytics
from castgan.detection.yolo import seen_by
from castgan.errors import UsageError
from castgan.manifests.sampling import matching_weights
from castgan.manifests.sources import Sources
from castgan.manifests.splits import with_three_parts
from castgan.studies.cohort import without_seen
from castgan.studies.detectors.settings import TrainingSetSettings
from castgan.studies.store import Store
from castgan.studies.study import Setup

FULL, NO_CAST, PAINTED = "Full", "No-cast", "painted"


def open_store(setup: Setup) -> Store:
    require_ultralytics()
    beside = setup.out.with_name(setup.out.name.replace("preprocessing", "composition")) / "detectors"
    return Store(setup.paths.detectors or (beside if beside.is_dir() else setup.out / "detectors"), setup.hardware)


def stages_for(sets: list[str]) -> dict[str, Any]:
    stages = ["copy the images", *(f"train and apply the {each} detector" for each in sets), "score and report"]
    return {"stages": dict(enumerate(stages, start=1))}


def real_percents(settings: TrainingSetSettings) -> dict[str, float]:
    return {FULL: 100, NO_CAST: 0} | {f"{percent:g}% cast": percent for percent in settings.real_percents}


def synthetic_percents(settings: TrainingSetSettings) -> dict[str, float]:
    return {f"{percent:g}% synthetic": percent for percent in settings.synthetic_percents}


class TrainingSets:
    """Casts and the images to paint each come in one seeded order, so smaller sets nest inside larger ones."""

    def __init__(self, settings: TrainingSetSettings, sources: Sources) -> None:
        if not all(0 < percent <= 100 for percent in (*settings.real_percents, *settings.synthetic_percents)):
            raise UsageError("percents must lie above 0 and up to 100")
        table = sources.read()
        if (unknown := table["cast"] == "").any():
            raise UsageError(f"{table['image'][unknown].iloc[0]} has no cast value: `castgan data sort` fills them in")
        table, self.settings = with_boxes(with_three_parts(table), settings)
        self.table = with_fewer_negatives(table, self.settings)
        training, random = self.table[self.table["split"] == "train"], np.random.default_rng(0)
        casts, clean = training[training["cast"] == "1"], training[training["cast"] == "0"]
        if casts.empty or len(clean) < (len(casts) if settings.size_matched else 1):
            raise UsageError(f"the training part has {len(casts)} casts and {len(clean)} cast-free images: too few")
        weights = matching_weights(clean, casts, np.ones(len(casts))) if settings.match_domains else np.ones(len(clean))
        self.casts = random.permutation(casts.index)
        self.clean = clean.index[np.argsort(random.exponential(size=len(clean)) / weights)]

    def count(self, percent: float) -> int:
        return max(int(len(self.casts) * percent / 100), 1) if percent else 0

    def real(self, copied: pd.DataFrame) -> dict[str, pd.DataFrame]:
        percents = real_percents(self.settings)
        return {
            name: self._with(copied, self.casts[: self.count(percent)], ORIGINAL) for name, percent in percents.items()
        }

    def synthetic(self, copied: pd.DataFrame) -> dict[str, pd.DataFrame]:
        return {
            name: self._with(copied, self.clean[: self.count(percent)], PAINTED)
            for name, percent in synthetic_percents(self.settings).items()
        }

    def train(self, store: Store, sets: dict[str, pd.DataFrame]) -> dict[str, list[Path]]:
        seeds = range(self.settings.seed, self.settings.seed + self.settings.repeats)
        return {
            name: [store.detector(name, self.settings.replace(seed=seed), rows) for seed in seeds]
            for name, rows in sets.items()
        }

    def _with(self, copied: pd.DataFrame, casts: np.ndarray | pd.Index, version: str) -> pd.DataFrame:
        clean = self.clean[len(casts) if self.settings.size_matched else 0 :]
        others = pd.concat([copied.loc[clean], copied[copied["split"] == "val"]])
        added = copied.loc[casts]
        return pd.concat([added.assign(file=added[version], cast="1"), others.assign(file=others[ORIGINAL])])


def unseen_test_rows(copied: pd.DataFrame, seen: frozenset[int], network: str) -> tuple[pd.DataFrame, int]:
    """Without the patients that a generator or the starting network saw, or that have a copy of a training image."""
    is_test = copied["split"] == "test"
    return without_seen(copied[is_test], seen.union(seen_by(network), *copied["fingerprints"][~is_test]))
