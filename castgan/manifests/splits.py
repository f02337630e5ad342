"""Splits by patient."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from castgan.errors import UsageError
from castgan.manifests.manifest import EXCLUDED, PARTS, read_table
from castgan.manifests.patients import patient_key, spelled_once
from castgan.progress import console

Shares = tuple[float, float, float]
"""Training, validation and test, in any unit."""
PAPER_SHARES: Shares = (70, 15, 15)
PAPER_SEED = 42


def draw_split(table: pd.DataFrame, shares: Shares, seed: int, cast_shares: Shares | None = None) -> pd.Series:
    """The part of each row. Patients with and without a cast are shared out apart, within each source."""
    require_patients(table)
    patients = (
        table.assign(has_cast=table["cast"] == "1")
        .groupby("patient")
        .agg(source=("source", "min"), has_cast=("has_cast", "any"))
    )
    random = np.random.default_rng(seed)
    part_of: dict[str, str] = {}
    for (_, has_cast), stratum in patients.groupby(["source", "has_cast"]):
        counts = _apportion(len(stratum), cast_shares if has_cast and cast_shares else shares)
        part_of.update(zip(random.permutation(stratum.index), np.repeat(PARTS, counts).tolist(), strict=True))
    return table["patient"].map(part_of)


def hold_out_validation(table: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Give every row a part. Failing a validation part, a tenth of the training patients, if known, becomes one."""
    table = table.assign(split=patients_parts(table).replace("", "train"))
    training = table[table["split"] == "train"]
    if not (table["split"] == "val").any() and (training["patient"] != "").all():
        table.loc[training.index, "split"] = draw_split(training, (90, 10, 0), seed)
    return table


def patients_parts(table: pd.DataFrame) -> pd.Series:
    """The part of each row. A row without one has its patient's, if another row gives it."""
    known = table[(table["patient"] != "") & (table["split"] != "")].groupby("patient")["split"].first()
    return table["split"].mask(table["split"] == "", table["patient"].map(known).astype(object).fillna(""))


def without_excluded(table: pd.DataFrame) -> pd.DataFrame:
    is_excluded = table["split"] == EXCLUDED
    refuse_leaks(table[table["patient"].isin(table["patient"][is_excluded])])
    return table[patients_parts(table) != EXCLUDED].reset_index(drop=True)


def without_test_part(table: pd.DataFrame, warn: bool = True) -> pd.DataFrame:
    is_test = patients_parts(table) == "test"
    if warn and not is_test.any():
        console.print("The data has no test part, so no study can test on it later. `castgan data split` makes one.")
    return table[~is_test]


def draw_folds(table: pd.DataFrame, count: int, seed: int) -> np.ndarray:
    """The fold of each row, by patient, with the first class of `answers` spread evenly."""
    from sklearn.model_selection import StratifiedGroupKFold  # slow to import

    require_patients(table)
    strata, folds = [int(answers[0]) for answers in table["answers"]], np.zeros(len(table), int)
    if not 2 <= count <= min(table["patient"].nunique(), np.bincount(strata, minlength=1).max()):
        raise UsageError(
            f"{count} folds cannot be drawn from {len(table)} images of {table['patient'].nunique()} patients"
        )
    splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
    for fold, (_, rows) in enumerate(splitter.split(table, strata, table["patient"])):
        folds[rows] = fold
    return folds


def with_three_parts(table: pd.DataFrame) -> pd.DataFrame:
    """The data's own parts or, if it has no test part, the paper's shares of the patients at hand."""
    require_patients(table)
    if not (table["split"] == "test").any():
        table = table.assign(split=draw_split(table, PAPER_SHARES, PAPER_SEED))
        refuse_one_part(table)
        return table
    return hold_out_validation(table, PAPER_SEED)


def recorded_split(table: pd.DataFrame, path: Path) -> pd.Series:
    """The part of each row, from a table of patients and their parts."""
    require_patients(table)
    recorded = read_table(path, required=("patient", "split"))
    refuse_leaks(recorded.assign(patient=spelled_once(recorded["patient"])))
    part_of = dict(zip(recorded["patient"].map(patient_key), recorded["split"], strict=True))
    parts = table["patient"].map(patient_key).map(part_of)
    if parts.isna().any():
        raise UsageError(f"{path} does not list patient {table['patient'][parts.isna()].iloc[0]}")
    return parts


def refuse_leaks(table: pd.DataFrame) -> None:
    if patients := in_several_parts(table, "patient"):
        raise UsageError(f"patient {patients[0]} is in more than one part of the split")


def refuse_one_part(table: pd.DataFrame) -> None:
    """As happens where one name stands for everyone."""
    if table["split"].nunique() == 1:
        patients = table["patient"].unique()
        raise UsageError(
            f"all {len(table):,} images would be in the {table['split'].iloc[0]} part, since their only patients "
            f"are {', '.join(patients[:5])}. Each part needs patients of its own"
        )


def in_several_parts(table: pd.DataFrame, column: str) -> list:
    parts = table[(table[column] != "") & (table["split"] != "")].groupby(column)["split"].nunique()
    return parts.index[parts > 1].tolist()


def require_patients(table: pd.DataFrame) -> None:
    if (unknown := table["patient"] == "").any():
        raise UsageError(
            f"splits are by patient, and {table['image'][unknown].iloc[0]} has none, or a placeholder such as "
            "ANONYMOUS. Add a patient column, give --patient-pattern, or accept that a patient may be on both sides "
            "with --split-by-image"
        )


def _apportion(total: int, shares: Sequence[float]) -> np.ndarray:
    if min(shares) < 0 or sum(shares) <= 0:
        raise UsageError(f"shares cannot be negative or all zero: {shares}")
    return np.diff(np.rint(np.cumsum([0, *shares]) / sum(shares) * total).astype(int))
