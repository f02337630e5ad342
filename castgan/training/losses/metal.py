"""Teaches a generator's map of metal and markers, from those that are drawn into the examples."""

from pydantic import NonNegativeFloat
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from castgan.settings import Settings
from castgan.training.losses.base import Loss, Step

MISS_COST = 2  # beside 1 for a false alarm


class MetalOptions(Settings):
    metal_weight: NonNegativeFloat = 0
    """Weight of the error in the guarded generator's map of metal and markers."""


class Metal(Loss):
    name, Options, maps = "metal", MetalOptions, ("metal",)

    def forward(self, step: Step) -> dict[str, Tensor]:
        wanted = step.batch["metal"]
        weights = (1 + (MISS_COST - 1) * wanted).nan_to_num(0)
        error = binary_cross_entropy_with_logits(step.maps["metal"], wanted.nan_to_num(), weights)
        return {"metal": self.weight * error}
