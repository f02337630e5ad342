"""castgan's own generator. It estimates the cast as a layer to take away, and does not redraw the image."""

from itertools import pairwise
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from castgan.networks.architecture import Architecture
from castgan.networks.generators.base import Generator
from castgan.networks.layers import Residual, split_detail

MAX_GAIN = 0.5  # the most contrast that is given back, as a share of what the cast left
DETAIL_PX = 8
DARKEST_METAL = 0.6  # from -1 to 1


class LayerNet(Generator):
    """Takes any height and width. It has no normalisation, so training on crops serves for whole images."""

    depths: ClassVar = {"layer": 5}
    always: ClassVar = {"norm": "none", "attention": False, "residual": True}
    fit = "tight"

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture)
        growth = [max(2 * level, 1) for level in range(architecture.depth)]
        self.widths = widths = [min(architecture.width * factor, architecture.max_width) for factor in growth]
        self.stem = nn.Conv2d(8, widths[0], 3, padding=1)
        self.down = nn.ModuleList(
            nn.Sequential(nn.Conv2d(outer, inner, 2, stride=2), Residual(inner)) for outer, inner in pairwise(widths)
        )
        self.bottom = Residual(widths[-1])
        self.narrow = nn.ModuleList(nn.Conv2d(inner, outer, 1) for outer, inner in pairwise(widths))
        self.up = nn.ModuleList(Residual(width) for width in widths[:-1])
        self.to_layer = nn.Conv2d(widths[0], 4, 3, padding=1)
        self.to_gain = nn.Conv2d(widths[-2], 1, 1)
        self.to_cover, self.to_fill = nn.Conv2d(widths[0], 1, 1), nn.Conv2d(widths[1], 1, 1)
        for head in (self.to_layer, self.to_gain, self.to_cover, self.to_fill):
            nn.init.zeros_(head.weight)
            nn.init.zeros_(head.bias)  # type: ignore[arg-type]

    @staticmethod
    def stride_of(architecture: Architecture) -> int:
        return 2**architecture.depth

    def forward(self, image: Tensor) -> Tensor:
        return self._result_and_cover(image)[0]

    def predict(self, canvases: Tensor) -> Tensor:
        """Where a wall was filled in, all of the image is taken away, or its finest detail would stay as an outline."""
        image = 2 * canvases - 1
        result, cover = self._result_and_cover(image)
        wall = wall_in(cover)
        metal = far_brighter_than_wall(image, wall) * (4 * wall).clamp(max=1)
        result, wall = torch.lerp(result, image, metal), wall * (1 - metal)
        return torch.cat([(result + 1) / 2 - (1 - wall) * canvases, wall], dim=1)

    def _result_and_cover(self, image: Tensor) -> list[Tensor]:
        return [each[..., : image.shape[2], : image.shape[3]] for each in self.decomposed(self.padded(image))[:2]]

    def padded(self, image: Tensor) -> Tensor:
        (height, width), stride = image.shape[2:], self.stride_of(self.architecture)
        return functional.pad(image, (0, -width % stride, 0, -height % stride), mode="replicate")

    def decomposed(self, image: Tensor) -> tuple[Tensor, Tensor, list[Tensor]]:
        """Of a padded image: the result, the share of it that is fill, and the last features at each level."""
        detail, _ = split_detail(image, DETAIL_PX)
        # Each 2 x 2 block becomes channels, which costs a quarter as much as full size and loses nothing.
        blocks = functional.pixel_unshuffle(torch.cat([2 * image + 1, 8 * detail], dim=1), 2)
        skips = [self.stem(blocks.contiguous(memory_format=torch.channels_last)).relu_()]
        for down in self.down:
            skips.append(down(skips[-1]))
        levels = [self.bottom(skips.pop())]
        for up, narrow in zip(reversed(self.up), reversed(self.narrow), strict=True):
            levels.insert(0, up(skips.pop() + functional.interpolate(narrow(levels[0]), scale_factor=2)))
        # The gain is smooth, so it scales a fracture line and the bone around it alike.
        gain = MAX_GAIN * enlarged(self.to_gain(levels[-2]).float(), image).tanh()
        fill = enlarged(self.to_fill(levels[1]).float(), image) / 8 - 0.7
        layer = functional.pixel_shuffle(self.to_layer(levels[0]).float(), 2) / 8
        # Subtracting a bright wall leaves streaks. Where it covers only air or soft tissue, a smooth fill does not.
        cover = enlarged((self.to_cover(levels[0]).float() - 5).sigmoid(), image)
        return torch.lerp(image + gain * detail, fill, cover) - layer, cover, levels


def wall_in(cover: Tensor) -> Tensor:
    return (2 * cover - 1).relu()


def far_brighter_than_wall(image: Tensor, wall: Tensor) -> Tensor:
    """A wire or marker that lies along a wall has its shape, and would go with it. Only its whiteness tells."""
    mean, deviation = wall_grey(image, wall)
    return ((image - (mean + 2 * deviation).clamp(min=DARKEST_METAL)) / 0.16).clamp(0, 1)


def wall_grey(image: Tensor, wall: Tensor) -> tuple[Tensor, Tensor]:
    """Its mean and standard deviation in each image."""
    shares = wall / (wall.sum((2, 3), keepdim=True) + 1)
    mean = (shares * image).sum((2, 3), keepdim=True)
    return mean, (shares * (image - mean).square()).sum((2, 3), keepdim=True).sqrt()


def enlarged(coarse: Tensor, like: Tensor) -> Tensor:
    return functional.interpolate(coarse, like.shape[2:], mode="bilinear")
