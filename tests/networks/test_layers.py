"""castgan's own layers against the stock ones."""

import copy

import pytest
import timm
import torch
from torch import nn

from castgan.networks import efficientnet
from castgan.networks.architecture import Architecture
from castgan.networks.convolutions import DownConvolution, UpConvolution
from castgan.networks.critics import PatchGAN
from castgan.networks.families import build
from castgan.networks.layers import ImageNorm
from castgan.networks.vgg import feature_distance
from castgan.training.methods.gate import CastGate, GateSettings


def in_stock_layers(unet):
    unet = copy.deepcopy(unet)
    for name, layer in list(unet.named_modules()):
        if isinstance(layer, ImageNorm):
            stock = nn.InstanceNorm2d(layer.channels, affine=layer.weight is not None)
        elif isinstance(layer, DownConvolution | UpConvolution):
            kind = nn.Conv2d if isinstance(layer, DownConvolution) else nn.ConvTranspose2d
            stock = kind(layer.in_channels, layer.out_channels, 4, 2, 1, bias=layer.bias is not None)
        else:
            continue
        stock.load_state_dict(layer.state_dict())
        unet.set_submodule(name, stock)
    unet.to_image.sum_patches = unet.to_image.forward
    return unet


@pytest.mark.parametrize("norm", ["batch", "instance"])
def test_the_fast_layers_have_the_stock_layers_gradients(norm):
    torch.manual_seed(0)
    fast = build(Architecture("unet", 6, 4, 16, norm)).eval()
    for weight in fast.parameters():
        weight.data += 0.05 * torch.randn_like(weight)
    # A gradient jumps where a ReLU's input crosses zero. In float32, one of these inputs lies within rounding of zero,
    # and the order of a sum decides its side. Float64 leaves none so near, and allows a far tighter bound.
    image, networks = torch.rand(1, 1, 128, 128).double(), (in_stock_layers(fast).double(), fast.double())
    for network in networks:
        network(image).square().sum().backward()
    for theirs, ours in zip(*(network.parameters() for network in networks), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad, atol=1e-3, rtol=1e-4)


def test_a_patch_is_70_pixels():
    image = torch.rand(1, 1, 160, 160, requires_grad=True)
    PatchGAN(1, 8, "none")(image)[0, 0, 9, 9].backward()
    assert image.grad.any(dim=2).sum() == 70


def test_a_pretrained_gate_starts_with_timms_features():
    method, image = CastGate(GateSettings(pretrained=True)), torch.rand(1, 1, 96, 64)
    method.pretrain(None)
    theirs = timm.create_model(efficientnet.IMAGENET_NAME, pretrained=True, in_chans=1).eval()
    ours = nn.Sequential(*method.networks["detect"].trunk).eval()
    torch.testing.assert_close(ours(image), theirs.forward_features(image), atol=1e-4, rtol=1e-4)


def test_the_feature_distance_is_a_mean_absolute_difference():
    found, wanted = torch.randn(2, 2, 16, 9, 7, generator=torch.Generator().manual_seed(0))
    distances = feature_distance([found.requires_grad_()], [wanted]), nn.functional.l1_loss(found, wanted)
    torch.testing.assert_close(*distances)
    torch.testing.assert_close(*(torch.autograd.grad(each, found) for each in distances))
