"""All that is needed to rebuild a network."""

from dataclasses import dataclass
from typing import Literal

from torch import nn

from castgan.networks.gate import MappingGate, SmallGate
from castgan.networks.layernet import LayerNet
from castgan.networks.layers import Norm
from castgan.networks.resnet import ResNet
from castgan.networks.unet import UNet

GeneratorName = Literal["unet256", "unet512", "unet1024", "layer"]
LEVELS: dict[GeneratorName, int] = {"unet256": 8, "unet512": 9, "unet1024": 10, "layer": 5}


@dataclass(frozen=True)
class Architecture:
    family: Literal["unet", "resnet", "layer", "gate", "mapping gate", "timm"]
    depth: int
    """The levels of a U-Net, or the blocks of a ResNet."""
    width: int = 64
    max_width: int = 512
    norm: Norm = "batch"
    attention: bool = False
    residual: bool = False
    in_channels: int = 1
    out_channels: int = 1
    name: str = ""
    """A timm network's name. Its `width` is that of any text embedding, and instance `norm` standardises inputs."""

    @property
    def stride(self) -> int:
        """The canvas must be a multiple of this."""
        return {"unet": 2**self.depth, "resnet": 4, "mapping gate": 32}.get(self.family, 1)

    def build(self, dropout: float = 0) -> nn.Module:
        if self.family in ("layer", "gate"):
            growth = [max(2 * level, 1) if self.family == "layer" else level + 1 for level in range(self.depth)]
            widths = [min(self.width * factor, self.max_width) for factor in growth]
            return LayerNet(widths) if self.family == "layer" else SmallGate(widths)
        if self.family == "mapping gate":
            return MappingGate(self.width)
        channels = self.in_channels, self.out_channels
        if self.family == "timm":
            from castgan.networks.classifier import Classifier  # timm would slow every start

            return Classifier(self.name, channels, self.width, self.norm == "instance", dropout)
        if self.family == "resnet":
            return ResNet(self.width, self.depth, channels, self.norm)
        widths = [min(self.width * 2**level, self.max_width) for level in range(self.depth)]
        return UNet(widths, channels, self.norm, dropout, self.attention, self.residual)
