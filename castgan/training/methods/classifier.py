"""Any timm network for a binary or multi-label column."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import kornia.augmentation as augment
import numpy as np
import pandas as pd
import torch
from kornia.augmentation.auto import RandAugment
from kornia.augmentation.auto.rand_augment.rand_augment import default_policy
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from castgan.networks.architecture import Architecture
from castgan.networks.backbones import load_imagenet
from castgan.networks.classifier import Classifier, size_options, trunk_arguments
from castgan.networks.weights import Weights
from castgan.scoring.classes import macro_auc
from castgan.training.examples.base import Example, Examples
from castgan.training.examples.prepared import PreparedExamples
from castgan.training.method import Method
from castgan.training.settings import TrainingSettings

GREY_POLICY = [
    operations for operations in default_policy if operations[0][0] not in ("color", "invert", "solarize_add")
]


class ClassifierSettings(TrainingSettings):
    network: str = "resnet18.tv_in1k"
    """A network's name in timm."""
    imagenet: bool = True
    """Start from its ImageNet weights."""
    size: int = Field(default=224, ge=32)  # on smaller images, oneDNN can give garbage gradients in bfloat16
    """The height, in pixels, that images are stretched to."""
    width: int | None = Field(default=None, ge=32)
    """Their width, if it differs."""
    equalise: bool = False
    """Clip the extreme greys and apply CLAHE."""
    standardise_each: bool = False
    """Standardise each image by its own mean and deviation, not by ImageNet's."""
    epochs: PositiveInt = 20
    batch_size: PositiveInt = 16
    learning_rate: PositiveFloat = 3e-4
    decay: Literal["linear", "cosine"] = "cosine"
    decay_share: float = Field(default=1, ge=0, le=1)
    adam_betas: tuple[float, float] = (0.9, 0.999)
    ema_half_life_steps: NonNegativeInt = 0
    validate_every: PositiveInt | None = None
    """Steps between validations and checkpoints. By default, an epoch."""
    validation_images: PositiveInt = 100_000
    dropout: float = Field(default=0, ge=0, lt=1)
    """Share of the last features that each step drops."""
    balance_classes: bool = False
    """Weight each class's positives as much, in all, as its negatives."""
    flips: Literal["none", "horizontal", "both"] = "horizontal"
    """The random mirrorings."""
    degrees: float = Field(default=10, ge=0, le=180)
    """The largest random turn."""
    translate: float = Field(default=0.05, ge=0, le=1)
    """The largest random shift, as a share of the side."""
    scale: float = Field(default=0.1, ge=0, lt=1)
    """The largest random change of size, as a share."""
    warp: float = Field(default=0, ge=0, le=1)
    """The strength of random perspective."""
    lighting: float = Field(default=0, ge=0, le=1)
    """The strength of random brightness and contrast."""
    rand_augment: bool = False
    """Also apply RandAugment's two random operations, at a magnitude of 9."""

    def without_effect(self) -> dict[str, str]:
        idle = super().without_effect()
        if self.source_balance:
            idle["source_balance"] = "a timm network sees every row once in an epoch"
        if self.view != "shown":
            idle["view"] = "a timm network sees images as shown"
        if not self.imagenet:
            idle["backbone"] = "the network does not start from ImageNet"
        return idle

    @property
    def shape(self) -> tuple[int, int]:
        return self.size, self.width or self.size

    def shaped_like(self, weights: Weights) -> Self:
        shape = {"network": weights.architecture.name, "standardise_each": weights.architecture.norm == "instance"}
        return self.replace(
            size=weights.size,
            imagenet=False,
            **shape,
            **{key: weights.details.get(key) for key in ("width", "equalise")},
        )


@dataclass(frozen=True)
class Task:
    classes: tuple[str, ...]
    channels: int = 1
    text_width: int = 0


class Classification(Method):
    """Its rows hold `pixels` and `answers`; see `examples.prepared`."""

    name = "classifier"
    paired = False
    needs = "rows with a known answer"
    settings: ClassifierSettings

    def __init__(self, settings: ClassifierSettings, task: Task) -> None:
        super().__init__()
        self.settings, self.task = settings, task
        network = Classifier(self.architecture, settings.dropout)
        network.require_size(settings.shape)
        self.networks = nn.ModuleDict({"classify": network})
        self.positive_weights = nn.Buffer(torch.ones(len(task.classes)))
        scales = 1 - settings.scale, 1 + settings.scale
        # A list, since kornia's modules have no state to train or save.
        self.moves = [
            augment.RandomHorizontalFlip(p=0 if settings.flips == "none" else 0.5),
            augment.RandomVerticalFlip(p=0.5 if settings.flips == "both" else 0),
            augment.RandomAffine(settings.degrees, (settings.translate,) * 2, scales, p=0.8),
            augment.RandomPerspective(settings.warp, p=0.8 if settings.warp else 0),
        ]
        self.policies = [RandAugment(2, 9, GREY_POLICY)] if settings.rand_augment else []

    @property
    def architecture(self) -> Architecture:
        settings, task = self.settings, self.task
        channels = {"in_channels": task.channels, "out_channels": len(task.classes)}
        norm: Any = "instance" if settings.standardise_each else "none"
        options = size_options(settings.network, settings.shape)
        return Architecture("timm", 0, task.text_width, 0, norm, name=settings.network, options=options, **channels)  # type: ignore[arg-type]

    @property
    def details(self) -> dict[str, Any]:
        return {"classes": list(self.task.classes)} | self.settings.model_dump(include={"width", "equalise"})

    @property
    def validation_batch(self) -> int:
        return self.settings.batch_size

    def load_backbones(self, file: Path | None) -> None:
        if self.settings.imagenet:
            trunk = self.networks["classify"].get_submodule("trunk")
            load_imagenet(trunk, self.settings.network, file, **trunk_arguments(self.architecture))

    def usable(self, table: pd.DataFrame) -> pd.DataFrame:
        return table

    def examples(self, table: pd.DataFrame, training: bool) -> Examples | None:
        if table.empty:
            return None
        if training and self.settings.balance_classes:
            positives = np.sum(table["answers"].tolist(), axis=0)
            self.positive_weights.copy_(torch.tensor((len(table) - positives).clip(1) / positives.clip(1)))
        return PreparedExamples(table, self.task.channels, self.settings.seed)

    def forward(self, batch: Example) -> dict[str, Tensor]:
        logits = self.networks["classify"](self.augmented(batch["images"]), batch.get("text"))
        return {
            "cross_entropy": binary_cross_entropy_with_logits(
                logits, batch["answers"], pos_weight=self.positive_weights
            )
        }

    def augmented(self, images: Tensor) -> Tensor:
        """From 8 bits, on the device. All channels move together."""
        with torch.autocast(images.device.type, enabled=False):
            images = images / 255
            for policy in self.policies:
                images = torch.cat([policy(image.clamp(0, 1)) for image in images.split(1)])
            for move in self.moves:
                images = move(images) if move.p else images
            if strength := self.settings.lighting:  # in logits, as fastai does it
                shift, stretch = strength * (2 * torch.rand(2, len(images), 1, 1, 1, device=images.device) - 1)
                grey = ((images[:, :1].logit(1e-4) + 2 * shift) * (2 * stretch).exp2()).sigmoid()
                images = torch.cat([grey, images[:, 1:]], dim=1)
        return images

    def measure(self, networks: nn.ModuleDict, batch: Example) -> tuple[dict[str, Tensor], list[Tensor]]:
        images = batch["images"] / 255
        return {"logits": networks["classify"](images, batch.get("text")), "answers": batch["answers"]}, [
            2 * images - 1
        ]

    def summarise(self, measurements: dict[str, Tensor]) -> dict[str, float]:
        """The best weights have the highest AUC, and of those the lowest loss."""
        logits, answers = measurements["logits"].cpu(), measurements["answers"].cpu()
        auc, loss = macro_auc(answers.numpy(), logits.numpy()), binary_cross_entropy_with_logits(logits, answers).item()
        return (
            {"loss": loss, "error": loss} if np.isnan(auc) else {"auc": auc, "loss": loss, "error": 1e-4 * loss - auc}
        )
