"""Any timm network as a classifier of grey images, further channels and a text embedding."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from castgan.errors import UsageError
from castgan.networks.architecture import Architecture

IMAGENET_GREY_MEAN, IMAGENET_GREY_DEVIATION = 0.449, 0.226
SIZE_ERRORS = (AssertionError, RuntimeError, TypeError, ValueError)  # timm's networks each raise their own


def inputs_of(row: Mapping[Any, Any], channels: int) -> dict[str, Tensor]:
    """`pixels` is (C, H, W) in 8 bits. A `mask` that numbers the bones from 1 fills the rest of the `channels`."""
    pixels = row["pixels"]
    if bones := channels - len(pixels):
        pixels = np.concatenate([pixels, np.uint8(255) * (row["mask"] == np.arange(1, bones + 1)[:, None, None])])
    return {"images": torch.from_numpy(pixels)} | ({"text": torch.tensor(row["text"])} if "text" in row else {})


def size_options(name: str, shape: tuple[int, int]) -> dict[str, Any]:
    """What timm must be told to build `name` for images of `shape`. Most transformers are made for one size."""
    config = _config(name)
    return {"img_size": list(shape)} if config.fixed_input_size and shape != config.input_size[1:] else {}


def trunk_arguments(architecture: Architecture) -> dict[str, Any]:
    size = architecture.options.get("img_size")
    return {"in_chans": architecture.in_channels} | ({"img_size": tuple(size)} if size else {})


def _config(name: str) -> Any:
    try:
        config = timm.get_pretrained_cfg(name) if timm.is_model(name) else None
    except RuntimeError:  # an unknown tag after the dot
        config = None
    if config is None:
        raise UsageError(f"timm has no network named {name}")
    return config


def _trunk(architecture: Architecture) -> Any:
    config = _config(architecture.name)
    try:
        return timm.create_model(
            architecture.name, pretrained_cfg=config, num_classes=0, **trunk_arguments(architecture)
        )
    except SIZE_ERRORS as error:
        if not architecture.options:
            raise
        raise _wrong_size(architecture.name, error) from None


def _wrong_size(name: str, cause: object) -> UsageError:
    side = _config(name).input_size[1]
    return UsageError(f"{name} cannot take images of this size ({cause}). It was made for --size {side}")


class Classifier(nn.Module):
    """Inputs run from 0 to 1, with the radiograph as the first channel."""

    def __init__(self, architecture: Architecture, dropout: float) -> None:
        super().__init__()
        self.architecture, self.trunk = architecture, _trunk(architecture)
        self.per_image, self.width = architecture.norm == "instance", self.trunk.head_hidden_size
        to_classes = nn.Linear(self.width + architecture.width, architecture.out_channels)
        self.head = nn.Sequential(nn.Dropout(dropout), to_classes)

    def forward(self, images: Tensor, text: Tensor | None = None) -> Tensor:
        return self._logits(self._maps(images), text)

    def require_size(self, shape: tuple[int, int]) -> None:
        """Try one blank image, so that a run stops before it starts."""
        name, was_training = self.architecture.name, self.training
        patch = getattr(getattr(self.trunk, "patch_embed", None), "patch_size", None)
        if self.architecture.options and patch and np.remainder(shape, patch).any():  # the edge would be cut off
            raise _wrong_size(name, f"it is no multiple of its patches' {np.max(patch)} pixels")
        try:
            with torch.no_grad():
                self.eval().features(torch.zeros(1, self.architecture.in_channels, *shape))
        except SIZE_ERRORS as error:
            raise _wrong_size(name, error) from None
        finally:
            self.train(was_training)

    def features(self, images: Tensor) -> Tensor:
        return self.trunk.forward_head(self._maps(images), pre_logits=True)

    def grad_cam(self, images: Tensor, text: Tensor | None = None) -> Tensor:
        """(N, classes, H, W), each from 0 to 1: the evidence for each class (Selvaraju et al. 2017)."""
        maps = self._maps(images).detach().requires_grad_()
        if maps.ndim != 4 or getattr(self.trunk, "output_fmt", "NCHW") != "NCHW":
            raise UsageError("Grad-CAM needs a convolutional network")
        gradients = [
            torch.autograd.grad(logit, maps, retain_graph=True)[0] for logit in self._logits(maps, text).sum(0)
        ]
        evidence = torch.stack([(gradient.mean((2, 3), keepdim=True) * maps).sum(1) for gradient in gradients], dim=1)
        evidence = functional.interpolate(evidence.detach().relu(), images.shape[2:], mode="bilinear")
        return evidence / evidence.amax((2, 3), keepdim=True).clamp(min=1e-12)

    def _maps(self, images: Tensor) -> Tensor:
        grey = images[:, :1]
        deviation, mean = (
            torch.std_mean(grey, (2, 3), keepdim=True)
            if self.per_image
            else (IMAGENET_GREY_DEVIATION, IMAGENET_GREY_MEAN)
        )
        inputs = torch.cat([(grey - mean) / (deviation + 1e-4), images[:, 1:]], dim=1)
        return self.trunk.forward_features(inputs.contiguous(memory_format=torch.channels_last))

    def _logits(self, maps: Tensor, text: Tensor | None) -> Tensor:
        features = self.trunk.forward_head(maps, pre_logits=True)
        return self.head(features if text is None else torch.cat([features, text], dim=1)).float()
