"""A history of generated images (Shrivastava et al. 2017), which keeps a discriminator from forgetting."""

import torch
from torch import Tensor, nn


class ImagePool(nn.Module):
    images: Tensor
    filled: Tensor

    def __init__(self, capacity: int, size: int) -> None:
        super().__init__()
        self.register_buffer("images", torch.zeros(capacity, size, size))
        self.register_buffer("filled", torch.zeros((), dtype=torch.int64))

    def forward(self, fresh: Tensor) -> Tensor:
        """Once the pool is full, swap half of the (N, 1, H, W) fresh images for stored ones."""
        shown, capacity = fresh.clone(), len(self.images)
        for index, image in enumerate(fresh[:, 0]):
            if self.filled < capacity:
                self.images[self.filled] = image
                self.filled += 1
            elif capacity and torch.rand(()) < 0.5:
                slot = int(torch.randint(capacity, ()))
                shown[index, 0] = self.images[slot]
                self.images[slot] = image
        return shown
