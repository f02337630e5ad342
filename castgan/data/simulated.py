"""Examples whose casts are simulated as they are needed, so that none is ever seen twice."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch
from numpy.random import Generator
from torch import Tensor

from castgan.data.datasets import Example, Examples
from castgan.data.rows import Row
from castgan.data.sampling import Order, matching_weights, source_weights
from castgan.data.views import Cutout, Framing, cut_out, load, preload
from castgan.simulation.casts import add_cast
from castgan.simulation.export import exported
from castgan.simulation.fields import ramp
from castgan.simulation.lesions import add_fractures, add_hardware, add_lesions, bare_bone_likelihood, bone_likelihood
from castgan.simulation.limb import Limb

NEIGHBOUR_SHARE = 0.12
REAL_PROBE_SHARE = 0.3  # with many more, a network learns to know real casts and to leave their texture on

BoneFinder = Callable[[np.ndarray, Limb], np.ndarray]


@dataclass(frozen=True)
class Shares:
    simulated: float
    unchanged: float


class Views:
    """An endless, seeded series of views of a table's rows."""

    def __init__(self, table: pd.DataFrame, framing: Framing, stream: int, weights: np.ndarray | None = None) -> None:
        self.rows, self.framing = table.to_dict("records"), framing
        if weights is None:  # a larger image holds more anatomy, so it is shown more often
            weights = source_weights(table, framing.source_balance, table["side"].to_numpy(float))
        self.order = Order(weights, (framing.seed, stream))

    def __len__(self) -> int:
        return len(self.rows)

    def row(self, number: int) -> Row:
        return self.rows[self.order[number]]

    def draw(self, number: int, random: Generator, widen: bool = False) -> Cutout:
        framing = self.framing
        return cut_out(load(self.row(number), framing), framing, random if framing.training else None, widen=widen)


class ViewExamples(Examples):
    views: list[Views]

    def preload(self) -> None:
        for views in self.views:
            preload(views.rows, views.framing)


class MixedExamples(ViewExamples):
    """Stored pairs, simulated pairs and cast-free images. One example in `extras_every` holds more:

    `probed` is a cast with lesions drawn in, and `probe` the same without. With `real`, `real_cast` and `real_clean`
    are unpaired images in the same mix of fracture, metal, projection and source.
    """

    def __init__(self, table: pd.DataFrame, framing: Framing, shares: Shares, extras_every: int, real: bool) -> None:
        is_pair, clean = table["target"] != "", cast_free(table)
        self.pairs, self.clean = Views(table[is_pair], framing, 1), Views(clean, framing, 2)
        self.views = [self.pairs, self.clean]
        self.real: dict[str, Views] = {}
        if real and len(casts := table[~is_pair & (table["cast"] == "1")]):
            weights = source_weights(casts, framing.source_balance)
            matched = Views(clean, framing, 4, matching_weights(clean, casts, weights))
            self.real = {"real_cast": Views(casts, framing, 3, weights), "real_clean": matched}
            self.views += self.real.values()
        self.shares = shares if self.pairs else replace(shares, simulated=1)
        self.extras_every, self.framing = extras_every, framing
        self.epoch_length = len(self.clean)

    def __getitem__(self, draw: int) -> Example:
        random = np.random.default_rng([self.framing.seed, draw])
        unchanged = random.random() < self.shares.unchanged
        if unchanged or random.random() < self.shares.simulated:
            seen = self.clean.draw(draw, random, widen=not unchanged)
            clean = with_lesions(seen, random)
            pair = [clean if unchanged else with_cast(clean, seen, random), clean]
            if seen.limb and random.random() < NEIGHBOUR_SHARE:
                beside = _beside(seen.limb, self.clean.draw(int(random.integers(len(self.clean))), random), random)
                pair = [image + (1 - image) * beside * seen.area for image in pair]
        else:
            seen = self.pairs.draw(draw, random)
            pair = seen.images
        cast, clean = exported(pair, seen.area, random) if self.framing.training else pair
        images = {"cast": cast, "clean": clean}
        number, offset = divmod(draw, self.extras_every)
        if not offset:
            probe, probed = cast, _probed(cast, clean, seen.limb, bare_bone_likelihood, random)
            for name, views in self.real.items():
                # Both get lesions, or a critic would take them for a sign of no cast, and have them invented.
                real = views.draw(number, random)
                images[name] = exported([with_lesions(real, random, bone_likelihood)], real.area, random)[0]
                if name == "real_cast" and random.random() < REAL_PROBE_SHARE:
                    probe = images[name]
                    probed = _probed(probe, probe, real.limb, bone_likelihood, random)
            images |= {"probe": probe, "probed": probed}
        return {name: as_tensor(image) for name, image in images.items()} | {"area": torch.tensor(seen.area[None] > 0)}


class UnpairedViews(ViewExamples):
    def __init__(self, casts: Views, clean: Views) -> None:
        self.casts, self.clean = self.views = [casts, clean]
        self.epoch_length = max(len(casts), len(clean))

    def __getitem__(self, draw: int) -> Example:
        random = np.random.default_rng([self.casts.framing.seed, draw])
        cast, clean = self.casts.draw(draw, random), self.clean.draw(draw, random)
        return {"cast": as_tensor(cast.images[0]), "clean": as_tensor(clean.images[0])}


def cast_free(table: pd.DataFrame) -> pd.DataFrame:
    """The rows without a cast, or failing those, the targets of pairs."""
    clean, pairs = table[table["cast"] == "0"], table[table["target"] != ""]
    return pairs if clean.empty else clean


def with_lesions(seen: Cutout, random: Generator, find_bone: BoneFinder = bare_bone_likelihood) -> np.ndarray:
    clean, limb = seen.images[-1], seen.limb
    return add_lesions(clean, find_bone(clean, limb), limb, random) if limb else clean


def _probed(
    cast: np.ndarray, anatomy: np.ndarray, limb: Limb | None, find_bone: BoneFinder, random: Generator
) -> np.ndarray:
    """Fractures or metal, never both: beside a plate, a lost line would cost next to nothing."""
    add = add_fractures if random.random() < 0.5 else add_hardware
    return add(cast, find_bone(anatomy, limb), limb, random, int(random.integers(2, 6))) if limb else cast


def _beside(limb: Limb, other: Cutout, random: Generator) -> np.ndarray:
    """Anatomy next to the cast, such as the chest or a helper's hand. It must come through unchanged."""
    anatomy = (other.images[-1] - (other.limb.air if other.limb else 0)).clip(0) * random.uniform(0.7, 1.8)
    return anatomy.clip(0, 1) * ramp((limb.maps[..., 0] - random.uniform(15, 45)) / 10)


def with_cast(clean: np.ndarray, seen: Cutout, random: Generator) -> np.ndarray:
    return np.where(seen.area, add_cast(clean, random, seen.limb), clean) if seen.limb else clean


def as_tensor(image: np.ndarray) -> Tensor:
    return torch.tensor(2 * image[None] - 1, dtype=torch.float32)
