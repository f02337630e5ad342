"""Paired tests that swap two methods' results for whole patients, and the verdicts that follow."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from castgan.scoring.statistics import AT_ONCE

ALPHA = 0.05
FEWEST_SWAPS = 2000
SWAPS_PER_CONTRAST = 100  # so a corrected p can fall to 0.01, however many contrasts share the correction
ENOUGH_AS_LARGE = 100  # once so many swaps match the real difference, p is large and known to a tenth of itself
HIGHER, LOWER, NOT_SHOWN, TOO_FEW, IDENTICAL = "higher", "lower", "no difference shown", "too few patients", "identical"
UNTESTED = {"p": None, "p_holm": None, "p_is_bound": False, "verdict": None}


@dataclass(frozen=True)
class Test:
    p: float
    patients: int
    """Those whose results differ between the two methods. No other patient is evidence."""
    is_bound: bool = False
    """No random swap gave as large a difference, so more swaps might have given a smaller p."""


def swap_tests(differences: Callable[[np.ndarray], np.ndarray], patients: int, family: int) -> list[Test]:
    """A two-sided test for each measure, fine enough for a correction over `family` contrasts.

    `differences` takes (swaps, patients), true where a patient's two results change places, to (swaps, measures).
    """
    observed = np.abs(differences(np.zeros((1, patients), bool))[0]) - 1e-12  # rounding must not break a tie
    most = max(FEWEST_SWAPS, SWAPS_PER_CONTRAST * family)
    is_exact = 2 ** (patients - 1) <= most if patients < 64 else False
    # The real arrangement is one of the possible ones. A full list holds it, and a random one must be given it.
    tried = 0 if is_exact else 1
    as_large = np.full(len(observed), tried)
    for swaps in _every_swap(patients) if is_exact else _random_swaps(patients, most):
        as_large += (np.abs(differences(swaps)) >= observed).sum(axis=0)
        tried += len(swaps)
        if not is_exact and as_large.min() >= ENOUGH_AS_LARGE:
            break
    return [Test(float(count / tried), patients, bool(count == 1 and not is_exact)) for count in as_large]


def verdicts(tests: Sequence[Test], differences: Sequence[float]) -> list[dict[str, Any]]:
    """Holm's correction over one family. A p is withheld where no result at all could have been significant."""
    corrected = holm(np.array([test.p for test in tests]))
    at_best = holm(np.array([0 if test.is_bound else test.p for test in tests]))
    found: list[dict[str, Any]] = []
    for test, difference, p_holm, p_at_best in zip(tests, differences, corrected, at_best, strict=True):
        figures = {"p": test.p, "p_holm": float(p_holm), "p_is_bound": bool(p_at_best < p_holm)}
        smallest_possible = len(tests) * 2.0 ** (1 - test.patients)
        if p_holm < ALPHA:
            found.append(figures | {"verdict": HIGHER if difference > 0 else LOWER})
        elif smallest_possible < ALPHA:
            found.append(figures | {"verdict": NOT_SHOWN})
        else:
            found.append(UNTESTED | {"verdict": TOO_FEW if test.patients else IDENTICAL})
    return found


def holm(p_values: np.ndarray) -> np.ndarray:
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(stepped, 1)[np.argsort(order)]


def _every_swap(patients: int) -> Iterator[np.ndarray]:
    """The last patient stays, since swapping everyone only changes a difference's sign."""
    count = 2 ** max(patients - 1, 0)
    for start in range(0, count, AT_ONCE):
        yield (np.arange(start, min(start + AT_ONCE, count))[:, None] >> np.arange(patients) & 1).astype(bool)


def _random_swaps(patients: int, count: int) -> Iterator[np.ndarray]:
    random = np.random.default_rng(0)
    for _ in range(0, count, AT_ONCE):
        yield random.integers(2, size=(AT_ONCE, patients), dtype=bool)
