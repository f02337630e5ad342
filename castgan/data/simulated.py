"""Examples whose casts are simulated as they are needed, so that none is ever seen twice."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch
from numpy.random import Generator
from torch import Tensor

from castgan.data.datasets import Example, Examples
from castgan.data.sampling import Order, source_weights
from castgan.data.views import View, view
from castgan.simulation.casts import add_cast
from castgan.simulation.lesions import add_lesions


@dataclass(frozen=True)
class Framing:
    size: int
    crop: int
    equal_sources: bool
    seed: int
    training: bool


@dataclass(frozen=True)
class Shares:
    simulated: float
    unchanged: float
    real_probes: float


class Views:
    """An endless, seeded series of views of a table's rows."""

    def __init__(self, table: pd.DataFrame, framing: Framing, stream: int, weights: np.ndarray | None = None) -> None:
        self.rows, self.framing = table.to_dict("records"), framing
        if weights is None:  # a larger image holds more anatomy, so it is shown more often
            weights = source_weights(table, framing.equal_sources, table["side"].to_numpy(float))
        self.order = Order(weights, (framing.seed, stream))

    def __len__(self) -> int:
        return len(self.rows)

    def draw(self, number: int, random: Generator, widen: bool = False) -> View:
        framing = self.framing
        return view(
            self.rows[self.order[number]], framing.size, framing.crop, random if framing.training else None, widen
        )


class MixedExamples(Examples):
    """Stored pairs, simulated pairs and cast-free images. `probe` is a cast, and `probed` the same with lesions."""

    def __init__(self, table: pd.DataFrame, framing: Framing, shares: Shares, probe_every: int) -> None:
        unpaired = table["target"] == ""
        self.pairs = Views(table[~unpaired], framing, 1)
        self.clean = Views(cast_free(table), framing, 2)
        self.real = Views(table[unpaired & (table["cast"] == "1")], framing, 3)
        self.shares = shares if self.pairs else replace(shares, simulated=1)
        self.probe_every, self.framing = probe_every, framing
        self.epoch_length = len(self.clean)

    def __getitem__(self, draw: int) -> Example:
        random = np.random.default_rng([self.framing.seed, draw])
        unchanged = random.random() < self.shares.unchanged
        if unchanged or random.random() < self.shares.simulated:
            seen = self.clean.draw(draw, random, widen=not unchanged)
            clean = with_lesions(seen, random)
            cast = clean if unchanged else with_cast(clean, seen, random)
        else:
            seen = self.pairs.draw(draw, random)
            cast, clean = seen.images
        example = {"cast": as_tensor(cast), "clean": as_tensor(clean), "area": torch.tensor(seen.area[None] > 0)}
        if draw % self.probe_every:
            return example | dict.fromkeys(("probe", "probed"), example["cast"])

        # A real cast has no target, but what is drawn into it must still come out.
        if self.real and random.random() < self.shares.real_probes:
            seen = self.real.draw(draw, random)
            cast = seen.images[0]
        probed = (
            add_lesions(cast, seen.limb, random, fractures=4, hardware=int(random.integers(3))) if seen.limb else cast
        )
        return example | {"probe": as_tensor(cast), "probed": as_tensor(probed)}


class UnpairedViews(Examples):
    def __init__(self, casts: Views, clean: Views) -> None:
        self.casts, self.clean = casts, clean
        self.epoch_length = max(len(casts), len(clean))

    def __getitem__(self, draw: int) -> Example:
        random = np.random.default_rng([self.casts.framing.seed, draw])
        cast, clean = self.casts.draw(draw, random), self.clean.draw(draw, random)
        return {"cast": as_tensor(cast.images[0]), "clean": as_tensor(clean.images[0])}


class LabelledExamples(Examples):
    """Whole images, half of them with a cast. Nearly every real cast hides a fracture, and simulated ones need not."""

    def __init__(self, table: pd.DataFrame, framing: Framing, simulated_share: float) -> None:
        self.clean, self.casts = Views(cast_free(table), framing, 1), Views(table[table["cast"] == "1"], framing, 2)
        self.simulated_share, self.framing = simulated_share if self.casts else 1, framing
        self.epoch_length = len(table)

    def __getitem__(self, draw: int) -> Example:
        random, (number, has_cast) = np.random.default_rng([self.framing.seed, draw]), divmod(draw, 2)
        if has_cast and random.random() >= self.simulated_share:
            image = self.casts.draw(number, random).images[0]
        else:
            seen = self.clean.draw(number, random)
            image = with_lesions(seen, random) if self.framing.training else seen.images[0]
            has_cast = bool(has_cast and seen.limb)
            image = with_cast(image, seen, random) if has_cast else image
        return {"image": as_tensor(image), "has_cast": torch.tensor(float(has_cast))}


def cast_free(table: pd.DataFrame) -> pd.DataFrame:
    """The rows without a cast, or failing those, the targets of pairs."""
    clean, pairs = table[table["cast"] == "0"], table[table["target"] != ""]
    return pairs if clean.empty else clean


def with_lesions(seen: View, random: Generator) -> np.ndarray:
    clean = seen.images[-1]
    return add_lesions(clean, seen.limb, random, random.poisson(1), random.poisson(0.45)) if seen.limb else clean


def with_cast(clean: np.ndarray, seen: View, random: Generator) -> np.ndarray:
    return np.where(seen.area, add_cast(clean, random, seen.limb), clean) if seen.limb else clean


def as_tensor(image: np.ndarray) -> Tensor:
    return torch.tensor(2 * image[None] - 1, dtype=torch.float32)
