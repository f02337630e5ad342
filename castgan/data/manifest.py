"""The manifest: a CSV with a row for each image.

In memory it is a DataFrame of text, with "" for what is unknown. Flags are "1" or "0", and paths are absolute.
"""

import csv
import os
from pathlib import Path

import pandas as pd

from castgan.errors import UsageError
from castgan.runs import atomic

PATHS = ("image", "target", "labels")
FLAGS = ("cast", "fracture", "metal")
COLUMNS = (*PATHS, "patient", *FLAGS, "projection", "split", "source")
PARTS = ("train", "val", "test")

_SPELLINGS = {
    **dict.fromkeys(
        FLAGS,
        dict.fromkeys(("1", "1.0", "yes", "y", "true"), "1") | dict.fromkeys(("0", "0.0", "no", "n", "false"), "0"),
    ),
    "split": {part: part for part in PARTS} | {"training": "train", "valid": "val", "validation": "val"},
}


def read_table(path: Path, required: tuple[str, ...]) -> pd.DataFrame:
    """A CSV as text, so that patient 007 stays 007. The index is the row number that a spreadsheet shows."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            header = file.readline()
        separator = max(",;\t", key=header.count)
        # With no header row declared, pandas refuses a row with too many cells instead of shifting it.
        table = pd.read_csv(path, sep=separator, header=None, dtype=str, na_filter=False, skip_blank_lines=False)
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text: save it as CSV UTF-8") from None
    except (OSError, ValueError, csv.Error) as error:
        raise UsageError(f"cannot read {path}: {str(error).strip()}") from None
    table = table.fillna("").apply(lambda column: column.str.strip()).set_axis(table.index + 1)
    table = (
        table.iloc[1:].set_axis(table.iloc[0].str.lower().tolist(), axis="columns").drop(columns="", errors="ignore")
    )
    if missing := [name for name in required if name not in table]:
        raise UsageError(f"{path}: row 1 has no {missing[0]!r} column; it has {', '.join(table.columns)}")
    if table.columns.has_duplicates:
        raise UsageError(f"{path}: row 1 has the column {table.columns[table.columns.duplicated()][0]!r} twice")
    table = table[(table != "").any(axis="columns")]
    for name in required:
        if (empty := table[name] == "").any():
            raise UsageError(f"{path}, row {empty.idxmax()}: {name} is empty")
    return table.assign(**{name: _spelled_alike(path, table[name]) for name in _SPELLINGS if name in table})


def read_manifest(path: Path) -> pd.DataFrame:
    table = complete(read_table(path, required=("image",)))
    folder = path.parent.resolve()
    for name in PATHS:
        table[name] = [cell and os.path.normpath(folder / cell.replace("\\", "/")) for cell in table[name]]
    return table


def write_manifest(path: Path, table: pd.DataFrame) -> None:
    folder = path.parent.resolve()
    relative = {
        name: [cell and Path(os.path.relpath(cell, folder)).as_posix() for cell in table[name]] for name in PATHS
    }
    in_use = [name for name in table if name == "image" or (table[name] != "").any()]
    write_table(path, table.assign(**relative)[in_use])


def write_table(path: Path, table: pd.DataFrame) -> None:
    with atomic(path) as partial:
        table.to_csv(partial, index=False, errors="backslashreplace")


def complete(table: pd.DataFrame) -> pd.DataFrame:
    """Give `table` every standard column, so that no reader has to ask."""
    return table.reindex(columns=list(dict.fromkeys([*COLUMNS, *table.columns]))).astype(object).fillna("").astype(str)


def _spelled_alike(path: Path, column: pd.Series) -> pd.Series:
    values = column.str.lower().map(_SPELLINGS[str(column.name)] | {"": ""})
    if (unknown := values.isna()).any():
        row, choices = unknown.idxmax(), " or ".join(dict.fromkeys(_SPELLINGS[str(column.name)].values()))
        raise UsageError(f"{path}, row {row}: {column.name} is {column[row]!r}, and must be {choices}")
    return values
