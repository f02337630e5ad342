"""How often a test cries wolf, and how often an interval holds the truth, in simulated studies with a known answer.

Each patient has a different number of images, and they are alike. `pytest -m slow -s` prints the rates.
"""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from castgan.scoring import statistics
from castgan.scoring.boxes import IOU_THRESHOLDS
from castgan.scoring.classes import Predictions
from castgan.scoring.comparison import Contrasts, compare, paired_differences
from castgan.scoring.detection import METRICS
from castgan.scoring.permutation import HIGHER, LOWER
from castgan.scoring.ranking import Ranking

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("size", [5, 13, 30, 100, 300])]
MOST_FALSE_POSITIVES, LEAST_COVERAGE = 0.07, 0.92
RESAMPLES = 100  # a twentieth of the real number, whose extra noise can only lower the coverage
POPULATION = 60_000


class Cohort:
    """`alike` is the share of the variance that a patient's images have in common."""

    def __init__(self, random, size, alike=0.6):
        self.random, self.size, self.alike = random, size, alike
        self.patients = np.repeat(np.arange(size), random.geometric(0.4, size))
        self.images = np.arange(len(self.patients))

    def noise(self, images):
        shared, own = self.random.normal(size=self.size)[self.patients[images]], self.random.normal(size=len(images))
        return self.alike**0.5 * shared + (1 - self.alike) ** 0.5 * own

    def detectors(self, skills, unlike=0.3):
        """They share all but `unlike` of their luck, and each has its own scale of confidence."""
        fractures = self.random.choice(3, self.size, p=[0.1, 0.6, 0.3])[self.patients]
        false_alarms = self.random.poisson(self.random.gamma(2, 1, self.size)[self.patients])
        true, false = np.repeat(self.images, fractures), np.repeat(self.images, false_alarms)
        common = [(images, self.noise(images)) for images in (true, false, true)]
        for number, skill in enumerate(skills):
            signal, clutter, fit = ((1 - unlike) ** 0.5 * luck + unlike**0.5 * self.noise(at) for at, luck in common)
            signal += skill
            found, overlaps = signal > -0.5, special.expit(0.3 + 0.3 * signal + 0.6 * fit)
            hits = np.vstack([overlaps[found, None] >= IOU_THRESHOLDS, np.zeros((len(false), 10), bool)])
            confidences = special.expit(np.r_[signal[found], clutter] - 1) ** (1 + number)
            yield Ranking(fractures, np.r_[true[found], false], confidences, hits)

    def classifiers(self, skills):
        answers, common = (self.random.random(self.size) < 0.5)[self.patients], self.noise(self.images)
        for number, skill in enumerate(skills):
            logits = skill * (answers - 0.5) + 0.8 * common + 0.6 * self.noise(self.images)
            yield Predictions.of(answers[:, None], special.expit((1 + number) * logits)[:, None])


def cohorts(size, count, **options):
    random = np.random.default_rng(size)
    return (Cohort(random, size, **options) for _ in range(count))


def in_population(make, metrics, **options):
    cohort = Cohort(np.random.default_rng(0), POPULATION, **options)
    return [each.scores(np.ones((1, len(cohort.images)), int), metrics)[0] for each in make(cohort)]


def all_pairs(count, metrics):
    pairs = list(combinations(range(count), 2))
    return Contrasts(pairs, pairs, metrics)


def check_false_positives(label, size, studies):
    alarms = [any(pair["verdict"] in (HIGHER, LOWER) for pairs in each.values() for pair in pairs) for each in studies]
    print(f"\n{label}, {size} patients: false positives {np.mean(alarms):.1%} of {len(alarms)}")
    assert np.mean(alarms) <= MOST_FALSE_POSITIVES


def check_coverage(label, size, truths, studies):
    """Each study has an interval, or None, for each of the `truths`."""
    rates = {}
    for (name, truth), intervals in zip(truths.items(), zip(*studies, strict=True), strict=True):
        covered = [low <= truth <= high for low, high in filter(None, intervals)]
        assert covered or size < 100, "withholding every interval is no way to pass"
        rates[name] = np.mean(covered) if covered else 1
        rate = f"{rates[name]:.1%} of {len(covered)}" if covered else "no interval"
        print(f"\n{label}, {name} {truth:.2f}, {size} patients: {rate}", end="")
    assert min(rates.values()) >= LEAST_COVERAGE, rates


def scores_and_differences(make, metrics, size, count, **options):
    first, second = in_population(make, metrics, **options)
    truths = dict(
        zip([*metrics, *(f"difference in {each}" for each in metrics)], [*first, *second - first], strict=True)
    )
    studies = []
    for cohort in cohorts(size, count, **options):
        conditions = {number: [each] for number, each in enumerate(make(cohort))}
        found = compare(conditions, cohort.patients, metrics, Contrasts([(0, 1)]), resamples=RESAMPLES)
        scores = [found["scores"][0][f"{metric}_ci"] for metric in metrics]
        studies.append([*scores, *(found["differences"][metric][0]["ci"] for metric in metrics)])
    return truths, studies


def differences_between(scorers, cohort, metrics):
    conditions = {number: [each] for number, each in enumerate(scorers)}
    return compare(conditions, cohort.patients, metrics, all_pairs(len(conditions), metrics), resamples=2)[
        "differences"
    ]


@pytest.mark.parametrize(("methods", "count"), [(2, 1000), (5, 300)])
def test_equal_detectors(size, methods, count):
    studies = (differences_between(each.detectors([1] * methods), each, ["ap50"]) for each in cohorts(size, count))
    check_false_positives(f"{methods} detectors", size, studies)


def test_equal_detectors_in_all_three_metrics(size):
    studies = (differences_between(each.detectors([2, 2], unlike=0.03), each, METRICS) for each in cohorts(size, 300))
    check_false_positives("2 near twins, 3 metrics", size, studies)


@pytest.mark.parametrize("seeds", [2, 5])
def test_equal_trainings_with_lucky_seeds(size, seeds):
    def study(cohort):
        detectors = list(cohort.detectors(1 + cohort.random.normal(0, 0.2, 2 * seeds)))
        conditions = {0: detectors[:seeds], 1: detectors[seeds:]}
        return compare(conditions, cohort.patients, ["ap50"], all_pairs(2, ["ap50"]), resamples=RESAMPLES)[
            "differences"
        ]

    check_false_positives(f"2 trainings of {seeds} seeds", size, map(study, cohorts(size, 300)))


def test_equal_classifiers(size):
    studies = (differences_between(each.classifiers([1.5, 1.5]), each, ["auc"]) for each in cohorts(size, 1000))
    check_false_positives("2 classifiers", size, studies)


def test_equal_generators(size):
    def study(cohort):
        scores = pd.DataFrame({method: np.exp(cohort.noise(cohort.images)) for method in range(5)})
        return paired_differences({"mse": scores}, pd.Series(cohort.patients), all_pairs(5, ["mse"]))

    check_false_positives("5 generators", size, map(study, cohorts(size, 500)))


@pytest.mark.parametrize(("skill", "alike"), [(0.3, 0.3), (1, 0.6), (3.5, 0.9)], ids=["poor", "fair", "near perfect"])
def test_detectors_intervals(size, skill, alike):
    found = scores_and_differences(lambda each: each.detectors([skill, skill + 0.3]), METRICS, size, 600, alike=alike)
    check_coverage(f"detector of skill {skill}", size, *found)


def test_classifiers_intervals(size):
    metrics = ["auc", "accuracy", "recall", "precision", "f1"]
    check_coverage(
        "classifier", size, *scores_and_differences(lambda each: each.classifiers([2, 2.5]), metrics, size, 1000)
    )


def test_intervals_of_values_that_each_image_has(size):
    def study(cohort):
        values, patients = pd.Series(cohort.noise(cohort.images)), pd.Series(cohort.patients)
        found = [statistics.estimate_quantile(values, patients, share) for share in (0.5, 0.1)]
        found += [statistics.estimate_share(values < stats.norm.ppf(share), patients) for share in (0.5, 0.95)]
        return [each["ci"] for each in found]

    truths = {"median": 0, "10th percentile": stats.norm.ppf(0.1), "even share": 0.5, "high share": 0.95}
    check_coverage("images", size, truths, list(map(study, cohorts(size, 1000))))


def test_intervals_of_a_mean(size):
    def study(cohort):
        values = pd.Series(cohort.noise(cohort.images))
        return [statistics.estimate(values, pd.Series(cohort.patients), resamples=RESAMPLES)["ci"]]

    check_coverage("images", size, {"mean": 0}, list(map(study, cohorts(size, 1000))))
