"""The balanced and the random set of Till et al. 2025."""

import numpy as np
import pandas as pd

from castgan.errors import UsageError
from castgan.manifests.manifest import YES
from castgan.studies.demographics import ages_of

EASY, DIFFICULT, NO_FRACTURE = "easy", "difficult", "no fracture"
STAND_IN = "a stand-in: the size of the fracture's box"
RATINGS = {EASY: False, "0": False, DIFFICULT: True, "hard": True, "1": True}


def with_difficulty(table: pd.DataFrame, balance_on: str, difficult_share: float) -> tuple[pd.DataFrame, str]:
    """The rows with a sure diagnosis and their `group`, from their fractures' `boxes`; and what the groups rest on."""
    if "diagnosis_uncertain" in table:
        table = table[~table["diagnosis_uncertain"].str.lower().isin(YES)]
    fractured = table[table["boxes"].map(len) > 0]
    if balance_on == "cast":
        is_difficult, basis = fractured["cast"] == "1", "the cast column"
    elif "difficulty" in table:
        is_difficult, basis = fractured["difficulty"].str.lower().map(RATINGS), "the difficulty column"
        if (unknown := is_difficult.isna()).any():
            raise UsageError(f"the difficulty of {fractured['image'][unknown].iloc[0]} must be easy or difficult")
    else:
        areas = fractured["boxes"].map(lambda boxes: (boxes[:, 2:4] - boxes[:, :2]).prod(axis=1).max())
        is_difficult, basis = areas.rank(method="first", pct=True) <= difficult_share, STAND_IN
    groups = is_difficult.map({True: DIFFICULT, False: EASY}).reindex(table.index, fill_value=NO_FRACTURE)
    return table.assign(group=groups), basis


def build_sets(table: pd.DataFrame, seed: int) -> dict[str, pd.Index]:
    """A quarter difficult, a quarter easy and half without a fracture; and as many rows drawn at random."""
    random = np.random.default_rng(seed)
    difficult, easy, sound = (
        table[table["group"] == name].sample(frac=1, random_state=random) for name in (DIFFICULT, EASY, NO_FRACTURE)
    )
    difficult = difficult.head(min(len(easy), len(sound) // 2))
    if difficult.empty:
        raise UsageError("the data needs easy fractures, difficult fractures, and images without one")
    fractures = difficult.index.append(_matched(difficult, easy))
    balanced = fractures.append(_matched(table.loc[fractures].sample(frac=1, random_state=random), sound))
    return {"balanced": balanced, "random": table.sample(len(balanced), random_state=random).index}


def _matched(cases: pd.DataFrame, pool: pd.DataFrame) -> pd.Index:
    """For each case, the unused row of the same projection, while there is one, that is nearest in age."""
    ages, pool_ages = (ages_of(rows).fillna(-100).to_numpy() for rows in (cases, pool))
    mismatch = {view: np.where(pool["projection"] == view, 0, 1000.0) for view in set(cases["projection"])}
    used, chosen = np.zeros(len(pool)), []
    for age, view in zip(ages, cases["projection"], strict=True):
        chosen.append((np.abs(pool_ages - age) + mismatch[view] + used).argmin())
        used[chosen[-1]] = np.inf
    return pool.index[chosen]
