"""Run a trained network on one grey image."""

import copy
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from castgan.errors import ImageError, UsageError
from castgan.imaging.field import Field
from castgan.imaging.geometry import Placement
from castgan.imaging.view import View, standard_view
from castgan.networks.devices import Precision, choose_devices, choose_dtype
from castgan.networks.layernet import LayerNet
from castgan.networks.weights import Role, load_weights, weights_digest
from castgan.translation.batching import Batcher

LARGEST_PREPARED_SIDE = 1024
LANES_PER_GPU = 2  # one copies while the other computes


class Model:
    """On a CPU, images go through one at a time. On GPUs, calls from several threads are batched."""

    def __init__(
        self, path: Path, role: Role, device: str = "auto", precision: Precision = "auto", size: int | None = None
    ) -> None:
        weights = load_weights(path)
        self.architecture, self.seen, self.digest = weights.architecture, weights.seen, weights_digest(path)
        self.view, self.is_checked = weights.view, weights.is_checked
        self.method = weights.provenance.get("settings", {}).get("method")
        self.is_upstream, self.size = weights.size is None, size or weights.size
        if size is not None and (size <= 0 or size % self.architecture.stride):
            raise UsageError(f"this network needs a size that is a multiple of {self.architecture.stride}")
        devices = choose_devices(device)
        self.device = devices[0]
        # In half precision a ResNet strays by several grey levels, and a classifier can change its mind.
        needs_float32 = precision == "auto" and self.architecture.family in ("resnet", "gate", "mapping gate")
        dtypes = {choose_dtype("float32" if needs_float32 else precision, each) for each in devices}
        self.dtype = dtypes.pop() if len(dtypes) == 1 else torch.float32
        self.network = weights.network(role).to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        for layer in self.network.modules():
            if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):  # once, where autocast would do it for every image
                layer.weight.data = layer.weight.to(self.dtype)
        self.batcher, self.on_gpu = None, self.device.type == "cuda"
        if self.on_gpu:
            networks = [self.network, *(copy.deepcopy(self.network).to(each) for each in devices[1:])]
            self.batcher = Batcher([_GpuLane(network, self.dtype) for network in networks * LANES_PER_GPU])

    @property
    def recipe(self) -> str:
        """Text that changes whenever the results would."""
        return f"{self.digest} {self.size} {self.dtype}"

    def placement(self, shape: tuple[int, ...]) -> Placement:
        if self.size and not self.is_upstream:
            return Placement(
                shape, self.size, {"layer": "tight", "mapping gate": "stretch"}.get(self.architecture.family, "pad")
            )
        # pytorch-CycleGAN-and-pix2pix stretches to 256 pixels, unless its images were prepared at another size.
        stride = self.architecture.stride
        prepared = shape[0] == shape[1] and 32 <= shape[0] <= LARGEST_PREPARED_SIDE and shape[0] % stride == 0
        return Placement(shape, self.size or (shape[0] if prepared else max(stride, 256)), "stretch")

    def run(self, canvas: np.ndarray) -> np.ndarray:
        # The layer network would pad alike. Doing it here lets images of nearly one size share a batch.
        padding = [(0, -length % getattr(self.network, "stride", 1)) for length in canvas.shape]
        image = torch.from_numpy(np.pad(2 * canvas - 1, padding, "edge")).expand(self.architecture.in_channels, -1, -1)
        output = (
            self.batcher(image) if self.batcher else _forward(self.network, image[None].to(self.device), self.dtype)[0]
        )
        values = output.cpu().numpy()
        if not np.isfinite(values.sum()):
            raise ImageError("the network's result is not finite: try --precision float32, or other weights")
        return values[:, : canvas.shape[0], : canvas.shape[1]] if values.ndim == 3 else values

    def change(self, grey: np.ndarray) -> np.ndarray:
        """What a generator adds to the image. The change is enlarged, not the result, so finer detail survives."""
        placement = self.placement(grey.shape)
        canvas = placement.place(grey)
        if self.architecture.family != "layer":
            return placement.restore((self.run(canvas).mean(axis=0) + 1) / 2 - canvas)
        # Where a wall was filled in, its finer detail must go too, or it would stay as an outline.
        result, wall = self.run(canvas)
        return placement.restore((result + 1) / 2 - (1 - wall) * canvas) - placement.restore(wall) * grey

    def result(self, grey: np.ndarray) -> np.ndarray:
        """The result for what is already in the network's view."""
        return grey + self.change(grey)

    def translate(self, grey: np.ndarray) -> np.ndarray:
        """The result for any grey image with bright bones."""
        view = standard_view(grey) if self.view == "standard" else View(grey, Field.whole(grey.shape))
        return view.restore(self.result(view.grey))


class _GpuLane:
    """A stream of its own, fed and emptied through pinned memory."""

    def __init__(self, network: nn.Module, dtype: torch.dtype) -> None:
        self.network, self.dtype, self.stream = network, dtype, torch.cuda.Stream(next(network.parameters()).device)
        torch.cuda.synchronize(self.stream.device)  # the weights were copied on another stream

    def __call__(self, images: list[Tensor]) -> Tensor:
        staged = torch.empty(len(images), *images[0].shape, pin_memory=True)
        np.stack(images, out=staged.numpy())
        with torch.cuda.stream(self.stream):
            outputs = _forward(self.network, staged.to(self.stream.device, non_blocking=True), self.dtype)
            results = outputs.to("cpu", non_blocking=True)
        self.stream.synchronize()
        return results


@torch.inference_mode()
def _forward(network: nn.Module, images: Tensor, dtype: torch.dtype) -> Tensor:
    with torch.autocast(images.device.type, dtype, enabled=dtype != torch.float32):
        return network.with_wall(images) if isinstance(network, LayerNet) else network(images)
