from collections import Counter

import pytest
import torch

from castgan.training.batches import ECHO_GAP, training_batches
from castgan.training.examples.base import Examples
from castgan.training.state import start_accelerator


class Numbered(Examples):
    def __getitem__(self, draw):
        image = 10 * draw + torch.arange(4.0).view(1, 2, 2)
        return {"cast": image, "clean": -image}


def batches(numbers, echoes):
    found = training_batches(Numbered(), numbers, 1, start_accelerator("cpu", "auto"), 0, echoes)
    return [batch for _, batch in zip(numbers, found, strict=False)]


@pytest.mark.parametrize("echoes", [1, 3, 8])
def test_a_batch_returns_turned_another_way_and_still_aligned(echoes):
    found = batches(range(echoes * echoes * ECHO_GAP), echoes)
    assert all(batch["cast"].equal(-batch["clean"]) for batch in found)
    assert len({tuple(batch["cast"].flatten().tolist()) for batch in found}) == len(found)
    assert max(Counter(batch["cast"].min().item() for batch in found).values()) == echoes


@pytest.mark.parametrize("start", [1, 3, 7])
def test_a_later_start_gives_the_same_batches(start):
    torch.testing.assert_close(batches(range(start, 20), 3), batches(range(20), 3)[start:])
