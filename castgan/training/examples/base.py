"""What every series of examples is. Images in an example are (1, H, W), from -1 to 1."""

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset, default_collate

Example = dict[str, Tensor]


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


def as_tensor(image: np.ndarray) -> Tensor:
    return torch.tensor(2 * image[None] - 1, dtype=torch.float32)
