"""The cast gate: learn to tell which images have a cast."""

from typing import Literal, Self

import pandas as pd
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from castgan.data.datasets import Example, Examples
from castgan.data.simulated import Framing, LabelledExamples, cast_free
from castgan.networks.architecture import Architecture
from castgan.networks.weights import Weights
from castgan.training.method import Method
from castgan.training.settings import TrainingSettings

LABEL_SMOOTHING = 0.02  # cast labels have errors


class ClassifierSettings(TrainingSettings):
    size: int = Field(320, ge=32)
    """The longer side, in pixels, at which the network sees an image."""
    width: PositiveInt = 16
    """Channels in the first of five levels."""
    epochs: PositiveInt = 20
    batch_size: PositiveInt = 12
    """Images at once in each process."""
    optimizer: Literal["adam", "muon"] = "muon"
    learning_rate: PositiveFloat = 1e-3
    warmup_steps: NonNegativeInt = 30
    adam_betas: tuple[float, float] = (0.9, 0.99)
    simulated_share: float = Field(0.6, ge=0, le=1)
    """Share of the casts in training that are simulated. Validation uses the real ones."""

    @property
    def architecture(self) -> Architecture:
        return Architecture("classifier", 5, self.width, norm="none")

    def shaped_like(self, weights: Weights) -> Self:
        return self.replace(width=weights.architecture.width, size=weights.size or self.size)


class CastClassifier(Method):
    name = "classifier"
    paired = False
    needs = "rows with cast = 0"
    settings: ClassifierSettings

    def __init__(self, settings: ClassifierSettings) -> None:
        super().__init__()
        self.settings = settings
        self.networks = nn.ModuleDict({"detect": settings.architecture.build()})

    def examples(self, table: pd.DataFrame, training: bool) -> Examples | None:
        settings = self.settings
        framing = Framing(settings.size, settings.size, settings.equal_sources, settings.seed, training)
        return None if cast_free(table).empty else LabelledExamples(table, framing, settings.simulated_share * training)

    def forward(self, batch: Example) -> dict[str, Tensor]:
        wanted = batch["has_cast"].clamp(LABEL_SMOOTHING, 1 - LABEL_SMOOTHING)
        return {"cross_entropy": binary_cross_entropy_with_logits(self.networks["detect"](batch["image"]), wanted)}

    def measure(self, networks: nn.ModuleDict, batch: Example) -> tuple[dict[str, Tensor], list[Tensor]]:
        probability = networks["detect"](batch["image"]).sigmoid()
        return {"probability": probability, "has_cast": batch["has_cast"]}, [batch["image"]]

    def summarise(self, measurements: dict[str, Tensor]) -> dict[str, float]:
        errors = (measurements["probability"] - measurements["has_cast"]).abs()
        return {"accuracy": (errors < 0.5).float().mean().item(), "error": errors.square().mean().item()}
