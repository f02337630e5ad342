"""Run a trained network on one grey image."""

from pathlib import Path

import numpy as np
import torch
from torch import nn

from castgan.errors import ImageError, UsageError
from castgan.imaging.geometry import Placement
from castgan.networks.devices import Precision, choose_device, choose_dtype
from castgan.networks.weights import Role, load_weights, weights_digest

LARGEST_PREPARED_SIDE = 1024


class Model:
    """Images go through one at a time, so a result never depends on its neighbours."""

    def __init__(
        self, path: Path, role: Role, device: str = "auto", precision: Precision = "auto", size: int | None = None
    ) -> None:
        weights = load_weights(path)
        self.architecture, self.seen, self.digest = weights.architecture, weights.seen, weights_digest(path)
        self.is_upstream, self.size = weights.size is None, size or weights.size
        if size is not None and (size <= 0 or size % self.architecture.stride):
            raise UsageError(f"this network needs a size that is a multiple of {self.architecture.stride}")
        self.device = choose_device(device)
        # In half precision a ResNet strays by several grey levels, and a classifier can change its mind.
        needs_float32 = precision == "auto" and self.architecture.family in ("resnet", "classifier")
        self.dtype = choose_dtype("float32" if needs_float32 else precision, self.device)
        self.network = weights.network(role).to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        for layer in self.network.modules():
            if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):  # once, where autocast would do it for every image
                layer.weight.data = layer.weight.to(self.dtype)

    def placement(self, shape: tuple[int, ...]) -> Placement:
        if self.size and not self.is_upstream:
            return Placement(shape, self.size, "tight" if self.architecture.family == "layer" else "pad")
        # pytorch-CycleGAN-and-pix2pix stretches to 256 pixels, unless its images were prepared at another size.
        stride = self.architecture.stride
        prepared = shape[0] == shape[1] and 32 <= shape[0] <= LARGEST_PREPARED_SIDE and shape[0] % stride == 0
        return Placement(shape, self.size or (shape[0] if prepared else max(stride, 256)), "stretch")

    @torch.inference_mode()
    def run(self, canvas: np.ndarray) -> torch.Tensor:
        image = torch.from_numpy(2 * canvas - 1).to(self.device).expand(1, self.architecture.in_channels, -1, -1)
        with torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32):
            output = self.network(image)[0].cpu()
        if not output.sum().isfinite():
            raise ImageError("the network's result is not finite: try --precision float32, or other weights")
        return output

    def change(self, grey: np.ndarray) -> np.ndarray:
        """What a generator adds to the image. The change is enlarged, not the result, so finer detail survives."""
        placement = self.placement(grey.shape)
        canvas = placement.place(grey)
        return placement.restore((self.run(canvas).numpy().mean(axis=0) + 1) / 2 - canvas)

    def translate(self, grey: np.ndarray) -> np.ndarray:
        return (grey + self.change(grey)).clip(0, 1)

    def probability(self, grey: np.ndarray) -> float:
        """A classifier's probability of a cast."""
        return self.run(self.placement(grey.shape).place(grey)).sigmoid().item()
