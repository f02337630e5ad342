"""The U-Net's 4 x 4 convolutions of stride 2.

Most of a U-Net's weights act on maps of a few pixels. There a convolution spends its time rearranging those
weights, so these layers compute the same function as one matrix product. Only training on a GPU does not.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

SMALL_MAP_PIXELS = 64


class DownConvolution(nn.Conv2d):
    def __init__(self, inputs: int, outputs: int, bias: bool) -> None:
        super().__init__(inputs, outputs, 4, stride=2, padding=1, bias=bias)

    def forward(self, features: Tensor) -> Tensor:
        if not _product_pays(features, 4 * SMALL_MAP_PIXELS):
            return super().forward(features)
        patches = functional.pad(features, (1, 1, 1, 1)).unfold(2, 4, 2).unfold(3, 4, 2)  # (N, inputs, H, W, 4, 4)
        patches = patches.permute(0, 2, 3, 4, 5, 1).flatten(3)
        return functional.linear(patches, _as_matrix(self.weight), self.bias).permute(0, 3, 1, 2)


class UpConvolution(nn.ConvTranspose2d):
    def __init__(self, inputs: int, outputs: int, bias: bool) -> None:
        super().__init__(inputs, outputs, 4, stride=2, padding=1, bias=bias)

    def forward(self, features: Tensor, output_size: list[int] | None = None) -> Tensor:
        if not _product_pays(features, SMALL_MAP_PIXELS):
            return super().forward(features)
        return self.sum_patches(features).to(features.dtype, memory_format=torch.channels_last)

    def sum_patches(self, features: Tensor) -> Tensor:
        """Each position gives a 4 x 4 patch, and overlapping patches add up in float32."""
        count, _, height, width = features.shape
        patches = features.permute(0, 2, 3, 1).flatten(0, 2) @ _as_matrix(self.weight)
        columns = patches.view(count, height * width, 16, -1).permute(0, 3, 2, 1).flatten(1, 2).float()
        summed = functional.fold(columns, (2 * height, 2 * width), 4, padding=1, stride=2)
        return summed if self.bias is None else summed + self.bias[:, None, None]


def _product_pays(features: Tensor, most_pixels: int) -> bool:
    count, _, height, width = features.shape
    if torch.is_grad_enabled():
        return features.is_cpu and count * height * width <= 2 * most_pixels
    return height * width <= most_pixels


def _as_matrix(weight: Tensor) -> Tensor:
    """A view, not a copy, for channels-last weights."""
    return weight.permute(0, 2, 3, 1).flatten(1)
