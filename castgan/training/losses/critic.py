"""A critic that tells results from cast-free images by their VGG16 features."""

from typing import Any

from pydantic import NonNegativeFloat
from torch import Tensor

from castgan.networks.critics import FeatureCritic
from castgan.training.losses.adversarial import adversarial_losses
from castgan.training.losses.base import Loss, Step, VggSettings


class CriticOptions(VggSettings):
    critic_weight: NonNegativeFloat = 0
    """Weight of a critic that tells results from cast-free images by their VGG16 features."""


class Critic(Loss):
    name, Options = "critic", CriticOptions

    def __init__(self, settings: Any) -> None:
        super().__init__(settings)
        self.heads = FeatureCritic(settings.perceptual_stages)

    def forward(self, step: Step) -> dict[str, Tensor]:
        fooling, judging = adversarial_losses(self.heads, step.features.targets, step.features.results)
        return {"realism": self.weight * fooling, "critic/discriminator": judging}
