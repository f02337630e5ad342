"""Pix2Pix (Isola et al. 2017): learn to remove casts from aligned pairs."""

import pandas as pd
import torch
from pydantic import Field, NonNegativeFloat
from torch import Tensor, nn
from torch.nn.functional import l1_loss, softplus

from castgan.data.augmentation import Augmentation
from castgan.data.datasets import Canvases, Example, Examples, PairedExamples
from castgan.data.sampling import source_weights
from castgan.networks.patchgan import PatchGAN
from castgan.training.method import Method, TrainingSettings, frozen


class Pix2PixSettings(TrainingSettings):
    l1_weight: NonNegativeFloat = 100
    dropout: float = Field(0.5, ge=0, lt=1)


class Pix2Pix(Method):
    name = "pix2pix"
    paired = True
    settings: Pix2PixSettings

    def __init__(self, settings: Pix2PixSettings) -> None:
        super().__init__()
        self.settings = settings
        self.generators = nn.ModuleDict({"remove": settings.architecture.build(settings.dropout)})
        self.discriminators = nn.ModuleDict({"pair": PatchGAN(2, settings.discriminator_width, settings.norm)})

    def examples(self, table: pd.DataFrame, augmentation: Augmentation) -> Examples | None:
        pairs, settings = table[table["target"] != ""], self.settings
        if pairs.empty:
            return None
        weights = source_weights(pairs, settings.equal_sources)
        return PairedExamples(Canvases(pairs, weights, settings.size, augmentation, (settings.seed,)))

    def forward(self, batch: Example) -> dict[str, Tensor]:
        cast, clean, judge = batch["cast"], batch["clean"], self.discriminators["pair"]
        removed = self.generators["remove"](cast)
        real, fake = (torch.stack([cast[:, 0], image[:, 0]], dim=-1).movedim(-1, 1) for image in (clean, removed))
        # softplus(-logit) is the cross-entropy of calling a patch real, and softplus(logit) of calling it fake.
        return {
            "l1": self.settings.l1_weight * l1_loss(removed, clean),
            "adversarial": softplus(-frozen(judge)(fake)).mean(),
            "discriminator": (softplus(-judge(real)).mean() + softplus(judge(fake.detach())).mean()) / 2,
        }

    def measure(self, generators: nn.ModuleDict, batch: Example) -> tuple[dict[str, Tensor], list[Tensor]]:
        cast, clean, area = batch["cast"], batch["clean"], batch["area"]
        removed = generators["remove"](cast).clamp(-1, 1)

        def psnr_db(image: Tensor) -> Tensor:
            squared_error = (((image - clean) / 2).square() * area).sum((1, 2, 3)) / area.sum((1, 2, 3))
            return -10 * squared_error.clamp(min=1e-10).log10()

        return {"psnr_db": psnr_db(removed), "do_nothing_psnr_db": psnr_db(cast)}, [cast, removed, clean]

    def summarise(self, measurements: dict[str, Tensor]) -> dict[str, float]:
        means = {name: values.mean().item() for name, values in measurements.items()}
        return means | {"error": -means["psnr_db"]}
