"""Splits by patient."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from castgan.data.manifest import PARTS, read_table
from castgan.errors import UsageError

Shares = tuple[float, float, float]
"""Training, validation and test, in any unit."""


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
    parts_of_patients = table[(table["patient"] != "") & (table["split"] != "")].groupby("patient")["split"].first()
    table = table.assign(split=table["split"].mask(table["split"] == "", table["patient"].map(parts_of_patients)))
    table = table.fillna({"split": "train"})
    training = table[table["split"] == "train"]
    if not (table["split"] == "val").any() and (training["patient"] != "").all():
        table.loc[training.index, "split"] = draw_split(training, (90, 10, 0), seed)
    return table


def recorded_split(table: pd.DataFrame, path: Path) -> pd.Series:
    """The part of each row, from a table of patients and their parts."""
    require_patients(table)
    recorded = read_table(path, required=("patient", "split"))
    refuse_leaks(recorded)
    parts = table["patient"].map(dict(zip(recorded["patient"], recorded["split"], strict=True)))
    if parts.isna().any():
        raise UsageError(f"{path} does not list patient {table['patient'][parts.isna()].iloc[0]}")
    return parts


def refuse_leaks(table: pd.DataFrame) -> None:
    known = table[(table["patient"] != "") & (table["split"] != "")]
    parts = known.groupby("patient")["split"].nunique()
    if (parts > 1).any():
        raise UsageError(f"patient {parts.idxmax()} is in more than one part of the split")


def require_patients(table: pd.DataFrame) -> None:
    if (unknown := table["patient"] == "").any():
        raise UsageError(
            f"splits are by patient, and {table['image'][unknown].iloc[0]} has none. Add a patient column, give "
            "--patient-pattern, or accept that a patient may be on both sides with --split-by-image"
        )


def _apportion(total: int, shares: Sequence[float]) -> np.ndarray:
    if min(shares) < 0 or sum(shares) <= 0:
        raise UsageError(f"shares cannot be negative or all zero: {shares}")
    return np.diff(np.rint(np.cumsum([0, *shares]) / sum(shares) * total).astype(int))
