"""What studies share: copied images, and networks and predictions that are made once and kept."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import torch

from castgan import runs
from castgan.detection import predicting, yolo
from castgan.detection.copies import ORIGINAL, Version, make_copies
from castgan.detection.settings import DetectorSettings
from castgan.detection.stored import BEST
from castgan.inference.classification import Ensemble
from castgan.keys import key
from castgan.manifests.labels import format_boxes
from castgan.manifests.rows import without_faults
from castgan.networks.devices import choose_devices
from castgan.pipeline import GPU_THREADS
from castgan.progress import console
from castgan.scoring.boxes import CLASS
from castgan.studies.cluster.trainings import Trainings
from castgan.training.loop import CODE, Run, inputs_of, train
from castgan.training.methods.classifier import Classification, ClassifierSettings, Task

Trained = TypeVar("Trained", bound=Classification)


@dataclass(frozen=True)
class Store:
    """Everything in `folder` is named for the key of its inputs and code, so nothing stale is ever reused.

    On a cluster, a network is not there yet when its path is returned. Start all that are independent before reading
    any, and they train side by side.
    """

    folder: Path
    hardware: yolo.Hardware
    asked: list[tuple[dict[str, Any], Path]] = field(default_factory=list)

    @cached_property
    def trainings(self) -> Trainings:
        return Trainings(self.hardware.only_training)

    @property
    def detectors(self) -> list[dict[str, Any]]:
        """How each detector that was asked for had really been trained."""
        self.trainings.wait()
        found = []
        for asked, weights in self.asked:
            losses = [sum(epoch["losses"].values()) for epoch in yolo.history_of(weights)]
            found.append(asked | yolo.as_run(weights) | {"losses": losses})
        return found

    def copies(self, table: pd.DataFrame, size: int, versions: dict[str, Version] | None = None) -> pd.DataFrame:
        """Add each version's file. A row that a version does not change has its original."""
        at_once = GPU_THREADS if choose_devices(self.hardware.device)[0].type == "cuda" else 1
        copied = make_copies(table, self.folder / "copies", size, versions, at_once)
        table = table.join(without_faults(copied))
        return table.assign(**{name: table[name].mask(table[name] == "", table[ORIGINAL]) for name in versions or ()})

    def detector(self, name: str, settings: DetectorSettings, rows: pd.DataFrame) -> Path:
        settings = DetectorSettings(**settings.model_dump(include=set(DetectorSettings.model_fields)))
        content = [
            (Path(file).name, part, format_boxes(boxes, False))
            for file, part, boxes in rows[["file", "split", "boxes"]].values
        ]
        out = self.folder / f"detector-{key(yolo.identity(settings, self.hardware), content, code=yolo.CODE)}"

        def train_detector() -> None:
            if not runs.is_finished(out):
                console.print(f"{name}: {(rows['split'] == 'train').sum()} training images, into {out}")
            yolo.train_detector(settings, rows, out, self.hardware)

        self.trainings.start(out, train_detector)
        asked = {
            "name": name,
            "seed": settings.seed,
            "epochs": settings.epochs,
            "batch_size_asked": settings.batch_size,
        }
        self.asked.append((asked, out / BEST))
        return out / BEST

    def classifier(self, settings: ClassifierSettings, task: Task, rows: pd.DataFrame) -> Path:
        return self._started(lambda: Classification(settings, task), rows).out

    def ensemble(self, classifiers: list[Path]) -> Ensemble:
        self.trainings.wait()
        return Ensemble(classifiers, self.hardware.device)

    def trained(self, build: Callable[[], Trained], rows: pd.DataFrame) -> Trained:
        """The method with its last weights."""
        run = self._started(build, rows)
        self.trainings.wait()
        train(method := build(), rows, run, warn=False)  # which now only loads them
        return method

    def boxes(
        self, ensembles: Sequence[Sequence[Path]], files: Iterable[str], box_class: int
    ) -> list[dict[str, np.ndarray]]:
        """Each ensemble's boxes of one class, by file."""
        self.trainings.wait()
        files = sorted(set(files))
        names = [Path(file).name for file in files]
        archives = [self.folder / "boxes" / f"{key(list(models), names, code=yolo.CODE)}.npz" for models in ensembles]
        if missing := [index for index, archive in enumerate(archives) if not archive.exists()]:
            found = predicting.boxes_in([ensembles[index] for index in missing], files, self.hardware.device)
            for index, boxes in zip(missing, found, strict=True):
                with runs.atomic(archives[index]) as partial, partial.open("wb") as file:
                    np.savez(file, *boxes)
        results = []
        for archive in archives:
            with np.load(archive) as saved:
                results.append(
                    {
                        file: boxes[boxes[:, CLASS] == box_class]
                        for file, boxes in zip(files, saved.values(), strict=True)
                    }
                )
        return results

    def _started(self, build: Callable[[], Classification], rows: pd.DataFrame) -> Run:
        torch.manual_seed(0)
        method, hardware = build(), self.hardware
        run = Run(self.folder, None, hardware.backbone, hardware.device, hardware.workers)
        run_key = key(method.settings, method.architecture, method.details, inputs_of(rows, run), code=CODE)
        run = replace(run, out=self.folder / f"{method.name}-{run_key}")
        self.trainings.start(run.out, lambda: train(method, rows, run, warn=False))
        return run
