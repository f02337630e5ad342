"""A generator as ONNX, with the resizing around it, so that it takes an image of any size."""

import copy
import logging
import warnings

import torch
from torch import Tensor, nn
from torch.nn import functional

from castgan.networks.layers import ImageNorm
from castgan.networks.weights import Weights

OPSET = 18


class Portable(nn.Module):
    """`translation.inference.Model.result` in operations that ONNX has. Images are (1, 1, H, W) from 0 to 1."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.network, self.architecture = with_instance_norms(weights.network("remove")), weights.architecture
        self.side, self.stretches = weights.size or max(self.architecture.stride, 256), weights.size is None

    def forward(self, image: Tensor) -> Tensor:
        shape, side = image.shape[2:], self.side
        longer: int = torch.sym_max(*shape)  # type: ignore[assignment]
        height, width = (side if self.stretches else (2 * length * side + longer) // (2 * longer) for length in shape)
        canvas = _resized(image, height, width)
        if self.architecture.family == "layer":
            stride = 2**self.architecture.depth
            padded = functional.pad(canvas, (0, -width % stride, 0, -height % stride), mode="replicate")
            both = self.network.with_wall(2 * padded - 1)  # type: ignore[operator]
            result, wall = (
                both.index_select(2, torch.arange(height)).index_select(3, torch.arange(width)).chunk(2, dim=1)
            )
            change = _resized((result + 1) / 2 - (1 - wall) * canvas, *shape) - _resized(wall, *shape) * image
        else:
            top, left = (side - height) // 2, (side - width) // 2
            padded = functional.pad(canvas, (left, side - width - left, top, side - height - top))
            result = self.network(2 * padded.expand(1, self.architecture.in_channels, side, side) - 1).mean(
                1, keepdim=True
            )
            result = result.index_select(2, torch.arange(height) + top).index_select(3, torch.arange(width) + left)
            change = _resized((result + 1) / 2 - canvas, *shape)
        return (image + change).clamp(0, 1)


def as_onnx(network: nn.Module, side: int, any_size: bool) -> bytes:
    lengths = dict.fromkeys((2, 3), torch.export.Dim.AUTO)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.eval(),
            (torch.rand(1, 1, side + 137 * any_size, side + 42 * any_size),),
            dynamic_shapes=(lengths,) if any_size else None,
            input_names=["radiograph"],
            output_names=["suppressed"],
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # stack traces, which hold this machine's paths
    return model.SerializeToString()


def with_instance_norms(network: nn.Module) -> nn.Module:
    """The same function in stock layers."""
    network = copy.deepcopy(network)
    for name, layer in list(network.named_modules()):
        if isinstance(layer, ImageNorm):
            network.set_submodule(name, stock := nn.InstanceNorm2d(layer.channels, affine=layer.weight is not None))
            stock.load_state_dict(layer.state_dict())
    return network


def _resized(image: Tensor, height: int, width: int) -> Tensor:
    """As `imaging.geometry.resize`: a mean when shrinking, and cubic when enlarging."""
    shrinks = torch.full((), height + width - image.shape[2] - image.shape[3]) <= 0
    cubic = functional.interpolate(image, (height, width), mode="bicubic")
    return torch.where(shrinks, _averaged(_averaged(image, width).mT, height).mT, cubic)


def _averaged(image: Tensor, width: int) -> Tensor:
    """Each new column's mean, from the running sum at its two edges."""
    columns = image.shape[3]
    edges = torch.arange(width + 1) * columns  # in units of 1 / width of a column
    whole = (edges // width).clamp(max=columns - 1)
    sums = image.cumsum(3).index_select(3, whole) - image.index_select(3, whole) * (whole + 1 - edges / width)
    return (sums[..., 1:] - sums[..., :-1]) / (edges[1] / width)
