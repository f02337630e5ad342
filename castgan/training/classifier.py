"""The cast gate: fine-tune an ImageNet network to tell which images have a cast."""

from pathlib import Path
from typing import Self

import pandas as pd
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from castgan.data.datasets import Example, Examples
from castgan.data.simulated import Framing, LabelledExamples, cast_free
from castgan.networks.architecture import Architecture
from castgan.networks.backbones import pretrained
from castgan.networks.classifier import Classifier
from castgan.networks.weights import Weights
from castgan.training.method import Method
from castgan.training.settings import TrainingSettings

LABEL_SMOOTHING = 0.02  # cast labels have errors


class ClassifierSettings(TrainingSettings):
    network: str = "mobilenetv3_small_100.lamb_in1k"
    """A timm model."""
    imagenet: bool = True
    """Start from its ImageNet weights."""
    size: PositiveInt = 320
    epochs: PositiveInt = 20
    batch_size: PositiveInt = 16
    learning_rate: PositiveFloat = 2e-4
    warmup_steps: NonNegativeInt = 30
    adam_betas: tuple[float, float] = (0.9, 0.99)
    simulated_share: float = Field(0.5, ge=0, le=1)
    """Share of the casts in training that are simulated. Validation uses the real ones."""

    @property
    def architecture(self) -> Architecture:
        return Architecture("classifier", backbone=self.network)

    def shaped_like(self, weights: Weights) -> Self:
        name = weights.architecture.backbone
        return self.replace(network=name, size=weights.size, imagenet=False) if name else self


class CastClassifier(Method):
    name = "classifier"
    paired = False
    needs = "rows with cast = 0"
    settings: ClassifierSettings

    def __init__(self, settings: ClassifierSettings) -> None:
        super().__init__()
        self.settings = settings
        self.networks = nn.ModuleDict({"detect": Classifier(settings.network).eval()})

    def load_backbones(self, file: Path | None) -> None:
        if self.settings.imagenet:
            imagenet = pretrained(self.settings.network, file)
            imagenet.reset_classifier(1)  # type: ignore[operator]
            self.networks["detect"].get_submodule("body").load_state_dict(imagenet.state_dict())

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
