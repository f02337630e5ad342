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
        return by_short_names({str(path): path for group in self.detector for path in group})

    def idle(self) -> dict[str, str]:
        if not self.detector:
            return {"detector_class": "no --detector is given"}
        of_training = [name for name in PreprocessingSettings.model_fields if name not in WITHOUT_TRAINING]
        return dict.fromkeys([*of_training, "backbone", "workers"], "with --detector, nothing is trained")


def by_short_names(paths: dict[str, Path]) -> dict[str, Path]:
    """A file goes by its own name where that tells it from the others, since a whole path crowds a figure."""
    names = [path.name for path in paths.values()]
    return {path.name if path.suffix and names.count(path.name) == 1 else given: path for given, path in paths.items()}
