"""Who is in a test set: the counterpart of the paper's Table 1, from whichever columns the manifest has."""

from typing import Any

import pandas as pd

from castgan.reports.tables import Table

FLAGS = {"cast": "With a cast", "fracture": "With a fracture", "metal": "With metal"}
KINDS = {"sex": "Sex", "gender": "Sex", "laterality": "Side", "projection": "Projection", "source": "Source"}
MOST_KINDS = 12  # a column with more values holds something else


def demographics(rows: pd.DataFrame) -> dict[str, Any]:
    """Counts of images, and their patients' ages. `rows` has its fractures' `boxes`."""
    rows = rows.assign(fracture=["1" if len(boxes) else "0" for boxes in rows["boxes"]])
    counts = {label: int((rows[flag] == "1").sum()) for flag, label in FLAGS.items() if (rows[flag] != "").any()}
    for column, label in KINDS.items():
        if column in rows and (rows[column] != "").any() and rows[column].nunique() <= MOST_KINDS:
            kinds = rows[column].replace("", "unknown").value_counts().sort_index()
            counts |= {f"{label}: {kind}": int(count) for kind, count in kinds.items()}
    ages = ages_of(rows).dropna()
    return {
        "patients": rows["patient"].nunique(),
        "images": len(rows),
        "age": {"median": ages.median(), "least": ages.min(), "most": ages.max()} if len(ages) else None,
        "counts": counts,
    }


def ages_of(rows: pd.DataFrame) -> pd.Series:
    """NaN where unknown."""
    return pd.to_numeric(rows.get("age", pd.Series("", rows.index)).str.replace(",", "."), "coerce").astype(float)


def demographics_table(groups: dict[str, dict[str, Any]]) -> Table:
    """A column for each group. The first holds all the images."""
    whole = next(iter(groups.values()))
    rows = [
        ["", *groups],
        *([name.capitalize(), *(str(each[name]) for each in groups.values())] for name in ("patients", "images")),
    ]
    if whole["age"]:
        ages = (
            "{median:g} ({least:g} to {most:g})".format(**each["age"]) if each["age"] else ""
            for each in groups.values()
        )
        rows.append(["Age, median (range)", *ages])
    for label in whole["counts"]:
        counts = [(each["counts"].get(label, 0), each["images"]) for each in groups.values()]
        rows.append([label, *(f"{count} ({count / images:.1%})" for count, images in counts)])
    return rows
