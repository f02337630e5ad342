"""The weights file: one safetensors file that describes itself."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from castgan.errors import UsageError
from castgan.networks.architecture import Architecture
from castgan.networks.upstream import read_upstream
from castgan.runs import atomic, require_known_format

FORMAT_VERSION = 1
BEST = "best.safetensors"
Direction = Literal["remove", "paint"]


@dataclass(frozen=True)
class Weights:
    architecture: Architecture
    size: int | None
    """The side of the canvas in pixels. pytorch-CycleGAN-and-pix2pix does not record it."""
    generators: dict[str, dict[str, Tensor]]
    """A state dict for each direction that was trained."""
    provenance: dict[str, Any] = field(default_factory=dict)
    seen: frozenset[int] = frozenset()
    """Pixel fingerprints of the images that trained or picked these weights, or any that they descend from."""

    def state(self, direction: Direction) -> dict[str, Tensor]:
        if direction not in self.generators:
            raise UsageError(f"these weights cannot {direction} casts: that takes a CycleGAN's")
        return self.generators[direction]

    def generator(self, direction: Direction) -> nn.Module:
        with torch.device("meta"):
            network = self.architecture.build()
        try:
            network.load_state_dict(self.state(direction), assign=True)
        except RuntimeError:
            raise UsageError("the weights file is damaged: its tensors do not fit its architecture") from None
        return network.eval().requires_grad_(False)

    def save(self, path: Path) -> None:
        tensors = {
            f"{direction}.{name}": tensor.cpu().contiguous()
            for direction, state in self.generators.items()
            for name, tensor in state.items()
        }
        tensors["seen"] = torch.tensor(sorted(self.seen), dtype=torch.int64)
        description = {
            "format_version": FORMAT_VERSION,
            "architecture": asdict(self.architecture),
            "preprocessing": {"size": self.size},
            "provenance": self.provenance,
        }
        with atomic(path) as partial:
            save_file(tensors, partial, metadata={"castgan": json.dumps(description)})


def weights_file(model: Path) -> Path:
    """A run folder stands for its best weights."""
    path = model / BEST if model.is_dir() else model
    if not path.is_file():
        raise UsageError(f"there are no weights at {path}")
    return path


def load_weights(model: Path) -> Weights:
    path = weights_file(model)
    if path.suffix.lower() in (".pth", ".pt"):
        architecture, state = read_upstream(path)
        # Such a file does not say which way it translates, so it serves the command that it is given to.
        return Weights(architecture, None, {"remove": state, "paint": state})
    try:
        with safe_open(path, "pt") as file:
            description = json.loads(file.metadata()["castgan"])
            require_known_format(path, description["format_version"], FORMAT_VERSION)
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        seen = frozenset(tensors.pop("seen").tolist())
        architecture = Architecture(**description["architecture"])
    except (SafetensorError, KeyError, TypeError, ValueError):
        raise UsageError(f"{path} is damaged, or is not a castgan weights file") from None
    generators: dict[str, dict[str, Tensor]] = {}
    for key, tensor in tensors.items():
        direction, _, name = key.partition(".")
        generators.setdefault(direction, {})[name] = tensor
    return Weights(architecture, description["preprocessing"]["size"], generators, description["provenance"], seen)
