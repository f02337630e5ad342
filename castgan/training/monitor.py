"""What a run shows of itself: progress, TensorBoard curves and sample sheets."""

from pathlib import Path
from types import TracebackType
from typing import Self

import numpy as np
from torch.utils.tensorboard import SummaryWriter

from castgan.imaging.files import write_image
from castgan.imaging.radiograph import Radiograph
from castgan.progress import progress_bar

TOTAL_SLACK = 0.05


class Monitor:
    def __init__(self, folder: Path, name: str, step: int, total_steps: int) -> None:
        self.folder, self.total_steps = folder, total_steps
        self.progress = progress_bar()
        self.task = self.progress.add_task(name, total=total_steps, completed=step)
        # purge_step hides what a killed run logged after its last checkpoint.
        self.board = SummaryWriter(str(folder / "tensorboard"), purge_step=step + 1)

    def __enter__(self) -> Self:
        self.progress.start()
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        self.progress.stop()
        self.board.close()

    def trained(self, step: int, total_steps: int, figures: dict[str, float]) -> None:
        # A new total makes the bar forget its pace, and a run against the clock has a new one at every step.
        if step > self.total_steps or abs(total_steps - self.total_steps) > TOTAL_SLACK * total_steps:
            self.total_steps = total_steps
        self.progress.update(self.task, completed=step, total=self.total_steps)
        for name, value in figures.items():
            self.board.add_scalar(f"train/{name}", value, step)

    def validated(self, step: int, figures: dict[str, float], sheet: np.ndarray, is_best: bool) -> None:
        for name, value in figures.items():
            self.board.add_scalar(f"validation/{name}", value, step)
        self.board.add_image("samples", sheet, step, dataformats="HW")
        write_image(self.folder / "samples" / f"{step:07d}.png", Radiograph(sheet))
        minutes_left = (self.progress.tasks[0].time_remaining or 0) / 60
        parts = [f"step {step} of {self.total_steps}", f"{minutes_left:.0f} min left"]
        parts += [f"{name} {value:.4g}" for name, value in figures.items() if name != "error"]
        self.progress.console.print(", ".join(parts) + (" (best)" if is_best else ""))
