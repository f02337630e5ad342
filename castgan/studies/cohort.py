"""The patients that a study may test on. Every study asks `was_seen`."""

import pandas as pd

from castgan.errors import UsageError
from castgan.manifests.rows import of_seen_patients, survey, with_fingerprints
from castgan.manifests.splits import require_patients


def was_seen(rows: pd.DataFrame, seen: frozenset[int], everything: pd.DataFrame | None = None) -> pd.Series:
    """Whether each surveyed row's patient has an image among the fingerprints `seen`.

    That image may be one that the study does not use, so `everything` holds all rows of the data, under the same index.
    """
    known = rows[["patient", "fingerprints"]]
    if seen and everything is not None:
        others = everything[everything["patient"].isin(rows["patient"]) & ~everything.index.isin(rows.index)]
        known = pd.concat([known, survey(others)[["patient", "fingerprints"]]])
    return of_seen_patients(known, seen).loc[rows.index]


def unseen(
    test: pd.DataFrame, seen: frozenset[int], everything: pd.DataFrame | None = None
) -> tuple[pd.DataFrame, int]:
    """The surveyed rows of the patients that no network has seen, and the number of patients left out."""
    require_patients(test)  # intervals and tests take them whole
    test = with_fingerprints(test)
    is_seen = was_seen(test, seen, everything)
    if is_seen.all():
        raise UsageError(
            "no test patient is left: there are none, or a network was trained on them all. "
            "Give the same --split to every training command and to the study"
        )
    return test[~is_seen], test["patient"][is_seen].nunique()


def fingerprints_of(rows: pd.DataFrame) -> frozenset[int]:
    """What a network sees by training on these surveyed rows. One image can be filed under two patients."""
    return frozenset(fingerprint for row in rows["fingerprints"] for fingerprint in row)
