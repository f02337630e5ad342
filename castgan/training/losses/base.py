"""What a further loss is given, and what it must say of itself."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from castgan.networks.generators.base import Maps
from castgan.networks.vgg import VggFeatures
from castgan.settings import Settings
from castgan.training.examples.base import Example


class VggSettings(Settings):
    perceptual_shrink: PositiveInt = 1
    """Shrink images by this factor before VGG16 sees them."""
    perceptual_stages: int = Field(default=2, ge=1, le=4)
    """How many of VGG16's relu2_2, relu3_3, relu4_3 and relu5_3 the perceptual loss and the critic read."""
    perceptual_every: PositiveInt = 1
    """Show VGG16 one pair in so many. It costs several times as much as the layer generator."""


@dataclass(frozen=True)
class Features:
    results: list[Tensor]
    targets: list[Tensor]
    pairs: int
    """The first so many are aligned. The rest are real casts' results, beside real cast-free images."""


@dataclass(frozen=True)
class Step:
    batch: Example
    results: Example
    """The generator's result for `cast`, and for each input that a loss asked for."""
    maps: Maps
    """What else the generator makes of `cast`."""
    vgg: VggFeatures | None
    vgg_every: int

    @cached_property
    def features(self) -> Features:
        """Computed once, however many losses read them."""
        assert self.vgg
        results, targets = self.results["cast"][:: self.vgg_every], self.batch["clean"][:: self.vgg_every]
        pairs = len(targets)
        if "real_cast" in self.results:
            results = torch.cat([results, self.results["real_cast"]])
            targets = torch.cat([targets, self.batch["real_clean"]])
        return Features(self.vgg(results), self.vgg(targets), pairs)


class Loss(nn.Module):
    name: ClassVar[str]
    """It is in use when the setting NAME_weight is above 0. Checkpoints keep its parameters under this name."""
    Options: ClassVar[type[Settings]]
    """Its settings, which become flags of `train pix2pix`. With `VggSettings` among them, it may read `features`."""
    inputs: ClassVar[tuple[str, ...]] = ()
    """Further images that the examples must hold and the generator must translate."""
    maps: ClassVar[tuple[str, ...]] = ()
    """The generator's maps that it teaches."""

    def __init__(self, settings: Any) -> None:
        super().__init__()
        self.settings, self.weight = settings, getattr(settings, f"{self.name}_weight")

    def begin(self, generator: nn.Module) -> None:
        """Called once the generator holds its first weights, also when a run resumes."""

    def compile_networks(self) -> None:
        """Hand what pays to torch.compile."""

    def forward(self, step: Step) -> dict[str, Tensor]:
        """Named, weighted losses."""
        raise NotImplementedError
