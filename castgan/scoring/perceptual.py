"""Measures that use ImageNet networks."""

import warnings
from pathlib import Path

import lpips
import numpy as np
import torch

from castgan.imaging.geometry import Placement, resize, shrunk
from castgan.networks.backbones import as_imagenet, pretrained, vgg16_layers

LPIPS_SIDE = 512
RESNET50, RESNET50_SIDE = "resnet50.a1_in1k", 384


class Lpips:
    """Zhang et al. 2018 with VGG16, at no more than 512 pixels. Lower is closer."""

    def __init__(self, backbone: Path | None, device: torch.device) -> None:
        layers = vgg16_layers(backbone).state_dict()
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # lpips calls torchvision the old way
            self.network = lpips.LPIPS(net="vgg", pnet_rand=True, verbose=False)
        # The lpips wheel holds only the linear heads. Its "slice2.5.weight" is VGG16's "5.weight".
        self.network.net.load_state_dict(
            {name: layers[name.partition(".")[2]] for name in self.network.net.state_dict()}
        )
        self.network.to(device, memory_format=torch.channels_last)
        self.device = device

    @torch.inference_mode()
    def __call__(self, image: np.ndarray, target: np.ndarray) -> float:
        pair = (
            torch.tensor(shrunk(picture, LPIPS_SIDE), device=self.device).expand(1, 3, -1, -1)
            for picture in (image, target)
        )
        return self.network(*pair, normalize=True).item()


class ResNetFeatures:
    """An image's pooled ResNet-50 features. castgan never trains on this network."""

    def __init__(self, backbone: Path | None, device: torch.device) -> None:
        self.network = pretrained(RESNET50, backbone).to(device)
        self.network.reset_classifier(0)  # type: ignore[operator]
        self.device = device

    @torch.inference_mode()
    def __call__(self, image: np.ndarray) -> np.ndarray:
        scaled = torch.tensor(resize(image, Placement(image.shape, RESNET50_SIDE).scaled_shape), device=self.device)
        return self.network(as_imagenet(2 * scaled[None, None] - 1))[0].cpu().numpy()
