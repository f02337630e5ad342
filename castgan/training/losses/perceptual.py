"""The perceptual loss (Johnson et al. 2016)."""

from pydantic import NonNegativeFloat
from torch import Tensor

from castgan.networks.vgg import feature_distance
from castgan.training.losses.base import Loss, Step, VggSettings


class PerceptualOptions(VggSettings):
    perceptual_weight: NonNegativeFloat = 0
    """Weight of the VGG16 loss between the result and its target."""


class Perceptual(Loss):
    name, Options = "perceptual", PerceptualOptions

    def forward(self, step: Step) -> dict[str, Tensor]:
        features = step.features
        aligned = ([stage[: features.pairs] for stage in stages] for stages in (features.results, features.targets))
        return {"perceptual": self.weight * feature_distance(*aligned)}
