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
        return torch.stack([self._exchange(image) for image in fresh]) if len(self.images) else fresh

    def _exchange(self, image: Tensor) -> Tensor:
        """Chooses without branches, which would make the host wait for a GPU."""
        capacity, device = len(self.images), image.device
        filling = self.filled < capacity
        swapping = ~filling & (torch.rand((), device=device) < 0.5)
        slot = self.filled.where(filling, torch.randint(capacity, (1,), device=device))
        stored = self.images.index_select(0, slot)
        self.images.index_copy_(0, slot, image.where(filling | swapping, stored))
        self.filled += filling
        return stored.where(swapping, image)
