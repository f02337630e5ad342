"""Networks that tell real images from a generator's."""

import torch
from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm

from castgan.networks.layers import Norm, initialise, norm_layer
from castgan.networks.vgg import STAGE_CHANNELS, STAGE_FACTORS

CRITIC_WIDTH = 128


class PatchGAN(nn.Module):
    """Isola et al. 2017. Gives one logit for each patch of 70 x 70 pixels: high where it looks real."""

    def __init__(self, channels: int, width: int, norm: Norm) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Conv2d(channels, width, 4, 2, 1), nn.LeakyReLU(0.2, inplace=True))
        for inputs, stride in ((width, 2), (2 * width, 2), (4 * width, 1)):
            self.layers.append(nn.Conv2d(inputs, 2 * inputs, 4, stride, 1, bias=norm != "batch"))
            self.layers.append(norm_layer(norm, 2 * inputs))
            self.layers.append(nn.LeakyReLU(0.2, inplace=True))
        self.layers.append(nn.Conv2d(8 * width, 1, 4, 1, 1))
        initialise(self)

    def forward(self, image: Tensor) -> Tensor:
        return self.layers(image).float()


class FeatureCritic(nn.ModuleList):
    """Judges patches by their VGG16 features (after Sauer et al. 2021), which needs far fewer images than pixels do."""

    def __init__(self, stages: int) -> None:
        super().__init__(
            nn.Sequential(
                spectral_norm(nn.Conv2d(channels, CRITIC_WIDTH, 1)),
                nn.LeakyReLU(0.2, inplace=True),
                nn.AvgPool2d(2 ** (stages - 1 - stage)),
                spectral_norm(nn.Conv2d(CRITIC_WIDTH, CRITIC_WIDTH, 3, padding=1)),
                nn.LeakyReLU(0.2, inplace=True),
                spectral_norm(nn.Conv2d(CRITIC_WIDTH, 1, 1)),
            )
            for stage, channels in enumerate(STAGE_CHANNELS[:stages])
        )

    def forward(self, *features: Tensor) -> Tensor:
        """A logit for each stage and patch: high where it looks real."""
        stages = zip(self, STAGE_FACTORS, features, strict=False)
        return torch.cat([factor * head(stage).float() for head, factor, stage in stages], dim=1)
