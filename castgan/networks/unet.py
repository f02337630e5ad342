"""The U-Net generator of Pix2Pix (Isola et al. 2017)."""

import torch
from torch import Tensor, nn

from castgan.networks.convolutions import DownConvolution, UpConvolution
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
            convolution = DownConvolution(outer, inner, bias)
            normalise = norm_layer(norm if 0 < level < innermost else "none", inner)
            self.down.append(nn.Sequential(convolution, normalise, nn.LeakyReLU(0.2, inplace=True)))
        self.up = nn.ModuleList()
        for level in range(innermost, 0, -1):
            inner, outer = widths[level] * (1 if level == innermost else 2), widths[level - 1]
            block = nn.Sequential(UpConvolution(inner, outer, bias), norm_layer(norm, outer))
            block.append(nn.Dropout(dropout if 4 <= level < innermost else 0))
            if attention and level == min(ATTENTION_LEVEL, innermost):
                block.append(SelfAttention(outer))
            self.up.append(block)
        self.to_image = UpConvolution(2 * widths[0], channels[1], bias=True)
        initialise(self)
        if residual:
            nn.init.zeros_(self.to_image.weight)

    def forward(self, image: Tensor) -> Tensor:
        features, skips = image.to(memory_format=torch.channels_last), []
        for down in self.down:
            features = down(features)
            skips.append(features)
        features = skips.pop().relu()
        for up in self.up:
            features = torch.cat([skips.pop().relu(), up(features).relu_()], dim=1)
        drawn = self.to_image.sum_patches(features)  # in float32: bfloat16 has too few grey levels
        return image + drawn if self.residual else drawn.tanh()
