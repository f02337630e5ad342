"""castgan under torchrun, with each process recording what it saw and what it ended with."""

import sys
from pathlib import Path

import torch

from castgan.cli import main
from castgan.training.state import TrainingState

advance, seen = TrainingState.advance, []


def recording(state, batches):
    seen.extend((batch["cast"].sum().item(), batch["clean"].sum().item()) for batch in batches)
    losses = advance(state, batches)
    record = {"processes": state.accelerator.num_processes, "batches": seen, "weights": state.trained}
    torch.save(record, Path(sys.argv[-1], f"process {state.accelerator.process_index}.pt"))
    return losses


TrainingState.advance = recording
raise SystemExit(main())
