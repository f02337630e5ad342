"""A manifest's column as the answers that a classifier learns."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from castgan.errors import UsageError
from castgan.manifests.manifest import NO, YES

AO_COLUMN, EPIPHYSEAL, NO_FRACTURE = "ao_classification", "epiphyseal", "no fracture"
# The paediatric code: bone and segment, r or u, D, M or E, and the pattern. Slashes are sometimes misplaced.
AO_CODE = re.compile(r"(2\d)([ru]?)[-/]([DME])/?(\d(?:\.\d)?)\.?")


def ao_classes(cell: str) -> set[str]:
    """A forearm code that names no bone, such as 23-M/2.1, means both. Codes of the hand stay as they are."""
    classes = set()
    for code in _entries(cell.replace(",", ";")):
        if match := AO_CODE.fullmatch(code):
            classes |= {f"{match[1]}{bone}-{match[3]}/{match[4]}" for bone in match[2] or "ru"}
        else:
            classes.add(code.replace(".(", "("))
    return classes or {NO_FRACTURE}


def with_answers(table: pd.DataFrame, column: str, most_classes: int | None = None) -> tuple[pd.DataFrame, list[str]]:
    """The rows whose answer is known, with their `answers` of 0 or 1 for each class; and the classes.

    A column holds flags, or names with semicolons between them. Classes are the most common ones outside the test part.
    """
    if column == EPIPHYSEAL and column not in table and AO_COLUMN in table:
        table = table.assign(epiphyseal=table[AO_COLUMN].map(_epiphyseal))
    if column not in table or (table[column] == "").all():
        raise UsageError(f"the data has no values in a column named {column!r}")
    cells = table[column].str.lower()
    if cells.isin([*YES, *NO, ""]).all():
        if (cells == "").any() and not cells.isin(NO).any():
            raise UsageError(f"{column} is never 0, and an empty cell means unknown. Write 0 where the answer is no")
        return table.assign(answers=list(cells.isin(YES).to_numpy(np.float32)[:, None]))[cells != ""], [column]
    strays = cells[~cells.isin([*YES, *NO, ""]) & ~cells.str.fullmatch(r"[\d; ]+")]
    if 0 < len(strays) < cells.isin([*YES, *NO]).sum():
        raise UsageError(f"the {column} of {table['image'][strays.index[0]]} is {strays.iloc[0]!r}, and most are flags")
    if column == AO_COLUMN:  # some fractures were never given a code
        table = table[(cells != "") | (table["fracture"] != "1")]
    labels = table[column].map(ao_classes if column == AO_COLUMN else _entries)
    counts = Counter(label for row in labels[table["split"] != "test"] for label in sorted(row))
    classes = [label for label, _ in counts.most_common(most_classes)]
    return table.assign(answers=[np.array([name in row for name in classes], np.float32) for row in labels]), classes


def is_frontal(table: pd.DataFrame) -> pd.Series:
    """An unknown projection counts as frontal."""
    return table["projection"].str.lower().isin(["", "1", "1.0", "ap", "pa", "frontal"])


def _entries(cell: str) -> set[str]:
    return {entry.strip() for entry in cell.split(";")} - {""}


def _epiphyseal(cell: str) -> str:
    """Whether the radius is broken through its epiphysis, not its metaphysis; unknown if neither or both."""
    segments = {code[4] for code in ao_classes(cell) if code.startswith(("23r-E", "23r-M"))}
    return {"E": "1", "M": "0"}.get("".join(segments), "")
