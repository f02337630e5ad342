"""Measure the averaged networks, and draw their sample sheet."""

import numpy as np
import torch

from castgan.imaging.radiograph import in_8_bits
from castgan.training.batches import load_batches
from castgan.training.examples.base import Examples
from castgan.training.state import TrainingState

SHEET_COLUMNS = 8


@torch.no_grad()
def validate(state: TrainingState, examples: Examples, scored: bool) -> tuple[dict[str, float], np.ndarray]:
    """The averaged networks' figures, and a sheet with a column for each of the first examples."""
    method, accelerator = state.method, state.accelerator
    count = min(examples.epoch_length, method.settings.validation_images if scored else SHEET_COLUMNS)
    measured = []
    columns: list[torch.Tensor] = []
    state.averaged.eval()
    for batch in load_batches(examples, range(count), method.validation_batch, accelerator):
        with accelerator.autocast():
            measurements, pictures = method.measure(state.averaged, batch)
        measured.append(accelerator.gather_for_metrics(measurements))
        if len(columns) < SHEET_COLUMNS:
            columns.append(torch.cat(pictures, dim=2)[0, 0])
    state.averaged.train()
    sheet = in_8_bits((torch.cat(columns, dim=1).float().cpu().numpy() + 1) / 2)
    figures = method.summarise({name: torch.cat([batch[name] for batch in measured]) for name in measured[0]})
    return figures if scored else {}, sheet
