"""Till et al. 2025: how the make-up of a data set changes the scores of fracture classifiers and detectors."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field

from castgan.data.balancing import DIFFICULT, EASY, build_sets, with_difficulty
from castgan.data.splits import draw_folds, draw_split, require_patients
from castgan.detection.exports import ORIGINAL
from castgan.imaging.preparation import as_channel
from castgan.metrics.boxes import RECALLS, Matches
from castgan.metrics.classification import Scorer, classification_scorer, confusions, roc, sign_test
from castgan.metrics.detection import detection_scorer
from castgan.reports.companions import test_set_sections
from castgan.reports.figures import Curve
from castgan.reports.page import Section
from castgan.studies.companion import VERSIONS, FoldedSettings, Study, answers_of, cast_counts
from castgan.training.classifier import Task


class TestSetSettings(FoldedSettings):
    classifiers: tuple[tuple[str, int, int], ...] = ()
    """For each classifier: its name in timm, its size and its batch size."""
    detectors: tuple[tuple[str, int], ...] = ()
    """For each detector: its network and its batch size."""
    balance_on: Literal["difficulty", "cast"] = "difficulty"
    difficult_share: float = Field(default=0.085, gt=0, lt=1)
    """Without a difficulty column, this share of the fractures, those with the smallest boxes, counts as difficult."""
    validation_share: float = Field(default=0.2, gt=0, lt=1)

    @property
    def starting_networks(self) -> list[str]:
        return [network for network, _ in self.detectors]


class Tested(NamedTuple):
    """One network, cross-validated on one set."""

    scorers: dict[str, Scorer]
    curve: Curve
    facts: dict[str, Any]


class TestSets(Study[TestSetSettings]):
    title = "Balanced and random sets"

    def run(self) -> tuple[dict[str, Any], Iterable[Section]]:
        require_patients(self.everything)
        table, settings = self.with_boxes(self.everything), self.settings
        table, basis = with_difficulty(table, settings.balance_on, settings.difficult_share)
        sets = build_sets(table, settings.seed)
        table, overlap = (
            table.loc[sets["balanced"].union(sets["random"])],
            sets["balanced"].intersection(sets["random"]),
        )
        size = max([settings.detector.size, *(size for _, size, _ in settings.classifiers)])
        table = self.export(table, size, table, equalise=True)
        table["answers"] = [np.array([len(boxes) > 0], np.float32) for boxes in table["boxes"]]

        models: dict[str, dict[str, Any]] = defaultdict(dict)
        curves: dict[str, dict[str, Curve]] = defaultdict(dict)
        for name, index in sets.items():
            rows = table.loc[index]
            tested = {("classifiers", each[0]): self._classifier(rows, *each) for each in settings.classifiers}
            tested |= {("detectors", each[0]): self._detector(rows, *each) for each in settings.detectors}
            for (kind, network), (scorers, curve, facts) in tested.items():
                models[network][name] = {"scores": self._by_group(scorers, rows, overlap)} | facts
                curves[kind][f"{network}, {name}"] = curve
        sizes = {name: _sizes(table.loc[index]) for name, index in (sets | {"overlap": overlap}).items()}
        tests = {kind: _sign_tests([models[network] for network, *_ in getattr(settings, kind)]) for kind in curves}
        results = {"difficulty": basis, "sets": sizes, "models": models, "sign_tests": tests}
        return results, test_set_sections(results, curves)

    def _by_group(self, scorers: dict[str, Scorer], rows: pd.DataFrame, overlap: pd.Index) -> dict[str, Any]:
        groups = {"all": True, EASY: rows["group"] != DIFFICULT, DIFFICULT: rows["group"] != EASY}
        groups["overlap"] = rows.index.isin(overlap)
        scores = {name: self.scores(scorers[ORIGINAL], rows, counted) for name, counted in groups.items()}
        return scores | self.cast_scores("casts", scorers, rows)

    def _folds(self, rows: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, np.ndarray]]:
        """Each fold's training and validation rows, and which rows it tests."""
        settings = self.settings
        folds, shares = (
            draw_folds(rows, settings.folds, settings.seed),
            (1 - settings.validation_share, settings.validation_share, 0),
        )
        for fold in range(settings.folds):
            rest = rows[folds != fold]
            # draw_split balances on `cast`. Here it is fractures that both parts need.
            as_casts = rest.assign(cast=np.where(answers_of(rest)[:, 0], "1", "0"))
            yield rest.assign(split=draw_split(as_casts, shares, settings.seed)), folds == fold

    def _classifier(self, rows: pd.DataFrame, network: str, size: int, batch_size: int) -> Tested:
        own, answers = (
            self.settings.classifier.replace(network=network, size=size, batch_size=batch_size),
            answers_of(rows),
        )
        inputs, found = {}, {version: np.zeros_like(answers) for version in VERSIONS}
        for version in VERSIONS:
            inputs[version] = rows.assign(pixels=[as_channel(self.grey(file), own.shape) for file in rows[version]])
        for training, is_tested in self._folds(inputs[ORIGINAL]):
            model = self.classifiers(own, Task(("fracture",)), [training])
            for version in VERSIONS:
                found[version][is_tested] = model.probabilities(inputs[version][is_tested])[0]
        scorers = {version: classification_scorer(answers, found[version]) for version in VERSIONS}
        confusion = confusions(answers, found[ORIGINAL] >= 0.5)[0].tolist()
        return Tested(scorers, roc(answers, found[ORIGINAL]), {"confusion": confusion})

    def _detector(self, rows: pd.DataFrame, network: str, batch_size: int) -> Tested:
        own, truths = self.settings.detector.replace(network=network, batch_size=batch_size), rows["boxes"].tolist()
        found: dict[str, np.ndarray] = {}
        for training, is_tested in self._folds(rows):
            found |= self.boxes([[self.bench.detector(network, own, training)]], rows[is_tested])[0]
        matches = {version: Matches(truths, [found[file] for file in rows[version]]) for version in VERSIONS}
        curve = RECALLS, matches[ORIGINAL].precisions(np.ones(len(rows), int))[0]
        return Tested({version: detection_scorer(matches[version]) for version in VERSIONS}, curve, {})


def _sizes(rows: pd.DataFrame) -> dict[Any, int]:
    return rows["group"].value_counts().to_dict() | cast_counts(rows)


def _sign_tests(models: list[dict[str, Any]]) -> dict[str, dict[str, float]]:
    """For each score: the mean gain of the random set over the balanced one, and its p-value over the models."""
    balanced, random = (
        pd.DataFrame([model[name]["scores"]["all"] for model in models]) for name in ("balanced", "random")
    )
    names = [name for name in balanced if f"{name}_ci" in balanced]
    gains = (random[names].astype(float) - balanced[names].astype(float)).dropna(axis="columns", how="all")
    return {str(name): {"gain": values.mean(), "p": sign_test(values.to_numpy())} for name, values in gains.items()}
