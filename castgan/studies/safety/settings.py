"""The safety study's settings."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import NonNegativeInt, PositiveInt

from castgan.simulation.settings import Simulates
from castgan.studies.study import StudySettings


class SafetySettings(Simulates, StudySettings):
    part: Literal["val", "test"] = "test"
    """The part of the split to measure. Choose designs on val. Rows without a part count as test."""
    probes: PositiveInt = 4
    """Lines and fragments drawn into each real cast, and half as many of each other finding."""
    clean_images: PositiveInt | None = None
    """The most cast-free images and stored pairs from each source for the model alone. The command sees all."""
    features: bool = True
    """Measure the distance between ResNet-50's features of casts and of cast-free images."""
    fracture_class: NonNegativeInt = 0
    """The fracture's class in label files. A manifest's fracture_class column overrides it."""

    def without_effect(self) -> dict[str, str]:
        return {} if self.features else {"backbone": "no features are measured"}


@dataclass(frozen=True)
class SafetyPaths:
    gate: Path | None = None
    """A cast gate, in place of the bundled one."""
