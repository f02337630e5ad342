"""What the loop needs from a method, and the settings that all methods have."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar, Self

import pandas as pd
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator
from torch import Tensor, nn
from torch.func import functional_call

from castgan.data.augmentation import Augmentation
from castgan.data.datasets import Example, Examples
from castgan.networks.architecture import UNET_LEVELS, Architecture, UNetName
from castgan.networks.devices import Precision
from castgan.networks.layers import Norm
from castgan.settings import Settings


class TrainingSettings(Settings):
    generator: UNetName = "unet1024"
    size: PositiveInt = 1024
    """Side of the square canvas, in pixels."""
    width: PositiveInt = 64
    """Channels in the generator's first level."""
    max_width: PositiveInt = 512
    """Channels in its widest levels."""
    norm: Norm = "batch"
    attention: bool = False
    """Add a self-attention layer to the generator."""
    residual: bool = True
    """Predict the change to the image, not the image."""
    discriminator_width: PositiveInt = 64

    epochs: PositiveInt = 100
    steps: PositiveInt | None = None
    """Train for this many optimiser steps instead of whole epochs."""
    batch_size: PositiveInt = 1
    """Images at once in each process."""
    accumulate: PositiveInt = 1
    """Batches in each optimiser step."""
    learning_rate: PositiveFloat = 2e-4
    decay_share: float = Field(0.5, ge=0, le=1)
    """The last share of the run, over which the learning rate falls to zero."""
    adam_betas: tuple[float, float] = (0.5, 0.999)
    ema_half_life_steps: NonNegativeInt = 500
    """Half-life of the running average of the weights, which is what gets saved. 0 turns it off."""
    augmentation: Augmentation = "full"
    equal_sources: bool = False
    """Show each data set equally often, whatever its size."""
    precision: Precision = "auto"
    seed: NonNegativeInt = 0

    validate_every: PositiveInt = 1000
    """Steps between validations, sample sheets and checkpoints."""
    validation_images: PositiveInt = 200
    """The most images that one validation scores."""
    phantoms: NonNegativeInt = 0
    """Without --data, train on this many drawn wrists."""

    @model_validator(mode="after")
    def _canvas_fits(self) -> Self:
        if self.size % self.architecture.stride:
            raise ValueError(f"{self.generator} needs a size that is a multiple of {self.architecture.stride}")
        return self

    @property
    def architecture(self) -> Architecture:
        levels = UNET_LEVELS[self.generator]
        return Architecture("unet", levels, self.width, self.max_width, self.norm, self.attention, self.residual)


class Method(nn.Module, ABC):
    """Networks, and the losses of one batch.

    The loop adds the losses up and takes one Adam step on all networks, so each loss must reach only the network
    that it trains. Buffers are state that differs between processes; checkpoints keep every process's.
    """

    name: ClassVar[str]
    paired: ClassVar[bool]
    settings: TrainingSettings
    generators: nn.ModuleDict
    discriminators: nn.ModuleDict

    def load_backbones(self, file: Path | None) -> None:  # noqa: B027 (most methods have none)
        """Fetch pretrained networks. A dry run never calls this."""

    @abstractmethod
    def examples(self, table: pd.DataFrame, augmentation: Augmentation) -> Examples | None:
        """The examples that `table` yields, or None if it lacks the rows for any."""

    @abstractmethod
    def forward(self, batch: Example) -> dict[str, Tensor]:
        """Named, weighted losses."""

    @abstractmethod
    def measure(self, generators: nn.ModuleDict, batch: Example) -> tuple[dict[str, Tensor], list[Tensor]]:
        """Measurements with a row for each image, and the pictures for the sample sheet."""

    @abstractmethod
    def summarise(self, measurements: dict[str, Tensor]) -> dict[str, float]:
        """Validation figures. The weights with the lowest `error` are the best."""


def frozen(network: nn.Module) -> Callable[[Tensor], Tensor]:
    """`network` as a judge: gradients pass through it to its input, and none reaches its weights."""
    weights = {name: parameter.detach() for name, parameter in network.named_parameters()}
    return lambda image: functional_call(network, weights, (image,))
