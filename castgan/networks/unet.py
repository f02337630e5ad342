"""The U-Net generator of Pix2Pix (Isola et al. 2017)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from castgan.networks.layers import Norm, SelfAttention, initialise, norm_layer

ATTENTION_LEVEL = 4  # 1/16 of the canvas: 32 x 32 positions in U-Net 512


class UNet(nn.Module):
    """Each level halves the canvas, so U-Net 256, 512 and 1024 have 8, 9 and 10. Pixels run from -1 to 1."""

    def __init__(
        self, widths: list[int], channels: tuple[int, int], norm: Norm, dropout: float, attention: bool, residual: bool
    ) -> None:
        super().__init__()
        self.residual = residual
        innermost, bias = len(widths) - 1, norm == "instance"
        self.down = nn.ModuleList()
        for level, (outer, inner) in enumerate(zip([channels[0], *widths], widths, strict=False)):
            convolution = nn.Conv2d(outer, inner, 4, stride=2, padding=1, bias=bias)
            normalise = norm_layer(norm if 0 < level < innermost else "none", inner)
            self.down.append(nn.Sequential(convolution, normalise, nn.LeakyReLU(0.2, inplace=True)))
        self.up = nn.ModuleList()
        for level in range(innermost, 0, -1):
            inner, outer = widths[level] * (1 if level == innermost else 2), widths[level - 1]
            block = nn.Sequential(nn.ConvTranspose2d(inner, outer, 4, 2, 1, bias=bias), norm_layer(norm, outer))
            block.append(nn.Dropout(dropout if 4 <= level < innermost else 0))
            if attention and level == min(ATTENTION_LEVEL, innermost):
                block.append(SelfAttention(outer))
            self.up.append(block)
        self.to_image = nn.ConvTranspose2d(2 * widths[0], channels[1], 4, stride=2, padding=1)
        initialise(self)
        if residual:
            nn.init.zeros_(self.to_image.weight)

    def forward(self, image: Tensor) -> Tensor:
        features, skips = image, []
        for down in self.down:
            features = down(features)
            skips.append(features)
        features = skips.pop().relu()
        for up in self.up:
            features = torch.cat([skips.pop(), up(features)], dim=1).relu_()
        drawn = self._draw(features)
        return image + drawn if self.residual else drawn.tanh()

    def _draw(self, features: Tensor) -> Tensor:
        """`to_image` as a 4 x 4 patch for each position, summed in float32: faster, and finer than bfloat16."""
        patches = functional.conv2d(features, self.to_image.weight.flatten(1).T[..., None, None]).float()
        size = (2 * features.shape[2], 2 * features.shape[3])
        assert self.to_image.bias is not None
        return functional.fold(patches.flatten(2), size, 4, padding=1, stride=2) + self.to_image.bias[:, None, None]
