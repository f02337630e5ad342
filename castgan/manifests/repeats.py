"""Several rows for one image."""

import pandas as pd

from castgan.errors import UsageError

# One image may be half of several pairs, and may come in through several manifests.
MAY_DIFFER = ("image", "target", "source")


def refuse_contradictions(table: pd.DataFrame, place: str) -> None:
    repeated = table[table["image"].duplicated(keep=False)]
    for column in table.columns.difference(MAY_DIFFER, sort=False):
        stated = repeated.loc[repeated[column] != "", ["image", column]].drop_duplicates()
        if (clashes := stated["image"].duplicated()).any():
            image = stated["image"][clashes].iloc[0]
            first, second = stated[column][stated["image"] == image].iloc[:2]
            raise UsageError(f"{place} lists {image} twice, with {column} {first!r} and {second!r}")


def without_repeats(table: pd.DataFrame) -> pd.DataFrame:
    """One row for each image or pair, with all that its rows say. They must not contradict each other."""
    is_repeated = table["image"].duplicated(keep=False)
    if not is_repeated.any():
        return table
    table, repeated = table.copy(), table[is_repeated]
    for column in table.columns.difference(MAY_DIFFER):
        # Text sorts after the empty cell, so the greatest is the one that is stated.
        table.loc[is_repeated, column] = repeated.groupby("image")[column].transform("max")
    return table.drop_duplicates(["image", "target"])
