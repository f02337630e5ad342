"""What studies share: exported images, and networks and predictions that are made once and kept."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd
import torch

from castgan import runs
from castgan.data.labels import format_boxes
from castgan.data.rows import pixels_digest, without_faults
from castgan.detection import yolo
from castgan.detection.exports import ORIGINAL, Version, export
from castgan.detection.settings import DetectorSettings
from castgan.metrics.boxes import CLASS
from castgan.networks.devices import choose_devices
from castgan.reports.progress import console
from castgan.training.classifier import Classification, ClassifierSettings, Task
from castgan.training.loop import Run, train

Trained = TypeVar("Trained", bound=Classification)


@dataclass(frozen=True)
class Workbench:
    """Everything in `folder` is named for its inputs and settings, so nothing stale is ever reused."""

    folder: Path
    hardware: yolo.Hardware

    def export(self, table: pd.DataFrame, size: int, versions: dict[str, Version] | None = None) -> pd.DataFrame:
        """Add each version's file. A row that a version does not change has its original."""
        on_gpu = choose_devices(self.hardware.device)[0].type == "cuda"
        with runs.locked(self.folder / "exports"):
            exported = export(table, self.folder / "exports", size, versions, on_gpu)
        table = table.join(without_faults(exported))
        return table.assign(**{name: table[name].mask(table[name] == "", table[ORIGINAL]) for name in versions or ()})

    def detector(self, name: str, settings: DetectorSettings, rows: pd.DataFrame) -> Path:
        settings = DetectorSettings(**settings.model_dump(include=set(DetectorSettings.model_fields)))
        content = [
            (Path(file).name, part, format_boxes(boxes, False))
            for file, part, boxes in rows[["file", "split", "boxes"]].values
        ]
        out = self.folder / f"detector-{runs.digest([yolo.identity(settings), content])}"
        if not (out / yolo.FINISHED).exists():
            console.print(f"{name}: {(rows['split'] == 'train').sum()} training images, into {out}")
        return yolo.train_detector(settings, rows, out, self.hardware)

    def classifier(self, settings: ClassifierSettings, task: Task, rows: pd.DataFrame) -> Path:
        return self.trained(lambda: Classification(settings, task), rows)[1]

    def trained(self, build: Callable[[], Trained], rows: pd.DataFrame) -> tuple[Trained, Path]:
        """The method with its last weights, and its run folder."""
        torch.manual_seed(0)
        method, hardware = build(), self.hardware
        key = runs.digest([method.settings.model_dump(), method.architecture, method.details, pixels_digest(rows)])
        run = Run(self.folder / f"{method.name}-{key}", None, hardware.backbone, hardware.device, hardware.workers)
        train(method, rows, run, warn=False)
        return method, run.out

    def boxes(
        self, ensembles: Sequence[Sequence[Path]], files: Iterable[str], box_class: int
    ) -> list[dict[str, np.ndarray]]:
        """Each ensemble's boxes of one class, by file."""
        files = sorted(set(files))
        stores = [
            self.folder
            / "boxes"
            / f"{runs.digest([[*map(runs.file_digest, models)], [Path(file).name for file in files]])}.npz"
            for models in ensembles
        ]
        if missing := [index for index, store in enumerate(stores) if not store.exists()]:
            found = yolo.predict([ensembles[index] for index in missing], files, self.hardware.device)
            for index, boxes in zip(missing, found, strict=True):
                with runs.atomic(stores[index]) as partial, partial.open("wb") as file:
                    np.savez(file, *boxes)
        results = []
        for store in stores:
            with np.load(store) as saved:
                results.append(
                    {
                        file: boxes[boxes[:, CLASS] == box_class]
                        for file, boxes in zip(files, saved.values(), strict=True)
                    }
                )
        return results
