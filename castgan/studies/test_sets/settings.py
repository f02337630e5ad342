"""The test-sets study's settings."""

from typing import Literal

from pydantic import Field

from castgan.studies.companion import FoldedSettings


class TestSetSettings(FoldedSettings):
    classifiers: tuple[tuple[str, int, int], ...] = ()
    """For each classifier: its name in timm, its size and its batch size."""
    detectors: tuple[tuple[str, int], ...] = ()
    """For each detector: its network and its batch size."""
    balance_on: Literal["difficulty", "cast"] = "difficulty"
    """What counts as a difficult case."""
    difficult_share: float = Field(default=0.085, gt=0, lt=1)
    """Without a difficulty column, this share of the fractures, those with the smallest boxes, counts as difficult."""
    validation_share: float = Field(default=0.2, gt=0, lt=1)
    """Of each fold's training patients."""

    @property
    def starting_networks(self) -> list[str]:
        return [network for network, _ in self.detectors]

    def without_effect(self) -> dict[str, str]:
        listed = dict.fromkeys(
            ("classifier.network", "classifier.size", "classifier.batch_size"), "classifiers gives it"
        )
        listed |= dict.fromkeys(("detector.network", "detector.batch_size"), "detectors gives it")
        return super().without_effect() | listed
