"""Findings that are drawn into a cast must come through: the results with and without them differ by just them."""

from pydantic import NonNegativeFloat
from torch import Tensor
from torch.nn.functional import avg_pool2d

from castgan.settings import Settings
from castgan.training.losses.base import Loss, Step

MOST_CONTRAST = 1.3
FAINTEST_MARK = 50  # in pixels of full contrast; findings that can hardly be seen must not steer a step


class RetentionOptions(Settings):
    retention_weight: NonNegativeFloat = 0
    """Weight of the contrast lost from findings that are drawn into the casts."""


class Retention(Loss):
    name, Options, inputs = "retention", RetentionOptions, ("unmarked", "marked")

    def forward(self, step: Step) -> dict[str, Tensor]:
        batch, results = step.batch, step.results
        drawn = expected_change(batch["marked"] - batch["unmarked"], batch["unmarked"], results["unmarked"])
        return {"retention": self.weight * retention_loss(results["marked"] - results["unmarked"], drawn)}


def expected_change(drawn: Tensor, cast: Tensor, removed: Tensor) -> Tensor:
    """What `drawn` should add to the result. Metal is as white without a cast as with one, so it gains contrast."""
    return drawn.where(drawn <= 0, drawn * ((1 - removed.detach()) / (1 - cast).clamp(min=0.05)).clamp(1, 8))


def retention_loss(change_in_output: Tensor, drawn: Tensor) -> Tensor:
    """The share of the `drawn` findings' contrast that is lost, overdone, or smeared onto their surroundings."""
    # Dividing by a finding's own strength makes a faint fracture line count as much as a bright wire.
    weight = 1 / (avg_pool2d(drawn.abs(), 5, stride=1, padding=2) + 0.1)
    error = change_in_output * drawn.sign() - drawn.abs()
    wrong = (-error).relu() + 0.5 * (error - (MOST_CONTRAST - 1) * drawn.abs()).relu()
    smeared = change_in_output.abs() * (drawn.abs() < 1e-3)
    lost, whole = ((weight * each).sum((1, 2, 3)) for each in (wrong + 0.05 * smeared, drawn.abs()))
    return (lost / (whole + FAINTEST_MARK)).mean()
