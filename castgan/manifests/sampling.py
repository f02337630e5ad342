"""Which row to show next. A draw depends on its number alone, so a resumed run sees the same order."""

import numpy as np
import pandas as pd

MATCHED_ON = ("fracture", "metal", "projection", "source")
UNMATCHED_SHARE = 0.02


class Order:
    """An endless series of epochs, in each of which a row comes up in proportion to its weight."""

    def __init__(self, weights: np.ndarray, seed: tuple[int, ...]) -> None:
        self.bounds = np.cumsum(weights / weights.sum() * len(weights))[:-1]
        self.seed = seed
        self.epoch, self.rows = -1, np.empty(0, int)

    def __getitem__(self, draw: int) -> int:
        length = len(self.bounds) + 1
        epoch, position = divmod(draw, length)
        if epoch != self.epoch:
            # Systematic resampling: with equal weights, this is a plain shuffle.
            random = np.random.default_rng([*self.seed, epoch])
            self.epoch, self.rows = epoch, np.searchsorted(self.bounds, random.permutation(length) + random.random())
        return int(self.rows[position])


def source_weights(table: pd.DataFrame, balance: float, within: np.ndarray | float = 1.0) -> np.ndarray:
    """A weight for each row. A `balance` of 1 makes all sources equal. `within` weighs the rows of one source."""
    weights = table.assign(weight=within)
    return (weights["weight"] / weights.groupby("source")["weight"].transform("sum") ** balance).to_numpy()


def matching_weights(clean: pd.DataFrame, casts: pd.DataFrame, cast_weights: np.ndarray) -> np.ndarray:
    """Weights that give the cast-free rows the cast rows' mix of fracture, metal, projection and source.

    Nearly every cast hides a fracture, so a CycleGAN on the raw mix learns to heal bones as it removes casts.
    A kind of cast image with no cast-free match is matched on fewer columns, fracture last of all.
    """
    weights = np.zeros(len(clean))
    shares = casts.assign(share=cast_weights / cast_weights.sum()).groupby(list(MATCHED_ON))["share"].sum()
    for kind, share in shares.items():
        matches = np.ones(len(clean), bool)
        for column, value in zip(MATCHED_ON, kind, strict=True):
            narrower = matches & (clean[column] == value).to_numpy()
            matches = narrower if narrower.any() else matches
        weights[matches] += share / matches.sum()
    # Kinds that never have a cast are still shown now and then.
    return (1 - UNMATCHED_SHARE) * weights + UNMATCHED_SHARE / len(clean)
