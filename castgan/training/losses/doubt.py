"""Teaches a generator to predict its own local error."""

from pydantic import NonNegativeFloat
from torch import Tensor
from torch.nn.functional import avg_pool2d

from castgan.settings import Settings
from castgan.training.losses.base import Loss, Step

NEIGHBOURHOOD_PX = 8
UNSEEN_ERROR = 0.001  # in grey


class DoubtOptions(Settings):
    doubt_weight: NonNegativeFloat = 0
    """Weight of the error in the guarded generator's map of its own error."""


class Doubt(Loss):
    name, Options, maps = "doubt", DoubtOptions, ("doubt",)

    def forward(self, step: Step) -> dict[str, Tensor]:
        """The likelihood of a Laplace distribution (Kendall and Gal 2017), whose best scale is the mean error."""
        error = (step.results["cast"].detach() - step.batch["clean"]).abs() / 2 + UNSEEN_ERROR
        error, log_doubt = (avg_pool2d(each, NEIGHBOURHOOD_PX) for each in (error, step.maps["doubt"]))
        log_ratio = (error.log() - log_doubt).clamp(max=4)  # one wild miss must not steer a step
        # A real cast's target is only an earlier model's guess, and agreeing with that is no reason to be sure.
        return {"doubt": self.weight * ((log_ratio.exp() - log_ratio - 1) * step.batch["is_exact"]).mean()}
