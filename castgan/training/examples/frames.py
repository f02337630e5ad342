"""The first step of every example: a row's images on a square, whole or as a crop around the limb, and augmented."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.random import Generator

from castgan.imaging.geometry import Placement
from castgan.imaging.view import ViewName
from castgan.manifests.rows import Row, read_greys
from castgan.manifests.sampling import Order, source_weights
from castgan.simulation.limb import limb_in
from castgan.training.examples import crops
from castgan.training.examples.augmentation import Augmentation, Augmenter
from castgan.training.examples.base import Examples
from castgan.training.examples.crops import Frame, Loaded

TRUNK_PARTS = ("abdomen", "chest", "head", "hip", "pelvis", "shoulder", "skull", "spine")
UNSURE_PARTS = ("mixed",)


@dataclass(frozen=True)
class Framing:
    size: int
    """The longer side at which a network sees a whole image."""
    crop: int | None
    source_balance: float
    seed: int
    training: bool
    view: ViewName = "shown"
    augmentation: Augmentation = "full"


class Frames:
    """An endless, seeded series of a table's rows. Each `stream` has an order of its own."""

    def __init__(
        self, table: pd.DataFrame, framing: Framing, stream: tuple[int, ...], weights: np.ndarray | None = None
    ) -> None:
        self.rows, self.framing, self.seed = table.to_dict("records"), framing, (framing.seed, *stream)
        if weights is None:  # a larger image holds more crops, so it is shown more often
            weights = source_weights(
                table, framing.source_balance, table["side"].to_numpy(float) if framing.crop else 1
            )
        self.order, self.augment = Order(weights, self.seed), Augmenter(framing.augmentation)

    def __len__(self) -> int:
        return len(self.rows)

    def row(self, number: int) -> Row:
        return self.rows[self.order[number]]

    def draw(self, number: int, random: Generator, with_limb: bool = False, widen: bool = False) -> Frame:
        """A crop always knows its limb. `widen` lets augmentation open its collimator, as is done for a cast."""
        if self.framing.crop:
            return self.cut_out(self.load(self.row(number)), random, widen=widen)
        images = read_greys(self.row(number), view=self.framing.view)
        placement = Placement(images[0].shape, self.framing.size)
        canvases = np.dstack([placement.place(image) for image in images]).clip(0, 1)
        area = np.pad(np.ones(placement.scaled_shape, np.uint8), placement.margins)
        seed = int(np.random.SeedSequence([*self.seed, number]).generate_state(1)[0])
        canvases, area = self.augment(canvases, area, seed)
        images = [np.ascontiguousarray(canvas) for canvas in np.moveaxis(canvases, 2, 0)]
        limb = limb_in(images[-1]) if with_limb else None
        return Frame(images, area, limb and limb.resized(area.shape))

    def load(self, row: Row) -> Loaded:
        return crops.load(row, self.framing.size, self._crop, self.framing.view)

    def cut_out(
        self, loaded: Loaded, random: Generator, zooms: tuple[float, float] = crops.ZOOMS, widen: bool = False
    ) -> Frame:
        framing = self.framing
        if not framing.training:
            return crops.sampled(loaded, framing.size, self._crop, crops.Pose())
        if framing.augmentation == "full":
            return crops.at_any_pose(loaded, framing.size, self._crop, random, zooms, widen)
        pose = crops.upright_pose(loaded, random, may_mirror=framing.augmentation == "flip")
        return crops.sampled(loaded, framing.size, self._crop, pose)

    def preload(self) -> None:
        if self.framing.crop:
            crops.preload(self.rows, self.framing.size, self._crop, self.framing.view)

    @property
    def _crop(self) -> int:
        return self.framing.crop or self.framing.size


class FramedExamples(Examples):
    series: list[Frames]

    def preload(self) -> None:
        for frames in self.series:
            frames.preload()


def trunk_in(row: Row) -> float:
    """1 for a trunk, pelvis or head, 0 for a limb, and NaN where the manifest's `body_part` could be either."""
    part = row.get("body_part", "").lower()
    return np.nan if part in UNSURE_PARTS else float(part in TRUNK_PARTS)


def cast_free(table: pd.DataFrame) -> pd.DataFrame:
    """The rows without a cast, or failing those, the targets of pairs."""
    clean, pairs = table[table["cast"] == "0"], table[table["target"] != ""]
    return pairs if clean.empty else clean
