"""What holds for every generator."""

import copy
import json

import pytest
import torch
from safetensors.torch import save_file

from castgan.bench.plain import PlainUNet
from castgan.errors import UsageError
from castgan.networks.architecture import Architecture
from castgan.networks.backbones import vgg16_layers
from castgan.networks.patchgan import PatchGAN
from castgan.networks.weights import Weights, load_weights

GENERATORS = [
    Architecture("unet", 6, 4, 16),
    Architecture("unet", 6, 8, 16, "instance", attention=True, residual=True),
    Architecture("resnet", 2, 4),
    Architecture("layer", 5, 4, 16),
]


def perturbed(architecture):
    torch.manual_seed(0)
    network = architecture.build().eval()
    for weight in network.parameters():
        weight.data += 0.05 * torch.randn_like(weight)
    return network


@pytest.mark.parametrize("architecture", GENERATORS)
def test_a_file_rebuilds_its_network_and_batches_do_not_matter(tmp_path, architecture):
    network, images = perturbed(architecture), torch.rand(3, 1, 128, 64)
    Weights(architecture, 128, {"remove": network.state_dict()}, {"step": 7}, frozenset({-5, 2**62})).save(
        tmp_path / "w"
    )
    weights = load_weights(tmp_path / "w")
    assert (weights.architecture, weights.size, weights.provenance, weights.seen) == (
        architecture,
        128,
        {"step": 7},
        {-5, 2**62},
    )
    torch.testing.assert_close(weights.network("remove")(images[1:2]), network(images)[1:2], atol=1e-4, rtol=0)


@pytest.mark.parametrize("architecture", GENERATORS)
def test_every_weight_learns(architecture):
    network = perturbed(architecture)
    network(torch.rand(1, 1, 128, 128)).square().mean().backward()
    assert [name for name, weight in network.named_parameters() if "weight" in name and not weight.grad.any()] == []


@pytest.mark.parametrize("norm", ["batch", "instance"])
def test_the_fast_layers_have_the_stock_layers_gradients(norm):
    # A gradient jumps where a ReLU's input crosses zero. In float32, one of these inputs lies within rounding of zero,
    # and the order of a sum decides its side. Float64 leaves none so near, and allows a far tighter bound.
    fast, image = perturbed(Architecture("unet", 6, 4, 16, norm)).double(), torch.rand(1, 1, 128, 128).double()
    stock = PlainUNet(copy.deepcopy(fast)).double()
    for network in (fast, stock):
        network(image).square().sum().backward()
    for ours, theirs in zip(fast.parameters(), stock.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad, atol=1e-3, rtol=1e-4)


def test_the_layer_network_takes_any_size_and_starts_near_the_identity():
    image = torch.rand(1, 1, 37, 101)
    torch.testing.assert_close(GENERATORS[3].build()(image), image, atol=0.012, rtol=0)


def test_a_patch_is_70_pixels():
    image = torch.rand(1, 1, 160, 160, requires_grad=True)
    PatchGAN(1, 8, "none")(image)[0, 0, 9, 9].backward()
    assert image.grad.any(dim=2).sum() == 70


def test_wrong_files_get_a_clear_message(tmp_path):
    (tmp_path / "notes").write_text("not weights")
    save_file({}, tmp_path / "newer", {"castgan": json.dumps({"format_version": 99})})
    for name, message in (("notes", "not a castgan"), ("newer", "upgrade castgan"), ("absent", "no weights")):
        with pytest.raises(UsageError, match=message):
            load_weights(tmp_path / name)


def test_a_missing_backbone_is_never_replaced_by_random_weights(tmp_path):
    with pytest.raises(UsageError, match="--backbone"):
        vgg16_layers(tmp_path / "absent.safetensors")
