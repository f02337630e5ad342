"""ImageNet networks from timm, for perceptual losses and metrics."""

from pathlib import Path
from typing import Any

import timm
import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

from castgan.errors import UsageError

VGG16 = "vgg16.tv_in1k"


def pretrained(name: str, file: Path | None, channels: int = 3) -> nn.Module:
    """A frozen network with its real weights, from `file` or the Hugging Face hub; never random ones."""
    with torch.device("meta"):  # VGG16's random start would take seconds
        network = timm.create_model(name, in_chans=channels)
    load_imagenet(network.to_empty(device="cpu"), name, file, channels)
    return network.eval().requires_grad_(False)


def load_imagenet(network: Any, name: str, file: Path | None, channels: int = 3) -> None:
    try:
        source = network.pretrained_cfg | ({"file": str(file)} if file else {})
        timm.models.load_pretrained(network, source, num_classes=network.num_classes, in_chans=channels)
    except Exception as error:  # the hub, safetensors and torch each raise their own
        raise UsageError(
            f"cannot load the ImageNet weights of {name} from {file or 'huggingface.co'} ({type(error).__name__}). "
            f"Without a network, copy model.safetensors from huggingface.co/timm/{name} and give it as --backbone"
        ) from error


def as_imagenet(image: Tensor) -> Tensor:
    """Grey from -1 to 1, as the RGB that ImageNet networks expect."""
    grey, channels = (image + 1) / 2, zip(IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD, strict=True)
    return torch.cat([(grey - mean) / deviation for mean, deviation in channels], dim=1)


def vgg16_layers(file: Path | None) -> nn.Sequential:
    layers = pretrained(VGG16, file).features
    assert isinstance(layers, nn.Sequential)
    return layers
