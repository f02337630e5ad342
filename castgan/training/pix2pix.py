"""Pix2Pix (Isola et al. 2017): learn to remove casts from aligned pairs."""

import copy
from functools import partial
from pathlib import Path

import pandas as pd
import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import l1_loss

from castgan.data.datasets import Canvases, Example, Examples, PairedExamples
from castgan.data.sampling import source_weights
from castgan.data.simulated import MixedExamples, Shares, cast_free
from castgan.networks.patchgan import PatchGAN
from castgan.training.adversarial import Critic, contest
from castgan.training.method import Method
from castgan.training.perceptual import VggFeatures, feature_distance
from castgan.training.preservation import detail_loss, expected_change, retention_loss
from castgan.training.settings import GeneratorSettings

EXTRAS_EVERY = 6  # one example in so many brings a probe and a real cast, which cost three more passes
PSNR_CEILING_DB = 50  # or the images that come back unchanged would decide which weights are best


class Pix2PixSettings(GeneratorSettings):
    dropout: float = Field(default=0.5, ge=0, lt=1)
    l1_weight: NonNegativeFloat = 100
    adversarial_weight: NonNegativeFloat = 1
    """0 trains without a discriminator."""
    detail_weight: NonNegativeFloat = 0
    """Weight of the error in fine detail, where losing it costs more than leaving texture."""
    perceptual_weight: NonNegativeFloat = 0
    """Weight of the VGG16 loss between the result and its target."""
    perceptual_stages: int = Field(default=2, ge=1, le=4)
    """How many of VGG16's relu2_2, relu3_3, relu4_3 and relu5_3 that loss and the critic read."""
    perceptual_every: PositiveInt = 1
    """Show that loss and the critic one pair in so many. VGG16 costs several times as much as the layer generator."""
    critic_weight: NonNegativeFloat = 0
    """Weight of a critic that tells results from cast-free images by their VGG16 features."""
    anchor_weight: NonNegativeFloat = 0
    """Show the critic real casts too, and hold their results to those of --init with this share of a pair's weights."""
    compile: bool = False
    """Run the generator and VGG16 through torch.compile, which pays for the layer generator on a GPU."""
    retention_weight: NonNegativeFloat = 0
    """Weight of the contrast lost from lesions that are drawn into the casts."""
    simulated_share: float = Field(default=0, ge=0, le=1)
    """Share of the casts that are simulated on the fly, over targets with lesions drawn in."""
    unchanged_share: float = Field(default=0, ge=0, le=1)
    """Share of the inputs that have no cast and must come back as they are."""

    @property
    def mixes_examples(self) -> bool:
        return bool(
            self.simulated_share or self.unchanged_share or self.retention_weight or self.anchor_weight or self.crop
        )


class Pix2Pix(Method):
    name = "pix2pix"
    paired = True
    replayable = True
    needs = "pairs, as `castgan synthesize` writes them, or rows with cast = 0 and --simulated-share"
    settings: Pix2PixSettings

    def __init__(self, settings: Pix2PixSettings) -> None:
        super().__init__()
        self.settings = settings
        self.networks = nn.ModuleDict({"remove": settings.architecture.build(settings.dropout)})
        self.judge = PatchGAN(2, settings.discriminator_width, settings.norm) if settings.adversarial_weight else None
        self.critic = Critic(settings.perceptual_stages) if settings.critic_weight else None
        self.vgg: VggFeatures | None = None
        self.anchor: nn.Module | None = None

    def load_backbones(self, file: Path | None) -> None:
        if self.settings.perceptual_weight or self.critic:
            self.vgg = VggFeatures(file, self.settings.perceptual_shrink, self.settings.perceptual_stages)

    def begin(self) -> None:
        if self.settings.anchor_weight:
            self.anchor = copy.deepcopy(self.networks["remove"]).requires_grad_(False)

    def compile_networks(self) -> None:
        if self.settings.compile:
            for network in (self.networks["remove"], self.anchor, self.vgg):
                if network is not None:
                    network.compile(dynamic=False)

    def usable(self, table: pd.DataFrame) -> pd.DataFrame:
        return table[(table["target"] != "") | ((table["cast"] != "") & self.settings.mixes_examples)]

    def examples(self, table: pd.DataFrame, training: bool) -> Examples | None:
        pairs, settings = table[table["target"] != ""], self.settings
        if (cast_free(table) if settings.simulated_share else pairs).empty:
            return None
        if settings.mixes_examples:
            framing = settings.framing(training)
            extras_every = min(settings.batch_size, EXTRAS_EVERY) if training else 1
            shares = Shares(settings.simulated_share, settings.unchanged_share)
            return MixedExamples(table, framing, shares, extras_every, real=settings.anchor_weight > 0)
        weights = source_weights(pairs, settings.source_balance)
        augmentation = settings.augmentation if training else "none"
        return PairedExamples(Canvases(pairs, weights, settings.size, augmentation, (settings.seed,), settings.view))

    def forward(self, batch: Example) -> dict[str, Tensor]:
        settings, cast, clean = self.settings, batch["cast"], batch["clean"]
        inputs: Example = {name: batch[name] for name in ("cast", "real_cast") if name in batch}
        if settings.retention_weight:
            inputs |= {name: batch[name] for name in ("probe", "probed")}
        joined = self.networks["remove"](torch.cat(list(inputs.values())))
        outputs = dict(zip(inputs, joined.split([len(images) for images in inputs.values()]), strict=True))
        removed = outputs["cast"]

        losses = {"l1": settings.l1_weight * l1_loss(removed, clean)}
        if self.judge:
            fooling, judging = contest(partial(_judge_pair, self.judge, cast), [clean], [removed])
            losses |= {"adversarial": settings.adversarial_weight * fooling, "discriminator": judging}
        if settings.detail_weight:
            losses["detail"] = settings.detail_weight * detail_loss(removed, clean)
        if settings.retention_weight:
            kept = outputs["probed"] - outputs["probe"]
            drawn = expected_change(batch["probed"] - batch["probe"], batch["probe"], outputs["probe"])
            losses["retention"] = settings.retention_weight * retention_loss(kept, drawn)
        removed, clean = removed[:: settings.perceptual_every], clean[:: settings.perceptual_every]
        pairs = len(clean)
        if self.anchor and "real_cast" in batch:
            anchored = self._anchored(outputs["real_cast"], self.anchor(batch["real_cast"]))
            losses["anchor"] = settings.anchor_weight * anchored
            removed, clean = torch.cat([removed, outputs["real_cast"]]), torch.cat([clean, batch["real_clean"]])
        if self.vgg:
            found, wanted = self.vgg(removed), self.vgg(clean)
            paired = ([stage[:pairs] for stage in stages] for stages in (found, wanted))
            losses["perceptual"] = settings.perceptual_weight * feature_distance(*paired)
            if self.critic:
                fooling, judging = contest(self.critic, wanted, found)
                losses |= {"realism": settings.critic_weight * fooling, "critic/discriminator": judging}
        return losses

    def _anchored(self, removed: Tensor, earlier: Tensor) -> Tensor:
        """A real cast has no target, so this is all that keeps a critic from having its bones redrawn."""
        settings = self.settings
        return settings.l1_weight * l1_loss(removed, earlier) + settings.detail_weight * detail_loss(removed, earlier)

    def measure(self, networks: nn.ModuleDict, batch: Example) -> tuple[dict[str, Tensor], list[Tensor]]:
        cast, clean, area = batch["cast"], batch["clean"], batch["area"]
        removed = networks["remove"](cast).clamp(-1, 1)

        def psnr_db(image: Tensor) -> Tensor:
            squared_error = (((image - clean) / 2).square() * area).sum((1, 2, 3)) / area.sum((1, 2, 3))
            return (-10 * squared_error.log10()).clamp(max=PSNR_CEILING_DB)

        pictures = [cast, removed, clean]
        if "real_cast" in batch:
            pictures += [batch["real_cast"], networks["remove"](batch["real_cast"])]
        return {"psnr_db": psnr_db(removed), "do_nothing_psnr_db": psnr_db(cast)}, pictures

    def summarise(self, measurements: dict[str, Tensor]) -> dict[str, float]:
        means = {name: values.mean().item() for name, values in measurements.items()}
        return means | {"error": -means["psnr_db"]}


def _judge_pair(judge: PatchGAN, cast: Tensor, result: Tensor) -> Tensor:
    return judge(torch.stack([cast[:, 0], result[:, 0]], dim=-1).movedim(-1, 1))  # channels last
