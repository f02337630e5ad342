"""A real cast has no target, so only this keeps a critic from having its bones redrawn."""

import copy

from pydantic import NonNegativeFloat
from torch import Tensor, nn
from torch.nn.functional import l1_loss

from castgan.settings import Settings
from castgan.training.losses.base import Loss, Step
from castgan.training.losses.detail import detail_loss


class AnchorOptions(Settings):
    anchor_weight: NonNegativeFloat = 0
    """Show the critic real casts too, and hold their results to those of --init with this share of a pair's weights."""


class Anchor(Loss):
    name, Options, inputs = "anchor", AnchorOptions, ("real_cast",)

    def begin(self, generator: nn.Module) -> None:
        self.first_generator = copy.deepcopy(generator).requires_grad_(False)

    def compile_networks(self) -> None:
        self.first_generator.compile(dynamic=False)

    def forward(self, step: Step) -> dict[str, Tensor]:
        if "real_cast" not in step.results:
            return {}
        now, at_first = step.results["real_cast"], self.first_generator(step.batch["real_cast"])
        drift = self.settings.l1_weight * l1_loss(now, at_first)
        return {"anchor": self.weight * (drift + self.settings.detail_weight * detail_loss(now, at_first))}
