"""The manifest: a CSV with a row for each image.

In memory it is a DataFrame of text, with "" for what is unknown. Flags are "1" or "0", and paths are absolute.
"""

import os
from pathlib import Path

import pandas as pd

from castgan.errors import UsageError
from castgan.manifests.paths import locate
from castgan.manifests.tables import read_rows
from castgan.runs import atomic

PATHS = ("image", "target", "labels", "masks")
FLAGS = ("cast", "fracture", "metal")
COLUMNS = (*PATHS, "patient", *FLAGS, "projection", "split", "source")
PARTS = ("train", "val", "test")
EXCLUDED = "excluded"

# Excel writes TRUE and FALSE in its own language.
YES = ("1", "1.0", "1,0", "1.00", "1,00", "yes", "y", "true", "wahr", "vrai", "verdadero", "vero", "waar")
NO = ("0", "0.0", "0,0", "0.00", "0,00", "no", "n", "false", "falsch", "faux", "falso", "onwaar")
_FLAG_SPELLINGS = dict.fromkeys(YES, "1") | dict.fromkeys(NO, "0")
_PART_SPELLINGS = {part: part for part in (*PARTS, EXCLUDED)} | {
    "training": "train",
    "valid": "val",
    "validation": "val",
}


def read_table(path: Path, required: tuple[str, ...]) -> pd.DataFrame:
    """A table as text, so that patient 007 stays 007. The index is the row number that a spreadsheet shows."""
    header, rows = read_rows(path, required)
    table = pd.DataFrame(list(rows.values()), list(rows), header, str).drop(columns="", errors="ignore")
    for name in required:
        if (empty := table[name] == "").any():
            raise UsageError(f"{path}, row {empty.idxmax()}: {name} is empty")
    if "fracture_class" in table and (odd := ~table["fracture_class"].str.fullmatch(r"\d*(\.0)?")).any():
        raise UsageError(f"{path}, row {odd.idxmax()}: fracture_class must be a whole number")
    if "split" in table:
        table["split"] = _spelled_alike(path, table["split"], _PART_SPELLINGS)
    return table.assign(**{name: as_flags(path, table[name]) for name in FLAGS if name in table})


def as_flags(path: Path, column: pd.Series) -> pd.Series:
    return _spelled_alike(path, column, _FLAG_SPELLINGS)


def read_manifest(path: Path) -> pd.DataFrame:
    table = complete(read_table(path, required=("image",)))
    cells, located = table["image"], locate(table[list(PATHS)].to_numpy().flat, path)
    for name in PATHS:
        table[name] = table[name].map(located).astype(str)
    # An encoding can only be guessed, and a wrong guess shows as accented names that lead nowhere.
    lost = [(row, cell) for row, cell in cells.items() if not (cell.isascii() or Path(table.at[row, "image"]).exists())]
    for row, cell in lost[:1]:
        if cell.encode() not in path.read_bytes():
            raise UsageError(f"{path}, row {row}: there is no file {cell}. If its accents are wrong, save as CSV UTF-8")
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


def _spelled_alike(path: Path, column: pd.Series, spellings: dict[str, str]) -> pd.Series:
    values = column.str.lower().map(spellings | {"": ""})
    if (unknown := values.isna()).any():
        row, choices = unknown.idxmax(), " or ".join(dict.fromkeys(spellings.values()))
        raise UsageError(f"{path}, row {row}: {column.name} is {column[row]!r}, and must be {choices}")
    return values
