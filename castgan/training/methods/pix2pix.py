"""Pix2Pix (Isola et al. 2017): learn to remove casts from aligned pairs, by an L1 loss and a conditional GAN."""

import copy
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn.functional import l1_loss

from castgan.networks.critics import PatchGAN
from castgan.networks.families import build
from castgan.networks.generators.base import Generator, Maps
from castgan.networks.vgg import VggFeatures
from castgan.training.examples.base import Example, Examples
from castgan.training.examples.pairs import PairedExamples
from castgan.training.examples.real import agreed_by
from castgan.training.losses.adversarial import adversarial_losses
from castgan.training.losses.base import Step
from castgan.training.method import Method, translator_in
from castgan.training.methods.pix2pix_settings import Pix2PixSettings

PSNR_CEILING_DB = 50  # or the images that come back unchanged would decide which weights are best


class Pix2Pix(Method):
    name = "pix2pix"
    paired = True
    replayable = True
    needs = "pairs, as `castgan synthesize` writes them, or rows with cast = 0 and --simulated-share"
    settings: Pix2PixSettings

    def __init__(self, settings: Pix2PixSettings) -> None:
        super().__init__()
        self.settings = settings
        generator = build(settings.architecture, settings.dropout)
        assert isinstance(generator, Generator)
        self.networks, self.with_maps = nn.ModuleDict({"remove": generator}), generator.with_maps
        for weight in self.rate_shares().get(0, ()):
            weight.requires_grad_(False)
        self.judge = PatchGAN(2, settings.discriminator_width, settings.norm) if settings.has_discriminator else None
        self.further_losses = [kind(settings) for kind in settings.further_losses]
        for loss in self.further_losses:
            self.add_module(loss.name, loss)
        self.vgg: VggFeatures | None = None

    def forward(self, batch: Example) -> dict[str, Tensor]:
        settings, (results, maps) = self.settings, self._translated(batch)
        cast, removed, clean = batch["cast"], results["cast"], batch["clean"]
        losses = {"l1": settings.l1_weight * l1_loss(removed, clean)}  # equation 3
        if self.judge:  # equation 1
            fooling, judging = adversarial_losses(partial(_judge_pair, self.judge, cast), [clean], [removed])
            losses |= {"adversarial": settings.adversarial_weight * fooling, "discriminator": judging}
        step = Step(batch, results, maps, self.vgg, settings.perceptual_every)
        for loss in self.further_losses:
            losses |= loss(step)
        return losses

    def _translated(self, batch: Example) -> tuple[Example, Maps]:
        """The casts and whatever further losses ask for, in one pass."""
        names = [name for name in ("cast", *self.settings.further_inputs) if name in batch]
        joined, maps = self.with_maps(torch.cat([batch[name] for name in names]))
        results = dict(zip(names, joined.split([len(batch[name]) for name in names]), strict=True))
        return results, {name: each[: len(batch["cast"])] for name, each in maps.items()}

    def usable(self, table: pd.DataFrame) -> pd.DataFrame:
        return table[(table["target"] != "") | ((table["cast"] != "") & self.settings.mix.reads_unpaired_rows)]

    def examples(self, table: pd.DataFrame, training: bool) -> Examples | None:
        settings = self.settings
        examples = PairedExamples(table, settings.framing(training), settings.mix, settings.simulation, self._teach)
        return examples if examples.epoch_length else None

    def rate_shares(self) -> dict[float, list[nn.Parameter]]:
        weights, share = self.networks["remove"].named_parameters(), self.settings.layer_rate_share
        return {} if share == 1 else {share: [weight for name, weight in weights if not name.startswith("guard.")]}

    def _teach(self, cast: np.ndarray) -> np.ndarray:
        return self.teacher(cast)

    def load_backbones(self, file: Path | None) -> None:
        if self.settings.uses_vgg:
            self.vgg = VggFeatures(file, self.settings.perceptual_shrink, self.settings.perceptual_stages)

    def begin(self) -> None:
        if self.settings.mix.needs_teacher:  # not a submodule, so it stays on the CPU and out of checkpoints
            self.teacher = partial(agreed_by, copy.deepcopy(self.networks["remove"]).eval())
        for loss in self.further_losses:
            loss.begin(self.networks["remove"])

    def compile_networks(self) -> None:
        if self.settings.compile:
            self.with_maps = torch.compile(self.with_maps, dynamic=False)
            if self.vgg:
                self.vgg.compile(dynamic=False)
            for loss in self.further_losses:
                loss.compile_networks()

    def measure(self, networks: nn.ModuleDict, batch: Example) -> tuple[dict[str, Tensor], list[Tensor]]:
        cast, clean, area = batch["cast"], batch["clean"], batch["area"]
        translate = translator_in(networks, "remove")
        removed = translate(cast)

        def psnr_db(image: Tensor) -> Tensor:
            squared_error = (((image - clean) / 2).square() * area).sum((1, 2, 3)) / area.sum((1, 2, 3))
            return (-10 * squared_error.log10()).clamp(max=PSNR_CEILING_DB)

        pictures = [cast, removed, clean]
        if "real_cast" in batch:
            pictures += [batch["real_cast"], translate(batch["real_cast"])]
        return {"psnr_db": psnr_db(removed), "do_nothing_psnr_db": psnr_db(cast)}, pictures

    def summarise(self, measurements: dict[str, Tensor]) -> dict[str, float]:
        means = {name: values.mean().item() for name, values in measurements.items()}
        return means | {"error": -means["psnr_db"]}


def _judge_pair(judge: PatchGAN, cast: Tensor, result: Tensor) -> Tensor:
    return judge(torch.stack([cast[:, 0], result[:, 0]], dim=-1).movedim(-1, 1))  # channels last
