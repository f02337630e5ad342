"""A description of texture that needs no pretrained network."""

import torch
from torch import Tensor

from castgan.networks.layers import split_detail

SCALES = 5
QUANTILES = (0.75, 0.9, 0.99)
ONE_GREY_LEVEL = 2 / 255


def texture_profile(images: Tensor) -> Tensor:
    """(N, 1, H, W) to (N, 15): the log contrast of typical and strong detail at each scale of a Laplacian pyramid."""
    contrasts = []
    for _ in range(SCALES):
        detail, images = split_detail(images)
        contrasts.append(detail.abs().flatten(1).quantile(images.new_tensor(QUANTILES), dim=1).T)
    return (torch.cat(contrasts, dim=1) + ONE_GREY_LEVEL).log()
