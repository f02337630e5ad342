"""What the guarded generator does where it cannot tell: it removes less, so that what stays still looks like cast.

Images are (N, 1, H, W) from 0 to 1, in the standard view. `wall` is the share of the result that is fill. Each pair of
constants is the range over which something goes from not at all to fully true.
"""

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, max_pool2d

from castgan.networks.generators.layer import enlarged, wall_grey

POSSIBLE_METAL, LIKELY_METAL = (0.3, 0.45), (0.4, 0.7)  # the guard's probabilities
AS_WHITE_AS_METAL = (0.75, 0.8)
STANDING_OUT, LIKELIER = (1, 2.5), 12  # in standard deviations of the walls' grey; so many times
HIGH_DOUBT = (0.08, 0.13)

BRIGHT, MUCH_REMOVED = (0.5, 0.55), (0.3, 0.35)
CROWDED = (0.16, 0.2)  # the bright share of the surroundings, which is higher beside a bone than around a speck
CELL_PX, SPARED_CELLS = 8, 7


def softened(image: Tensor, result: Tensor, wall: Tensor, metal: Tensor, doubt: Tensor) -> Tensor:
    """A smooth change draws no edge, and leaves the cast its own texture. A fill has no texture to leave."""
    smooth = torch.lerp(image + _smoothed(result - image), _smoothed(result), (2 * wall).clamp(max=1))
    return torch.lerp(result, smooth, between(doubt, *HIGH_DOUBT) * (1 - between(metal, 0, LIKELY_METAL[0])))


def spared_share(image: Tensor, result: Tensor, wall: Tensor, metal: Tensor) -> Tensor:
    """How much of the input to put back.

    A white piece of a wall may be a wire. Removing it could erase one, and keeping it alone would invent one, so a
    stretch of the wall stays with it, and fades out at both ends.
    """
    may_be_metal = _possible_metal(image, wall, metal) * (4 * wall).clamp(max=1)
    cells = torch.maximum(max_pool2d(avg_pool2d(may_be_metal, 2), CELL_PX // 2), _lone_remains(image, result))
    return enlarged(_mean_near(_most_near(cells, SPARED_CELLS), SPARED_CELLS), image)


def between(values: Tensor, low: float, high: float) -> Tensor:
    return ((values - low) / (high - low)).clamp(0, 1)


def _possible_metal(image: Tensor, wall: Tensor, metal: Tensor) -> Tensor:
    """The guard learns from crops, so it cannot know whether the rest of this cast's walls are as white."""
    mean, deviation = wall_grey(image, wall)
    stands_out = between((image - mean) / (deviation + 0.01), *STANDING_OUT)
    return between(metal * (1 + (LIKELIER - 1) * stands_out), *POSSIBLE_METAL) * between(image, *AS_WHITE_AS_METAL)


def _lone_remains(image: Tensor, result: Tensor) -> Tensor:
    """For each cell: small bright things in the result, right beside where a wall has gone."""
    is_bright = between(max_pool2d(result, CELL_PX // 2), *BRIGHT)
    is_beside_wall = between(_most_near(avg_pool2d(image - result, CELL_PX // 2), 3), *MUCH_REMOVED)
    is_crowded = between(_mean_near(avg_pool2d(is_bright, 2), 5), *CROWDED)
    return max_pool2d(is_bright * is_beside_wall, 2) * (1 - is_crowded)


def _smoothed(image: Tensor) -> Tensor:
    return enlarged(_mean_near(avg_pool2d(image, 4), 3), image)


def _mean_near(values: Tensor, side: int) -> Tensor:
    return avg_pool2d(values, side, 1, side // 2, count_include_pad=False)


def _most_near(values: Tensor, side: int) -> Tensor:
    return max_pool2d(values, side, 1, side // 2)
