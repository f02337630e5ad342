"""VGG16's features, as perceptual losses read them (Johnson et al. 2016)."""

from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.linalg import vector_norm

from castgan.networks.backbones import as_imagenet, vgg16_layers

# Where relu2_2, relu3_3, relu4_3 and relu5_3 end, and factors that partly make up for the weaker deep stages.
STAGE_ENDS, STAGE_FACTORS = (9, 16, 23, 30), (1, 1, 2, 2)
STAGE_CHANNELS = (128, 256, 512, 512)


class VggFeatures(nn.Module):
    """The first two stages respond to edges and trabecular texture."""

    def __init__(self, backbone: Path | None, shrink: int = 1, stages: int = 2) -> None:
        super().__init__()
        self.shrink = nn.AvgPool2d(shrink)
        layers = vgg16_layers(backbone)
        self.stages = nn.ModuleList(layers[start:end] for start, end in pairwise((0, *STAGE_ENDS[:stages])))

    def forward(self, image: Tensor) -> list[Tensor]:
        features = as_imagenet(self.shrink(image)).contiguous(memory_format=torch.channels_last)
        return [features := stage(features) for stage in self.stages]


def feature_distance(found: list[Tensor], wanted: list[Tensor]) -> Tensor:
    """The mean absolute difference."""
    stages = zip(STAGE_FACTORS, found, wanted, strict=False)
    # A norm's gradient takes two passes over the features, where that of `abs` and `mean` takes five.
    means = [
        factor / ours.shape[1] * vector_norm(ours - theirs, 1, dim=1).float().mean() for factor, ours, theirs in stages
    ]
    return torch.stack(means).mean()
