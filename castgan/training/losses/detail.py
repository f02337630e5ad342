"""Fine detail, where losing a line costs more than leaving texture."""

from pydantic import NonNegativeFloat
from torch import Tensor

from castgan.networks.layers import split_detail
from castgan.settings import Settings
from castgan.training.losses.base import Loss, Step

SCALES = 3
LOST_DETAIL_COST = 2.0  # beside 1 for detail that should not be there


class DetailOptions(Settings):
    detail_weight: NonNegativeFloat = 0
    """Weight of the error in fine detail, where losing it costs more than leaving texture."""


class Detail(Loss):
    name, Options = "detail", DetailOptions

    def forward(self, step: Step) -> dict[str, Tensor]:
        return {"detail": self.weight * detail_loss(step.results["cast"], step.batch["clean"])}


def detail_loss(image: Tensor, target: Tensor) -> Tensor:
    """The error in the finest bands of a Laplacian pyramid."""
    total = image.new_zeros(())
    for _ in range(SCALES):
        (detail, image), (wanted, target) = split_detail(image), split_detail(target)
        lost = (wanted.abs() - detail * wanted.sign()).relu().minimum(wanted.abs())
        total = total + (detail - wanted).abs().mean() + (LOST_DETAIL_COST - 1) * lost.mean()
    return total
