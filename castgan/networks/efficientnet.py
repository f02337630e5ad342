"""EfficientNet-B0 (Tan and Le 2019), layer for layer as timm stores it. Importing timm would double every start."""

from torch import Tensor, nn

IMAGENET_NAME = "efficientnet_b0.ra_in1k"
# Expansion, kernel, stride, channels and blocks: the paper's table 1.
STAGES = (
    (1, 3, 1, 16, 1),
    (6, 3, 2, 24, 2),
    (6, 5, 2, 40, 2),
    (6, 3, 2, 80, 3),
    (6, 5, 1, 112, 3),
    (6, 5, 2, 192, 4),
    (6, 3, 1, 320, 1),
)
STEM_CHANNELS, HEAD_CHANNELS = 32, 1280


def stages() -> list[nn.Module]:
    """The stem for one channel, the seven stages and the head's convolution."""
    layers, inputs = [_convolution(1, STEM_CHANNELS, 3, stride=2)], STEM_CHANNELS
    for expansion, kernel, stride, outputs, count in STAGES:
        first = Block(inputs, outputs, expansion, kernel, stride)
        layers.append(nn.Sequential(first, *(Block(outputs, outputs, expansion, kernel, 1) for _ in range(count - 1))))
        inputs = outputs
    return [*layers, _convolution(inputs, HEAD_CHANNELS, 1)]


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, expansion: int, kernel: int, stride: int) -> None:
        super().__init__()
        inner, squeezed = expansion * inputs, inputs // 4
        self.expand = _convolution(inputs, inner, 1) if expansion > 1 else nn.Identity()
        self.filter = _convolution(inner, inner, kernel, stride, groups=inner)
        self.excite = nn.Sequential(nn.Conv2d(inner, squeezed, 1), nn.SiLU(), nn.Conv2d(squeezed, inner, 1))
        self.project = _convolution(inner, outputs, 1)[:2]
        self.is_residual = stride == 1 and inputs == outputs

    def forward(self, features: Tensor) -> Tensor:
        inner = self.filter(self.expand(features))
        projected = self.project(inner * self.excite(inner.mean((2, 3), keepdim=True)).sigmoid())
        return projected + features if self.is_residual else projected


def _convolution(inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.SiLU(inplace=True))
