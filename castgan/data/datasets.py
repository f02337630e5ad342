"""Training examples. Each holds `cast` and `clean`, of shape (1, size, size) and from -1 to 1."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.utils.data import Dataset, default_collate

from castgan.data.augmentation import Augmentation, Augmenter
from castgan.data.rows import read_greys
from castgan.data.sampling import Order
from castgan.imaging.geometry import Placement
from castgan.imaging.view import ViewName

Example = dict[str, Tensor]


class Canvases:
    """An endless, seeded series of a table's rows, placed on the canvas and augmented."""

    def __init__(
        self,
        table: pd.DataFrame,
        weights: np.ndarray,
        size: int,
        augmentation: Augmentation,
        seed: tuple[int, ...],
        view: ViewName = "shown",
    ) -> None:
        self.rows = table.to_dict("records")
        self.order = Order(weights, seed)
        self.augment = Augmenter(augmentation)
        self.size, self.seed, self.view = size, seed, view

    def __getitem__(self, draw: int) -> tuple[Tensor, Tensor]:
        """The row's images as (N, size, size), and the mask of the area that is not padding."""
        images = read_greys(self.rows[self.order[draw]], view=self.view)
        placement = Placement(images[0].shape, self.size)
        canvases = np.dstack([placement.place(image) for image in images]).clip(0, 1)
        area = np.zeros((self.size, self.size), np.uint8)
        area[placement.window] = 1
        seed = int(np.random.SeedSequence([*self.seed, draw]).generate_state(1)[0])
        canvases, area = self.augment(canvases, area, seed)
        return torch.tensor(2 * canvases - 1).permute(2, 0, 1).contiguous(), torch.tensor(area[None] > 0)


class Examples(Dataset[Example]):
    """Any whole number is an index. `epoch_length` of them make one pass over the rows."""

    epoch_length: int
    is_cheap = False
    """Whether a few loading processes are enough."""

    def preload(self) -> None:
        """Prepare what loading processes can share."""


def collate(examples: list[Example]) -> Example:
    """Stack each name over the examples that have it."""
    names = dict.fromkeys(name for example in examples for name in example)
    return {name: default_collate([example[name] for example in examples if name in example]) for name in names}


class PairedExamples(Examples):
    def __init__(self, pairs: Canvases) -> None:
        self.pairs = pairs
        self.epoch_length = len(pairs.rows)

    def __getitem__(self, draw: int) -> Example:
        images, area = self.pairs[draw]
        return {"cast": images[:1], "clean": images[1:], "area": area}


class UnpairedExamples(Examples):
    def __init__(self, casts: Canvases, clean: Canvases) -> None:
        self.casts, self.clean = casts, clean
        self.epoch_length = max(len(casts.rows), len(clean.rows))

    def __getitem__(self, draw: int) -> Example:
        return {"cast": self.casts[draw][0][:1], "clean": self.clean[draw][0][:1]}
