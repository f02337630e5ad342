"""Pix2Pix's settings, and the table of the losses that castgan adds to it."""

from typing import TYPE_CHECKING, Self

from pydantic import Field, NonNegativeFloat, model_validator

from castgan.simulation.settings import Simulates
from castgan.training.examples.pairs import Mix
from castgan.training.losses import anchor, critic, detail, doubt, metal, perceptual, retention
from castgan.training.losses.base import Loss, VggSettings
from castgan.training.settings import GeneratorSettings, joined

FURTHER_LOSSES: tuple[type[Loss], ...] = (
    detail.Detail,
    retention.Retention,
    metal.Metal,
    doubt.Doubt,
    anchor.Anchor,
    perceptual.Perceptual,
    critic.Critic,
)
EXTRAS_EVERY = 6  # one example in so many brings the further inputs, which cost up to three more passes

if TYPE_CHECKING:
    EveryLossesOptions = VggSettings
else:
    EveryLossesOptions = joined("EveryLossesOptions", *(loss.Options for loss in FURTHER_LOSSES))


class Pix2PixSettings(Simulates, EveryLossesOptions, GeneratorSettings):
    dropout: float = Field(default=0.5, ge=0, lt=1)
    """Share of a U-Net's inner features that each step drops."""
    l1_weight: NonNegativeFloat = 100
    """Weight of the mean absolute error."""
    adversarial_weight: NonNegativeFloat = 1
    """Weight of the discriminator's verdict. 0 trains without a discriminator."""
    compile: bool = False
    """Run the generator and VGG16 through torch.compile, which pays for the layer generator on a GPU."""
    simulated_share: float = Field(default=0, ge=0, le=1)
    """Share of the casts that are simulated on the fly, over targets with findings drawn in."""
    unchanged_share: float = Field(default=0, ge=0, le=1)
    """Share of the inputs that have no cast and must come back as they are."""
    real_share: float = Field(default=0, ge=0, le=1)
    """Share of the casts that are real. Their target is what --init's results for four mirrored copies agree on."""
    texture_share: float = Field(default=0, ge=0, le=1)
    """Share of the simulated and real casts that gain texture which is lifted from a real cast."""
    boneless_share: float = Field(default=0, ge=0, le=1)
    """Share of the simulated casts that lie on soft tissue alone, where any bone in the result is made up."""

    layer_rate_share: float = Field(default=1, ge=0, le=1)
    """The share of the learning rate that a guarded generator has outside its guard. 0 trains the guard alone."""

    @model_validator(mode="after")
    def _can_be_learned(self) -> Self:
        for loss in self.further_losses:
            if not set(loss.maps) <= set(self._kind.maps):
                raise ValueError(f"{loss.name}_weight needs the guarded generator")
        if self.mix.needs_teacher and not self.crop:
            raise ValueError("real_share and texture_share need a crop")
        return self

    @property
    def has_discriminator(self) -> bool:
        return self.adversarial_weight > 0

    @property
    def further_losses(self) -> list[type[Loss]]:
        return [loss for loss in FURTHER_LOSSES if getattr(self, f"{loss.name}_weight")]

    @property
    def further_inputs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for loss in self.further_losses for name in loss.inputs))

    @property
    def uses_vgg(self) -> bool:
        return any(issubclass(loss.Options, VggSettings) for loss in self.further_losses)

    @property
    def mix(self) -> Mix:
        shares = {name: getattr(self, name) for name in Mix.SHARES}
        return Mix(**shares, extras=self.further_inputs, extras_every=min(self.batch_size, EXTRAS_EVERY))

    def without_effect(self) -> dict[str, str]:
        idle = super().without_effect()
        in_use = {name for loss in self.further_losses for name in loss.Options.model_fields}
        for loss in FURTHER_LOSSES:
            weight = f"{loss.name}_weight"
            idle |= dict.fromkeys(loss.Options.model_fields.keys() - in_use - {weight}, f"{weight} is 0")
        if not self._kind.maps:
            idle["layer_rate_share"] = f"the {self.generator} generator has no guard"
        if not self.uses_vgg:
            idle["backbone"] = "no loss reads VGG16"
        if self.dropout and not self._kind.has_dropout:
            idle["dropout"] = f"the {self.generator} generator has no such setting"
        return idle
