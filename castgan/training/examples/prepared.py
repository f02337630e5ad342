"""Examples from rows that already hold their pixels, so that no fold or model decodes a file again."""

import numpy as np
import pandas as pd
import torch

from castgan.manifests.sampling import Order
from castgan.networks.classifier import inputs_of
from castgan.training.examples.base import Example, Examples


class PreparedExamples(Examples):
    is_cheap = True

    def __init__(self, table: pd.DataFrame, channels: int, seed: int) -> None:
        self.rows, self.channels = table.filter(["pixels", "mask", "text", "answers"]).to_dict("records"), channels
        self.order, self.epoch_length = Order(np.ones(len(table)), (seed,)), len(table)

    def __getitem__(self, draw: int) -> Example:
        row = self.rows[self.order[draw]]
        return inputs_of(row, self.channels) | {"answers": torch.tensor(row["answers"])}
