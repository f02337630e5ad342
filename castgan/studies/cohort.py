"""The patients that a study may test on."""

import pandas as pd

from castgan.errors import UsageError
from castgan.manifests.rows import of_seen_patients, with_fingerprints
from castgan.manifests.splits import require_patients


def unseen(test: pd.DataFrame, seen: frozenset[int]) -> tuple[pd.DataFrame, int]:
    """The surveyed rows of the patients that no network has seen, and the number of patients left out."""
    require_patients(test)  # intervals resample them
    return without_seen(with_fingerprints(test), seen)


def without_seen(test: pd.DataFrame, seen: frozenset[int]) -> tuple[pd.DataFrame, int]:
    """The same for rows that are already surveyed."""
    was_seen = of_seen_patients(test, seen)
    if was_seen.all():
        raise UsageError(
            "no test patient is left: there are none, or a network was trained on them all. "
            "Give the same --split to every training command and to the study"
        )
    return test[~was_seen], test["patient"][was_seen].nunique()
