"""Layers that the generators and the discriminator share."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

Norm = Literal["batch", "instance", "none"]


class ImageNorm(nn.Module):
    """Normalise each image by its own statistics, in training and in use, so its batch never matters.

    With a learned scale and shift this is batch norm at the published batch size of 1; without, instance norm.
    """

    def __init__(self, channels: int, affine: bool) -> None:
        super().__init__()
        self.channels = channels
        self.weight = nn.Parameter(torch.empty(channels).normal_(1, 0.02)) if affine else None
        self.bias = nn.Parameter(torch.zeros(channels)) if affine else None

    def forward(self, features: Tensor) -> Tensor:
        if len(features) > 1:
            return torch.cat([self(image) for image in features.split(1)])
        # Unlike instance_norm and group_norm, batch_norm is fast on channels-last features in both directions.
        return functional.batch_norm(features, None, None, self.weight, self.bias, training=True)


class SelfAttention(nn.Module):
    """Zhang et al. 2019, equations 1 to 3. It starts as the identity."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        inner = max(channels // 8, 8)
        self.query_key_value = nn.Linear(channels, 3 * inner)
        self.project = nn.Linear(inner, channels)
        self.gain = nn.Parameter(torch.zeros(1))

    def forward(self, features: Tensor) -> Tensor:
        positions = features.permute(0, 2, 3, 1)  # (N, H, W, C)
        query, key, value = self.query_key_value(positions.flatten(1, 2)[:, None]).chunk(3, dim=-1)
        attended = self.project(functional.scaled_dot_product_attention(query, key, value))
        return features + (self.gain.to(attended.dtype) * attended).view_as(positions).permute(0, 3, 1, 2)


class Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first, self.second = (nn.Conv2d(channels, channels, 3, padding=1) for _ in range(2))

    def forward(self, features: Tensor) -> Tensor:
        return self.second(self.first(features).relu_()).add_(features)


def split_detail(image: Tensor, shrink: int = 2) -> tuple[Tensor, Tensor]:
    """One level of a Laplacian pyramid: the detail that shrinking loses, and the shrunk image."""
    coarse = functional.avg_pool2d(image, shrink)
    return image - functional.interpolate(coarse, image.shape[2:], mode="bilinear"), coarse


def norm_layer(norm: Norm, channels: int) -> nn.Module:
    return nn.Identity() if norm == "none" else ImageNorm(channels, affine=norm == "batch")


def initialise(network: nn.Module) -> None:
    """Isola et al. 2017: convolutions start from N(0, 0.02)."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
            nn.init.normal_(layer.weight, std=0.02)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)


def count_parameters(network: nn.Module) -> int:
    return sum(parameter.numel() for parameter in network.parameters())
