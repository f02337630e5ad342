"""The preprocessing study's settings."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import NonNegativeInt
from tyro.conf import UseAppendAction

from castgan.studies.detectors.settings import DetectorPaths, TrainingSetSettings

WITHOUT_TRAINING = {"detector_class", "false_alarms", "fracture_class", "phantoms", "published_tests"}


class PreprocessingSettings(TrainingSetSettings):
    """With the composition study's values, that study's detectors are reused."""

    detector_class: NonNegativeInt | None = None
    """The fracture's class in each --detector. By default, its only class or the one named fracture."""

    def without_effect(self) -> dict[str, str]:
        return super().without_effect() | {"synthetic_percents": "this study trains on no synthetic cast"}


@dataclass(frozen=True)
class PreprocessingPaths(DetectorPaths):
    detector: Annotated[tuple[tuple[Path, ...], ...], UseAppendAction] = ()
    """Trained ultralytics detectors, as .pt files or run folders. The study then trains none."""

    def given_detectors(self) -> dict[str, Path]:
        """By their last names, where those tell them apart."""
        paths = list(dict.fromkeys(path for group in self.detector for path in group))
        names = [path.name for path in paths]
        return {
            name if name and names.count(name) == 1 else str(path): path
            for name, path in zip(names, paths, strict=True)
        }

    def idle(self) -> dict[str, str]:
        if not self.detector:
            return {"detector_class": "no --detector is given"}
        of_training = [name for name in PreprocessingSettings.model_fields if name not in WITHOUT_TRAINING]
        return dict.fromkeys([*of_training, "backbone", "workers"], "with --detector, nothing is trained")
