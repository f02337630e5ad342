"""CycleGAN (Zhu et al. 2017) with attention and a perceptual loss: paint and remove casts without pairs."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd
import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn.functional import l1_loss

from castgan.manifests.sampling import matching_weights, source_weights
from castgan.networks.critics import PatchGAN
from castgan.networks.families import build
from castgan.networks.layers import Norm
from castgan.networks.vgg import VggFeatures, feature_distance
from castgan.scoring.texture import texture_profile
from castgan.training.examples.base import Example, Examples
from castgan.training.examples.frames import Frames
from castgan.training.examples.unpaired import UnpairedExamples
from castgan.training.method import Method, translator_in
from castgan.training.methods.pool import ImagePool
from castgan.training.settings import GeneratorName, GeneratorSettings

# The generator that leaves each domain, the domain that it enters, and the generator that returns.
CYCLES = {"cast": ("remove", "clean", "paint"), "clean": ("paint", "cast", "remove")}


class CycleGANSettings(GeneratorSettings):
    generator: GeneratorName = "unet512"
    size: PositiveInt = 512
    norm: Norm = "instance"
    residual: bool = False
    """Predict the change to the image. This needs lower cycle and identity weights, or nothing changes."""
    attention: bool = True
    """Add a self-attention layer to the generators."""
    batch_size: PositiveInt = 4
    settle_share: float = Field(default=0.5, ge=0, le=1)
    """Weights from this first share of the run, whose artefacts can pass for texture, are never the final best."""
    cycle_weight: NonNegativeFloat = 10
    """Weight of the error after a round trip."""
    identity_weight: NonNegativeFloat = 5
    """Weight of the change to an image that is already in the other domain."""
    perceptual_weight: NonNegativeFloat = 1
    """Weight of the VGG16 loss between an image and its round trip. 0 turns it off."""
    perceptual_shrink: PositiveInt = 1
    """Shrink images by this factor before VGG16 sees them."""
    pool_size: NonNegativeInt = 50
    """Earlier generated images that each discriminator is shown again."""
    match_domains: bool = True
    """Draw cast-free images with the cast images' mix of fracture, metal, projection and source."""

    def without_effect(self) -> dict[str, str]:
        idle = (
            {} if self.perceptual_weight else dict.fromkeys(("perceptual_shrink", "backbone"), "perceptual_weight is 0")
        )
        return super().without_effect() | idle


class CycleGAN(Method):
    name = "cyclegan"
    paired = False
    replayable = True
    needs = "rows with cast = 1 and rows with cast = 0"
    settings: CycleGANSettings

    def __init__(self, settings: CycleGANSettings) -> None:
        super().__init__()
        self.settings = settings
        self.networks = nn.ModuleDict({name: build(settings.architecture) for name in ("remove", "paint")})
        self.discriminators = nn.ModuleDict(
            {domain: PatchGAN(1, settings.discriminator_width, settings.norm) for domain in CYCLES}
        )
        self.pools = nn.ModuleDict(
            {domain: ImagePool(settings.pool_size, settings.crop or settings.size) for domain in CYCLES}
        )
        self.vgg: VggFeatures | None = None

    def load_backbones(self, file: Path | None) -> None:
        if self.settings.perceptual_weight:
            self.vgg = VggFeatures(file, self.settings.perceptual_shrink)

    def examples(self, table: pd.DataFrame, training: bool) -> Examples | None:
        casts, clean, settings = table[table["cast"] == "1"], table[table["cast"] == "0"], self.settings
        if casts.empty or clean.empty:
            return None
        cast_weights, clean_weights = (source_weights(rows, settings.source_balance) for rows in (casts, clean))
        if settings.match_domains:
            clean_weights = matching_weights(clean, casts, cast_weights)
        framing = settings.framing(training)
        return UnpairedExamples(Frames(casts, framing, (1,), cast_weights), Frames(clean, framing, (2,), clean_weights))

    def forward(self, batch: Example) -> dict[str, Tensor]:
        settings, losses = self.settings, {}
        for home, (there, away, back) in CYCLES.items():
            image, judge = batch[home], self.discriminators[away]
            # One pass for both, since at small batches a U-Net's time goes into moving its weights.
            inputs = [image, batch[away]] if settings.identity_weight else [image]
            translated, *unchanged = self.networks[there](torch.cat(inputs)).split(len(image))
            returned = self.networks[back](translated)
            losses[f"{there}/adversarial"] = (frozen(judge)(translated) - 1).square().mean()
            losses[f"{there}/cycle"] = settings.cycle_weight * l1_loss(returned, image)
            if unchanged:
                losses[f"{there}/identity"] = settings.identity_weight * l1_loss(unchanged[0], batch[away])
            if self.vgg:
                distance = feature_distance(self.vgg(returned), self.vgg(image))
                losses[f"{there}/perceptual"] = settings.perceptual_weight * distance
            real, fake = judge(batch[away]), judge(self.pools[away](translated.detach()))
            losses[f"{there}/discriminator"] = ((real - 1).square().mean() + fake.square().mean()) / 2
        return losses

    def measure(self, networks: nn.ModuleDict, batch: Example) -> tuple[dict[str, Tensor], list[Tensor]]:
        measurements, pictures = {}, []
        for home, (there, away, back) in CYCLES.items():
            translated = translator_in(networks, there)(batch[home])
            returned = translator_in(networks, back)(translated)
            measurements[f"{there}/cycle"] = (returned - batch[home]).abs().mean((1, 2, 3))
            measurements[f"{there}/texture"] = texture_profile(translated) - texture_profile(batch[away])
            pictures += [batch[home], translated]
        return measurements, pictures

    def summarise(self, measurements: dict[str, Tensor]) -> dict[str, float]:
        """With no targets, the best generators match the other domain's texture and can undo their change."""
        figures = {name: torch.mean(values.mean(0).abs()).item() for name, values in measurements.items()}
        return figures | {"error": sum(figures.values())}


def frozen(network: nn.Module) -> Callable[[Tensor], Tensor]:
    """`network` as a judge: gradients pass through it to its input, and none reaches its weights."""
    weights = {name: parameter.detach() for name, parameter in network.named_parameters()}
    return lambda image: functional_call(network, weights, (image,))
