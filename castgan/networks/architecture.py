"""All that is needed to rebuild a generator."""

from dataclasses import dataclass
from typing import Literal

from torch import nn

from castgan.networks.layers import Norm
from castgan.networks.resnet import ResNet
from castgan.networks.unet import UNet

UNetName = Literal["unet256", "unet512", "unet1024"]
UNET_LEVELS: dict[UNetName, int] = {"unet256": 8, "unet512": 9, "unet1024": 10}


@dataclass(frozen=True)
class Architecture:
    family: Literal["unet", "resnet"]
    depth: int
    """The levels of a U-Net, or the blocks of a ResNet."""
    width: int = 64
    max_width: int = 512
    norm: Norm = "batch"
    attention: bool = False
    residual: bool = False
    in_channels: int = 1
    out_channels: int = 1

    @property
    def stride(self) -> int:
        """The canvas must be a multiple of this."""
        return 4 if self.family == "resnet" else 2**self.depth

    def build(self, dropout: float = 0) -> nn.Module:
        channels = self.in_channels, self.out_channels
        if self.family == "resnet":
            return ResNet(self.width, self.depth, channels, self.norm)
        widths = [min(self.width * 2**level, self.max_width) for level in range(self.depth)]
        return UNet(widths, channels, self.norm, dropout, self.attention, self.residual)
