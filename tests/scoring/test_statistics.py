from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score

from castgan.scoring import permutation, statistics
from castgan.scoring.classes import Predictions
from castgan.scoring.comparison import Contrasts, OnSubset, compare, paired_differences
from castgan.scoring.published import rank_tests

PAIR = Contrasts([("a", "b")], [("a", "b")], ["auc"])


def test_holm_by_hand():
    assert permutation.holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])


@given(st.lists(st.integers(-5, 5), min_size=2, max_size=11))
def test_every_swap_gives_scipys_exact_p(leads):
    (found,) = permutation.swap_tests(lambda swaps: np.where(swaps, -1, 1) @ np.c_[leads], len(leads), 1)
    peer = stats.permutation_test([leads], np.sum, permutation_type="samples", n_resamples=np.inf)
    assert (found.p, found.is_bound) == (pytest.approx(peer.pvalue), False)


@pytest.mark.parametrize("ahead", [22, 27, 30])
def test_random_swaps_come_near_the_sign_test(ahead):
    leads = np.c_[[1] * ahead + [-1] * (40 - ahead)]
    (found,) = permutation.swap_tests(lambda swaps: np.where(swaps, -1, 1) @ leads, 40, family=1000)
    assert found.p == pytest.approx(stats.binomtest(ahead, 40).pvalue, rel=0.3)  # three standard errors


def test_whole_patients_change_places():
    """The peer swaps the ranks of each patient's three images by hand."""
    random, patients = np.random.default_rng(0), np.repeat(range(8), 3)
    answers = np.tile([0, 1, 1], 8)
    scores = [skill * answers + random.normal(size=24) for skill in (0.5, 2)]
    ranks = stats.rankdata(scores, axis=1)

    def gain(signs):
        swapped = (signs < 0)[patients]
        return np.diff([roc_auc_score(answers, np.where(swapped, *sides)) for sides in (ranks[::-1], ranks)])[0]

    peer = stats.permutation_test([np.ones(8)], gain, permutation_type="samples", vectorized=False)
    conditions = {name: [Predictions.of(np.c_[answers], np.c_[each])] for name, each in zip("ab", scores, strict=True)}
    (found,) = compare(conditions, patients, ["auc"], PAIR)["differences"]["auc"]
    assert (found["difference"], found["p"]) == pytest.approx((peer.statistic, peer.pvalue))


@pytest.mark.parametrize(("patients", "verdict"), [(1, "too few patients"), (5, "too few patients"), (6, "higher")])
def test_many_images_do_not_make_up_for_few_patients(patients, verdict):
    scores = {"auc": pd.DataFrame({"a": np.zeros(600), "b": 1.0})}
    (found,) = paired_differences(scores, pd.Series(np.arange(600) % patients), PAIR)["auc"]
    assert (found["verdict"], found["p_holm"], found["ci"]) == (verdict, 2 / 64 if patients == 6 else None, None)


def test_a_planted_difference_is_found_and_only_primary_contrasts_share_the_correction():
    random, pairs = np.random.default_rng(0), list(combinations("abc", 2))
    scores = pd.DataFrame(random.normal(size=(60, 1)) + random.normal([0, 0, 0.5], 0.2, (60, 3)), columns=list("abc"))
    found = paired_differences({"psnr": scores}, pd.Series(range(60)), Contrasts(pairs, pairs[:2], ["psnr"]))["psnr"]
    assert [pair["verdict"] for pair in found] == ["no difference shown", "higher", None]
    assert (found[1]["p_holm"], found[1]["p_is_bound"]) == (pytest.approx(2 / 2001), True)
    assert found[1]["ci"][0] < 0.5 < found[1]["ci"][1]
    tests = rank_tests(scores)
    assert tests["friedman"]["p"] < 1e-6
    assert tests["wilcoxon"][1]["p_bonferroni"] == pytest.approx(3 * stats.wilcoxon(scores["a"] - scores["c"]).pvalue)


def test_a_lucky_seed_is_no_finding():
    random, answers = np.random.default_rng(0), np.c_[np.arange(400) % 2]

    def verdict(*skills):
        runs = [Predictions.of(answers, skill * answers + random.normal(size=(400, 1))) for skill in skills]
        found = compare({"a": runs[:3], "b": runs[3:]}, range(400), ["auc"], PAIR, resamples=200)
        return found["differences"]["auc"][0]["verdict"]

    assert (verdict(1, 1, 1, 1, 1, 4), verdict(1, 1, 1, 3, 3, 3)) == ("no difference shown", "higher")


def test_a_subset_scores_as_it_does_alone():
    random, rows = np.random.default_rng(0), np.array([7, 2, *range(10, 48)])
    scorer = Predictions.of(np.c_[np.arange(40) % 2], random.random((40, 1)))
    found = compare({"a": [OnSubset(scorer, rows)]}, range(60), ["auc"])["scores"]["a"]
    alone = compare({"a": [scorer]}, range(40), ["auc"])["scores"]["a"]
    assert (found["auc"], found["auc_ci"]) == (alone["auc"], pytest.approx(alone["auc_ci"], abs=0.02))


@pytest.mark.parametrize("successes", [0, 3, 250, 500])
def test_with_one_image_each_a_share_has_clopper_and_pearsons_interval(successes):
    found = statistics.estimate_share(pd.Series(np.arange(500) < successes), pd.Series(range(500)))
    assert found["ci"] == pytest.approx(stats.binomtest(successes, 500).proportion_ci(), abs=3e-4)


@given(st.lists(st.booleans(), min_size=10, max_size=40), st.integers(2, 5))
def test_copies_of_an_image_add_no_certainty(answers, copies):
    patients = np.arange(len(answers))
    once, often = (
        statistics.estimate_share(pd.Series(np.repeat(answers, count)), pd.Series(np.repeat(patients, count)))["ci"]
        for count in (1, copies)
    )
    assert often == pytest.approx(once)


def test_a_medians_interval_is_that_of_the_order_statistics():
    values = pd.Series(np.random.default_rng(0).permutation(200))
    found = statistics.estimate_quantile(values, pd.Series(range(200)))["ci"]
    assert found == pytest.approx(stats.quantile_test(values).confidence_interval(), abs=1)
    assert statistics.estimate_quantile(values, pd.Series(np.arange(200) % 30), 0.1)["ci"] is None


def test_a_means_interval_is_students():
    values = pd.Series(np.random.default_rng(0).normal(size=15))
    found = statistics.estimate(values.repeat(3), pd.Series(range(15)).repeat(3))["ci"]
    assert found == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval(), abs=0.02)
