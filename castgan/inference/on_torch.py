"""Run a network with torch: on a CPU one canvas at a time, and on GPUs in batches from several threads."""

import copy
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from castgan.inference.batching import Batcher
from castgan.machine import CORES
from castgan.networks.architecture import Network
from castgan.networks.devices import choose_devices, choose_dtype
from castgan.networks.stored import Role
from castgan.networks.weights import load_weights
from castgan.pipeline import GPU_THREADS
from castgan.settings import Precision

LANES_PER_GPU = 2  # one copies while the other computes


class TorchRunner:
    def __init__(self, path: Path, role: Role, device: str, precision: Precision, at_once: int) -> None:
        self.weights = weights = load_weights(path)
        network = weights.network(role)
        assert isinstance(network, Network)
        self.fit = network.fit if weights.size else "stretch"
        self.stride, self.size_step = network.stride_of(weights.architecture), network.size_step(weights.architecture)
        devices = choose_devices(device)
        precision = "float32" if precision == "auto" and network.needs_float32 else precision
        dtypes = {choose_dtype(precision, each) for each in devices}
        self.device, self.dtype = devices[0], dtypes.pop() if len(dtypes) == 1 else torch.float32
        self.network = _prepared(network, self.device, self.dtype)
        self.batcher, self.threads = None, at_once if self.device.type == "cpu" else 1
        if self.device.type == "cuda":
            networks = [self.network, *(copy.deepcopy(self.network).to(each) for each in devices[1:])]
            self.batcher = Batcher([_GpuLane(network, self.dtype) for network in networks * LANES_PER_GPU])
            self.threads = GPU_THREADS

    def __call__(self, canvas: np.ndarray) -> np.ndarray:
        image = torch.from_numpy(canvas)[None]
        if self.batcher:
            return self.batcher(image).numpy()
        share_cores(self.threads)
        return _predict(self.network, image[None].to(self.device), self.dtype)[0].cpu().numpy()


def share_cores(threads: int) -> None:
    """Keep this thread to its share. An image on each core is faster than all cores on each image in turn."""
    if threads > 1 and torch.get_num_threads() > CORES // threads:
        torch.set_num_threads(CORES // threads)


class _GpuLane:
    """A stream of its own, fed and emptied through pinned memory."""

    def __init__(self, network: Network, dtype: torch.dtype) -> None:
        self.network, self.dtype, self.stream = network, dtype, torch.cuda.Stream(next(network.parameters()).device)
        torch.cuda.synchronize(self.stream.device)  # the weights were copied on another stream

    def __call__(self, images: list[Tensor]) -> Tensor:
        staged = torch.empty(len(images), *images[0].shape, pin_memory=True)
        np.stack(images, out=staged.numpy())
        with torch.cuda.stream(self.stream):
            outputs = _predict(self.network, staged.to(self.stream.device, non_blocking=True), self.dtype)
            results = outputs.to("cpu", non_blocking=True)
        self.stream.synchronize()
        return results


def _prepared(network: Network, device: torch.device, dtype: torch.dtype) -> Network:
    """Do once what would be done for every image: fold each batch norm into its convolution, and cast the weights."""
    for block in network.modules():
        if isinstance(block, nn.Sequential) and len(block) > 1 and isinstance(block[1], nn.BatchNorm2d):
            block[0], block[1] = nn.utils.fuse_conv_bn_eval(block[0], block[1]), nn.Identity()  # type: ignore[type-var]
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
            layer.weight.data = layer.weight.to(dtype)
    return network


@torch.inference_mode()
def _predict(network: Network, canvases: Tensor, dtype: torch.dtype) -> Tensor:
    with torch.autocast(canvases.device.type, dtype, enabled=dtype != torch.float32):
        return network.predict(canvases)
