"""The perceptual loss (Johnson et al. 2016)."""

from pathlib import Path

import torch
from torch import Tensor, nn

from castgan.networks.backbones import as_imagenet, vgg16_layers


class PerceptualLoss(nn.Module):
    """Mean absolute difference of VGG16's relu2_2 and relu3_3, which respond to edges and trabecular texture."""

    def __init__(self, backbone: Path | None, shrink: int = 1) -> None:
        super().__init__()
        self.shrink = nn.AvgPool2d(shrink)
        layers = vgg16_layers(backbone)
        self.stages = nn.ModuleList([layers[:9], layers[9:16]])

    def forward(self, image: Tensor, reference: Tensor) -> Tensor:
        features, wanted, differences = as_imagenet(self.shrink(image)), as_imagenet(self.shrink(reference)), []
        for stage in self.stages:
            features, wanted = stage(features), stage(wanted)
            differences.append((features - wanted).abs().mean(dtype=torch.float32))
        return torch.stack(differences).mean()
