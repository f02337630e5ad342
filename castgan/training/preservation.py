"""Losses that put anatomy first: a lost line costs more than leftover cast."""

from torch import Tensor
from torch.nn.functional import avg_pool2d

from castgan.networks.layers import split_detail

SCALES = 3
LOST_DETAIL_COST = 2.0  # beside 1 for detail that should not be there
MOST_CONTRAST = 1.3
FAINTEST_PROBE = 50  # in pixels of full contrast; lesions that can hardly be seen must not steer a step


def detail_loss(image: Tensor, target: Tensor) -> Tensor:
    """The error in the finest bands of a Laplacian pyramid."""
    total = image.new_zeros(())
    for _ in range(SCALES):
        (detail, image), (wanted, target) = split_detail(image), split_detail(target)
        lost = (wanted.abs() - detail * wanted.sign()).relu().minimum(wanted.abs())
        total = total + (detail - wanted).abs().mean() + (LOST_DETAIL_COST - 1) * lost.mean()
    return total


def expected_change(drawn: Tensor, cast: Tensor, removed: Tensor) -> Tensor:
    """What `drawn` should add to the result. Metal is as white without a cast as with one, so it gains contrast."""
    return drawn.where(drawn <= 0, drawn * ((1 - removed.detach()) / (1 - cast).clamp(min=0.05)).clamp(1, 8))


def retention_loss(change_in_output: Tensor, drawn: Tensor) -> Tensor:
    """The share of the `drawn` lesions' contrast that is lost, overdone, or smeared onto their surroundings."""
    # Dividing by a lesion's own strength makes a faint fracture line count as much as a bright wire.
    weight = 1 / (avg_pool2d(drawn.abs(), 5, stride=1, padding=2) + 0.1)
    error = change_in_output * drawn.sign() - drawn.abs()
    wrong = (-error).relu() + 0.5 * (error - (MOST_CONTRAST - 1) * drawn.abs()).relu()
    smeared = change_in_output.abs() * (drawn.abs() < 1e-3)
    lost, whole = ((weight * each).sum((1, 2, 3)) for each in (wrong + 0.05 * smeared, drawn.abs()))
    return (lost / (whole + FAINTEST_PROBE)).mean()
