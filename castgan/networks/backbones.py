"""ImageNet networks from timm, for perceptual losses and metrics."""

import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import timm
import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

from castgan.errors import UsageError

VGG16 = "vgg16.tv_in1k"
LONGEST_CAUSE = 200


def pretrained(name: str, file: Path | None, channels: int = 3) -> nn.Module:
    """A frozen network with its real weights, from `file` or the Hugging Face hub; never random ones."""
    with torch.device("meta"):  # VGG16's random start would take seconds
        network = timm.create_model(name, in_chans=channels)
    with _explained(name, file):
        source = network.pretrained_cfg | ({"file": str(file)} if file else {})
        timm.models.load_pretrained(network.to_empty(device="cpu"), source, network.num_classes, in_chans=channels)
    return network.eval().requires_grad_(False)


def load_imagenet(trunk: nn.Module, name: str, file: Path | None, **shape: Any) -> None:
    """Fill all of a network without a head, which timm built with the arguments `shape`."""

    def loaded() -> dict[str, Tensor]:
        # timm adapts weights to other channels and sizes only while it builds a network.
        whole = timm.create_model(name, pretrained=True, **shape, **(_from_file(name, file) if file else {}))
        state = whole.state_dict()
        return {key: state[key] for key in trunk.state_dict()}

    with _explained(name, file, resized="img_size" in shape), torch.random.fork_rng(devices=[]):
        state = loaded()
        # A few of timm's families let a file leave tensors out. Those stay random, and so differ in a second build.
        if file and (left_random := [key for key, tensor in loaded().items() if not tensor.equal(state[key])]):
            raise ValueError(f"the file lacks {left_random[0]}")
        trunk.load_state_dict(state)


def _from_file(name: str, file: Path) -> dict[str, Any]:
    """timm insists that every tensor fits only where the head does too, so ask for the file's own head."""
    state, heads = timm.models.load_state_dict(str(file)), timm.get_pretrained_cfg(name).classifier
    head = state.get(f"{heads if isinstance(heads, str) else heads[0]}.weight")
    classes = 0 if head is None else len(head)
    source = {"state_dict": state, "num_classes": classes, "label_offset": 0}
    return {"num_classes": classes, "pretrained_cfg_overlay": source}


@contextmanager
def _explained(name: str, file: Path | None, resized: bool = False) -> Iterator[None]:
    source = timm.get_pretrained_cfg(name)
    if not (file or source.has_weights):
        raise UsageError(f"timm has no ImageNet weights for {name}: give a file as --backbone, or --no-imagenet")
    own_file = f"{source.hf_hub_filename or 'model.safetensors'} from huggingface.co/{source.hf_hub_id}"
    try:
        yield
    except Exception as error:  # the hub, safetensors and torch each raise their own
        cause = textwrap.shorten(f"{type(error).__name__}: {error}", LONGEST_CAUSE)
        size_hint = f"They may fit only --size {source.input_size[1]}. " if resized else ""
        raise UsageError(
            f"cannot load the ImageNet weights of {name} from {file or 'huggingface.co'} ({cause}). {size_hint}"
            f"To use a local file, give {own_file if source.hf_hub_id else source.url or 'its weights'} as --backbone"
        ) from error


def as_imagenet(image: Tensor) -> Tensor:
    """Grey from -1 to 1, as the RGB that ImageNet networks expect."""
    grey, channels = (image + 1) / 2, zip(IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD, strict=True)
    return torch.cat([(grey - mean) / deviation for mean, deviation in channels], dim=1)


def vgg16_layers(file: Path | None) -> nn.Sequential:
    layers = pretrained(VGG16, file).features
    assert isinstance(layers, nn.Sequential)
    return layers
