"""All that is needed to rebuild a network, and what every network can be asked."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from torch import Tensor, nn

from castgan.imaging.geometry import Fit
from castgan.networks.layers import Norm


@dataclass(frozen=True)
class Architecture:
    family: str
    """A key of `families.FAMILIES`, or "timm"."""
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
    options: dict[str, Any] = field(default_factory=dict)
    """A generator's own settings, where they have no field above."""


class Network(nn.Module):
    """`forward` is what trains, on pixels from -1 to 1. `predict` is what users get, from pixels from 0 to 1."""

    fit: ClassVar[Fit] = "pad"
    needs_float32: ClassVar[bool] = False
    """Whether half precision would change its results visibly."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture

    @staticmethod
    def stride_of(architecture: Architecture) -> int:
        """The canvas must be a multiple of this."""
        return 1

    @classmethod
    def size_step(cls, architecture: Architecture) -> int:
        """The size must be a multiple of this. A tight canvas is padded to its stride, so it allows any."""
        return 1 if cls.fit == "tight" else cls.stride_of(architecture)

    def predict(self, canvases: Tensor) -> Tensor:
        raise NotImplementedError
