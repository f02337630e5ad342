"""Two ways to learn an image's features without its class."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from castgan.training.examples.base import Example
from castgan.training.methods.classifier import Classification, ClassifierSettings, Task

TEMPERATURE = 0.07


class Representation(Classification):
    """The classifier's outputs are the features."""

    def __init__(self, settings: ClassifierSettings, width: int) -> None:
        super().__init__(settings.replace(dropout=0, balance_classes=False), Task(tuple(map(str, range(width)))))

    def measure(self, networks: nn.ModuleDict, batch: Example) -> tuple[dict[str, Tensor], list[Tensor]]:
        images = batch["images"] / 255
        return {"loss": self.losses(images, batch)}, [2 * images - 1]

    def summarise(self, measurements: dict[str, Tensor]) -> dict[str, float]:
        return dict.fromkeys(("loss", "error"), measurements["loss"].mean().item())

    def losses(self, images: Tensor, batch: Example) -> Tensor:
        raise NotImplementedError


class Alignment(Representation):
    """CLIP: InfoNCE between a radiograph's features and a projection of its report's frozen embedding."""

    name = "alignment"

    def __init__(self, settings: ClassifierSettings, width: int, text_width: int) -> None:
        super().__init__(settings, width)
        self.project = nn.Sequential(nn.Linear(text_width, width), nn.ReLU(), nn.Linear(width, width))

    def forward(self, batch: Example) -> dict[str, Tensor]:
        return {"info_nce": self.losses(self.augmented(batch["images"]), batch).mean()}

    def losses(self, images: Tensor, batch: Example) -> Tensor:
        logits = (
            functional.normalize(self.networks["classify"](images)) @ self.text_features(batch["text"]).T / TEMPERATURE
        )
        return -(logits.log_softmax(0).diagonal() + logits.log_softmax(1).diagonal()) / 2

    def text_features(self, embeddings: Tensor) -> Tensor:
        return functional.normalize(self.project(embeddings).float())


class Autoencoder(Representation):
    name = "autoencoder"

    def __init__(self, settings: ClassifierSettings, width: int) -> None:
        super().__init__(settings, width)
        start = [math.ceil(length / 16) for length in settings.shape]
        self.decode = nn.Sequential(nn.Linear(width, 64 * math.prod(start)), nn.Unflatten(1, (64, *start)))
        for channels in (64, 32, 16, 8):
            self.decode.extend([nn.ReLU(), nn.ConvTranspose2d(channels, channels // 2 if channels > 8 else 1, 4, 2, 1)])

    def forward(self, batch: Example) -> dict[str, Tensor]:
        return {"l1": self.losses(batch["images"] / 255, batch).mean()}

    def losses(self, images: Tensor, batch: Example) -> Tensor:
        redrawn = self.decode(self.networks["classify"](images))[..., : images.shape[2], : images.shape[3]]
        return torch.mean((redrawn - images).abs(), dim=(1, 2, 3))
