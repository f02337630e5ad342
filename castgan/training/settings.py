"""The settings that methods share."""

from abc import abstractmethod
from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from castgan.data.augmentation import Augmentation
from castgan.data.views import Framing
from castgan.imaging.view import ViewName
from castgan.networks.architecture import LEVELS, Architecture, GeneratorName
from castgan.networks.devices import Precision
from castgan.networks.layers import Norm
from castgan.networks.weights import Weights
from castgan.settings import Settings


class TrainingSettings(Settings):
    size: PositiveInt = 1024
    """The longer side, in pixels, at which the network sees an image."""
    view: ViewName = "shown"
    """How the network sees an image: as a viewer shows it, or as its exposed field on a standard scale."""
    epochs: PositiveInt = 100
    steps: PositiveInt | None = None
    """Train for this many optimiser steps instead of whole epochs."""
    batch_size: PositiveInt = 1
    """Images at once in each process."""
    accumulate: PositiveInt = 1
    """Batches in each optimiser step."""
    optimizer: Literal["adam", "muon"] = "adam"
    learning_rate: PositiveFloat = 2e-4
    warmup_steps: NonNegativeInt = 0
    decay: Literal["linear", "cosine"] = "linear"
    decay_share: float = Field(default=0.5, ge=0, le=1)
    """The last share of the run, over which the learning rate falls to zero."""
    adam_betas: tuple[float, float] = (0.5, 0.999)
    muon_momentum: float = Field(default=0.95, ge=0, lt=1)
    ema_half_life_steps: NonNegativeInt = 500
    """Half-life of the running average of the weights, which is what gets saved. 0 turns it off."""
    source_balance: float = Field(default=0, ge=0, le=1)
    """At 0, each data set is shown in proportion to its size. At 1, all are shown equally often."""
    precision: Precision = "auto"
    store_float16: bool = False
    """Halve the weights files. Checkpoints stay exact."""
    seed: NonNegativeInt = 0
    validate_every: PositiveInt | None = 1000
    """Steps between validations, sample sheets and checkpoints."""
    validation_images: PositiveInt = 200
    """The most images that one validation scores."""
    settle_share: float = Field(default=0, ge=0, le=1)
    """Weights from this first share of the run are the best only until later ones exist."""
    phantoms: NonNegativeInt = 0
    """Without --data, train on this many drawn wrists."""

    @abstractmethod
    def shaped_like(self, weights: Weights) -> Self:
        """These settings with the architecture and size of `weights`, as far as they can describe them."""


class GeneratorSettings(TrainingSettings):
    generator: GeneratorName = "unet1024"
    width: PositiveInt = 64
    """Channels in the generator's first level."""
    max_width: PositiveInt = 512
    """Channels in its widest levels."""
    norm: Norm = "batch"
    attention: bool = False
    """Add a self-attention layer to a U-Net."""
    residual: bool = True
    """Have a U-Net predict the change to the image, not the image."""
    discriminator_width: PositiveInt = 64
    augmentation: Augmentation = "full"
    perceptual_shrink: PositiveInt = 1
    """Shrink images by this factor before the perceptual loss sees them."""
    echoes: int = Field(default=1, ge=1, le=8)
    """Train on each batch this many times, flipped and turned, so that a GPU need not wait for the simulator."""
    crop: PositiveInt | None = None
    """Train on squares of this many pixels around the limb, at any turn and zoom, in place of whole images."""

    @model_validator(mode="after")
    def _canvas_fits(self) -> Self:
        if self.size % self.architecture.stride:
            raise ValueError(f"{self.generator} needs a size that is a multiple of {self.architecture.stride}")
        if self.crop and self.crop % (multiple := max(self.architecture.stride, 32)):
            raise ValueError(f"{self.generator} needs a crop that is a multiple of {multiple}")
        return self

    def framing(self, training: bool) -> Framing:
        crop = self.crop if training and self.crop else self.size
        return Framing(self.size, crop, self.source_balance, self.seed, training, self.view)

    @property
    def architecture(self) -> Architecture:
        depth = LEVELS[self.generator]
        if self.generator == "layer":
            return Architecture("layer", depth, self.width, self.max_width, "none", residual=True)
        return Architecture("unet", depth, self.width, self.max_width, self.norm, self.attention, self.residual)

    def shaped_like(self, weights: Weights) -> Self:
        found = weights.architecture
        names = [name for name in LEVELS if LEVELS[name] == found.depth and name.startswith(found.family)]
        shape = {key: getattr(found, key) for key in ("width", "max_width", "norm", "attention", "residual")}
        return (
            self.replace(generator=names[0], size=weights.size or found.stride, view=weights.view, **shape)
            if names
            else self
        )
