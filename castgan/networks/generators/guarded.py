"""The layer generator, and a small network that looks over its work: it puts metal back, and says where it doubts."""

from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from castgan.networks.architecture import Architecture
from castgan.networks.generators.base import Maps
from castgan.networks.generators.caution import LIKELY_METAL, between, softened, spared_share
from castgan.networks.generators.layer import LayerNet, enlarged, wall_in
from castgan.networks.layers import Residual

GUARD_WIDTHS = (16, 32, 48)  # at a half, a quarter and an eighth of the size
RARE_LOGIT, USUAL_LOG_ERROR = -5, -4.5  # where its maps start
TOUCH_UP_GAIN = 0.03


class Guard(nn.Module):
    """It reads the layer network's features, which so learn to tell metal too."""

    def __init__(self, feature_widths: list[int]) -> None:
        super().__init__()
        half, quarter, eighth = GUARD_WIDTHS
        self.stem = nn.Conv2d(12, half, 3, padding=1)
        self.read = nn.ModuleList(nn.Conv2d(*widths, 1) for widths in zip(feature_widths, GUARD_WIDTHS, strict=True))
        self.down = nn.ModuleList([nn.Conv2d(half, quarter, 2, stride=2), nn.Conv2d(quarter, eighth, 2, stride=2)])
        self.narrow = nn.ModuleList([nn.Conv2d(quarter, half, 1), nn.Conv2d(eighth, quarter, 1)])
        self.blocks = nn.ModuleList(Residual(width) for width in GUARD_WIDTHS)
        self.to_fine, self.to_doubt = nn.Conv2d(half, 8, 1), nn.Conv2d(quarter, 1, 1)
        for head in (self.to_fine, self.to_doubt):
            nn.init.zeros_(head.weight)
            nn.init.zeros_(head.bias)  # type: ignore[arg-type]

    def forward(self, image: Tensor, result: Tensor, cover: Tensor, features: list[Tensor]) -> tuple[Tensor, Maps]:
        """A touch-up for the result, and the logit of metal and the logarithm of the likely error."""
        pictures = torch.cat([2 * image + 1, 4 * (image - result), cover], dim=1).detach()
        blocks = functional.pixel_unshuffle(pictures, 2).contiguous(memory_format=torch.channels_last)
        seen = [read(_tamed(each)) for read, each in zip(self.read, features, strict=True)]
        half = (self.stem(blocks) + seen[0]).relu_()
        quarter = (self.down[0](half) + seen[1]).relu_()
        eighth = self.blocks[2]((self.down[1](quarter) + seen[2]).relu_())
        quarter = self.blocks[1](quarter + functional.interpolate(self.narrow[1](eighth), scale_factor=2))
        half = self.blocks[0](half + functional.interpolate(self.narrow[0](quarter), scale_factor=2))
        touch_up, metal = functional.pixel_shuffle(self.to_fine(half).float(), 2).split(1, dim=1)
        doubt = enlarged(self.to_doubt(quarter).float(), image)
        return TOUCH_UP_GAIN * touch_up, {"metal": 2 * metal + RARE_LOGIT, "doubt": doubt + USUAL_LOG_ERROR}


class GuardedNet(LayerNet):
    depths: ClassVar = {"guarded": 5}
    maps: ClassVar = ("metal", "doubt")

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture)
        self.guard = Guard(self.widths[: len(GUARD_WIDTHS)])

    def forward(self, image: Tensor) -> Tensor:
        return self.with_maps(image)[0]

    def with_maps(self, image: Tensor) -> tuple[Tensor, Maps]:
        result, _, maps = self._guarded(image)
        return result, maps

    def predict(self, canvases: Tensor) -> Tensor:
        result, wall, maps = self._guarded(2 * canvases - 1)
        result, metal, doubt = (result + 1) / 2, maps["metal"].sigmoid(), maps["doubt"].exp()
        result = softened(canvases, result, wall, metal, doubt)
        spared = spared_share(canvases, result, wall, metal)
        doubt = torch.maximum(doubt, spared * (canvases - result).abs())  # cast that stays is a known error
        result, wall = torch.lerp(result, canvases, spared), wall * (1 - spared)
        return torch.cat([result - (1 - wall) * canvases, wall, doubt], dim=1)

    def _guarded(self, image: Tensor) -> tuple[Tensor, Tensor, Maps]:
        inside, image = (..., slice(image.shape[2]), slice(image.shape[3])), self.padded(image)
        result, cover, features = self.decomposed(image)
        touch_up, maps = self.guard(image, result, cover, features[: len(GUARD_WIDTHS)])
        # A wire or marker that lies along a wall has its shape, and would go with it.
        is_metal = between(maps["metal"].sigmoid(), *LIKELY_METAL)
        kept = (is_metal * (4 * cover).clamp(max=1)).detach()
        result, wall = torch.lerp(result + touch_up, image, kept), wall_in(cover) * (1 - kept)
        return result[inside], wall[inside], {name: each[inside] for name, each in maps.items()}


def _tamed(features: Tensor) -> Tensor:
    """The layer network has no normalisation, so its features come at any scale."""
    length = torch.linalg.vector_norm(features, dim=1, keepdim=True)  # `mean` would first transpose the features
    return features * (length.square() / features.shape[1] + 1).rsqrt()
