"""Pix2Pix (Isola et al. 2017): learn to remove casts from aligned pairs."""

from pathlib import Path

import pandas as pd
import torch
from pydantic import Field, NonNegativeFloat
from torch import Tensor, nn
from torch.nn.functional import l1_loss, softplus

from castgan.data.datasets import Canvases, Example, Examples, PairedExamples
from castgan.data.sampling import source_weights
from castgan.data.simulated import MixedExamples, Shares, cast_free
from castgan.networks.patchgan import PatchGAN
from castgan.training.method import Method
from castgan.training.perceptual import PerceptualLoss
from castgan.training.preservation import detail_loss, retention_loss
from castgan.training.settings import GeneratorSettings

PSNR_CEILING_DB = 50  # or the images that come back unchanged would decide which weights are best


class Pix2PixSettings(GeneratorSettings):
    dropout: float = Field(0.5, ge=0, lt=1)
    l1_weight: NonNegativeFloat = 100
    adversarial_weight: NonNegativeFloat = 1
    """0 trains without a discriminator."""
    detail_weight: NonNegativeFloat = 0
    """Weight of the error in fine detail, where losing it costs more than leaving texture."""
    perceptual_weight: NonNegativeFloat = 0
    """Weight of the VGG16 loss between the result and its target."""
    retention_weight: NonNegativeFloat = 0
    """Weight of the contrast lost from lesions that are drawn into real and simulated casts."""
    real_probe_share: float = Field(0, ge=0, le=1)
    """Share of those casts that are real. With a high weight, a network learns to know real casts and leave them on."""
    simulated_share: float = Field(0, ge=0, le=1)
    """Share of the casts that are simulated on the fly, over targets with lesions drawn in."""
    unchanged_share: float = Field(0, ge=0, le=1)
    """Share of the inputs that have no cast and must come back as they are."""

    @property
    def mixes_examples(self) -> bool:
        return bool(self.simulated_share or self.unchanged_share or self.retention_weight or self.crop)


class Pix2Pix(Method):
    name = "pix2pix"
    paired = True
    needs = "pairs, as `castgan synthesize` writes them, or rows with cast = 0 and --simulated-share"
    settings: Pix2PixSettings

    def __init__(self, settings: Pix2PixSettings) -> None:
        super().__init__()
        self.settings = settings
        self.networks = nn.ModuleDict({"remove": settings.architecture.build(settings.dropout)})
        self.judge = PatchGAN(2, settings.discriminator_width, settings.norm) if settings.adversarial_weight else None
        self.perceptual: PerceptualLoss | None = None

    def load_backbones(self, file: Path | None) -> None:
        if self.settings.perceptual_weight:
            self.perceptual = PerceptualLoss(file, self.settings.perceptual_shrink)

    def usable(self, table: pd.DataFrame) -> pd.DataFrame:
        return table[(table["target"] != "") | ((table["cast"] != "") & self.settings.mixes_examples)]

    def examples(self, table: pd.DataFrame, training: bool) -> Examples | None:
        pairs, settings = table[table["target"] != ""], self.settings
        if (cast_free(table) if settings.simulated_share else pairs).empty:
            return None
        if settings.mixes_examples:
            framing = settings.framing(training)
            probe_every = settings.batch_size if training else 1
            shares = Shares(settings.simulated_share, settings.unchanged_share, settings.real_probe_share)
            return MixedExamples(table, framing, shares, probe_every)
        weights = source_weights(pairs, settings.equal_sources)
        augmentation = settings.augmentation if training else "none"
        return PairedExamples(Canvases(pairs, weights, settings.size, augmentation, (settings.seed,)))

    def forward(self, batch: Example) -> dict[str, Tensor]:
        cast, clean, remove, settings = batch["cast"], batch["clean"], self.networks["remove"], self.settings
        removed = remove(cast)
        losses = {"l1": settings.l1_weight * l1_loss(removed, clean)}
        if self.judge:
            losses |= self._adversarial_losses(self.judge, cast, clean, removed)
        if settings.detail_weight:
            losses["detail"] = settings.detail_weight * detail_loss(removed, clean)
        if self.perceptual:
            losses["perceptual"] = settings.perceptual_weight * self.perceptual(removed, clean)
        if settings.retention_weight:
            probe, probed = batch["probe"][:1], batch["probed"][:1]  # one of the batch, as it costs two more passes
            without, with_lesions = remove(torch.cat([probe, probed])).chunk(2)
            losses["retention"] = settings.retention_weight * retention_loss(with_lesions - without, probed - probe)
        return losses

    def _adversarial_losses(self, judge: PatchGAN, cast: Tensor, clean: Tensor, removed: Tensor) -> dict[str, Tensor]:
        """One pass over the fake serves both networks: the generator's gradient is taken at once, and handed on."""
        shown = removed.detach().requires_grad_()
        real, fake = (judge(torch.stack([cast[:, 0], image[:, 0]], dim=-1).movedim(-1, 1)) for image in (clean, shown))
        # softplus(-logit) is the cross-entropy of calling a patch real, and softplus(logit) of calling it fake.
        fooling = softplus(-fake)
        (gradient,) = torch.autograd.grad(fooling.sum(), shown, retain_graph=True)  # a mean would underflow float16
        handed_on = ((removed - removed.detach()) * gradient).sum() / fooling.numel()
        return {
            "adversarial": self.settings.adversarial_weight * (fooling.detach().mean() + handed_on),
            "discriminator": (softplus(-real) + softplus(fake)).mean() / 2,
        }

    def measure(self, networks: nn.ModuleDict, batch: Example) -> tuple[dict[str, Tensor], list[Tensor]]:
        cast, clean, area = batch["cast"], batch["clean"], batch["area"]
        removed = networks["remove"](cast).clamp(-1, 1)

        def psnr_db(image: Tensor) -> Tensor:
            squared_error = (((image - clean) / 2).square() * area).sum((1, 2, 3)) / area.sum((1, 2, 3))
            return (-10 * squared_error.log10()).clamp(max=PSNR_CEILING_DB)

        pictures = [cast, removed, clean]
        if "probe" in batch:
            pictures += [batch["probed"], networks["remove"](batch["probed"])]
        return {"psnr_db": psnr_db(removed), "do_nothing_psnr_db": psnr_db(cast)}, pictures

    def summarise(self, measurements: dict[str, Tensor]) -> dict[str, float]:
        means = {name: values.mean().item() for name, values in measurements.items()}
        return means | {"error": -means["psnr_db"]}
