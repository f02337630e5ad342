"""The U-Net generator of Pix2Pix (Isola et al. 2017)."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from castgan.networks.architecture import Architecture
from castgan.networks.convolutions import DownConvolution, UpConvolution
from castgan.networks.generators.base import Generator, GeneratorOptions
from castgan.networks.layers import Norm, SelfAttention, initialise, norm_layer

FIRST_DROPOUT_LEVEL = 4
ATTENTION_LEVEL = 4  # 1/16 of the canvas: 32 x 32 positions in U-Net 512


class UNetOptions(GeneratorOptions):
    norm: Norm = "batch"
    """A U-Net's normalisation, and the discriminator's. Both kinds use each image's own statistics."""
    attention: bool = False
    """Add a self-attention layer to a U-Net."""
    residual: bool = True
    """Have a U-Net predict the change to the image, not the image."""


class UNet(Generator):
    """Each level halves the canvas."""

    Options = UNetOptions
    depths: ClassVar = {"unet256": 8, "unet512": 9, "unet1024": 10}
    has_dropout = True

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture)
        norm, channels = architecture.norm, (architecture.in_channels, architecture.out_channels)
        widths = [min(architecture.width * 2**level, architecture.max_width) for level in range(architecture.depth)]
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
            block.append(nn.Dropout(0) if FIRST_DROPOUT_LEVEL <= level < innermost else nn.Identity())
            if architecture.attention and level == min(ATTENTION_LEVEL, innermost):
                block.append(SelfAttention(outer))
            self.up.append(block)
        self.to_image = UpConvolution(2 * widths[0], channels[1], bias=True)
        initialise(self)
        if architecture.residual:
            nn.init.zeros_(self.to_image.weight)

    @staticmethod
    def stride_of(architecture: Architecture) -> int:
        return 2**architecture.depth

    def forward(self, image: Tensor) -> Tensor:
        features, skips = image.to(memory_format=torch.channels_last), []
        for down in self.down:
            features = down(features)
            skips.append(features)
        features = skips.pop().relu()
        for up in self.up:
            features = torch.cat([skips.pop().relu(), up(features).relu_()], dim=1)
        drawn = self.to_image.sum_patches(features)  # in float32: bfloat16 has too few grey levels
        return image + drawn if self.architecture.residual else drawn.tanh()
