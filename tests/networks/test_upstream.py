"""Against generators laid out as pytorch-CycleGAN-and-pix2pix saves them, built here from stock layers."""

import os

import numpy as np
import pytest
import torch
from torch import nn

from castgan import Suppressor
from castgan.errors import UsageError
from castgan.networks.weights import load_weights
from castgan.scoring.images import psnr_db

NORMS = {"batch": nn.BatchNorm2d, "instance": nn.InstanceNorm2d}


class Wrapped(nn.Module):
    def __init__(self, name, layers, join=lambda before, after: after):
        super().__init__()
        self.join = join
        self.add_module(name, layers if isinstance(layers, nn.Module) else nn.Sequential(*layers))

    def forward(self, image):
        return self.join(image, next(self.children())(image))


def unet(levels, channels, norm):
    widths, bias, block = [4 * min(2**level, 8) for level in range(levels)], norm == "instance", None
    for level in range(levels - 1, 0, -1):
        outer, inner = widths[level - 1 : level + 1]
        layers = [nn.LeakyReLU(0.2, inplace=True), nn.Conv2d(outer, inner, 4, 2, 1, bias=bias)]
        layers += [NORMS[norm](inner), block] if block else []
        layers += [
            nn.ReLU(),
            nn.ConvTranspose2d(inner * (2 if block else 1), outer, 4, 2, 1, bias=bias),
            NORMS[norm](outer),
        ]
        block = Wrapped("model", layers, lambda before, after: torch.cat([before, after], 1))
    first, last = nn.Conv2d(channels, 4, 4, 2, 1, bias=bias), nn.ConvTranspose2d(8, channels, 4, 2, 1)
    return Wrapped("model", Wrapped("model", [first, block, nn.ReLU(), last, nn.Tanh()]))


def resnet(blocks, channels, norm):
    bias = norm == "instance"

    def mirrored(inputs, outputs, kernel):
        return [nn.ReflectionPad2d(kernel // 2), nn.Conv2d(inputs, outputs, kernel, bias=bias), NORMS[norm](outputs)]

    layers = [*mirrored(channels, 4, 7), nn.ReLU()]
    for width in (4, 8):
        layers += [nn.Conv2d(width, 2 * width, 3, 2, 1, bias=bias), NORMS[norm](2 * width), nn.ReLU()]
    for _ in range(blocks):
        layers += [
            Wrapped("conv_block", [*mirrored(16, 16, 3), nn.ReLU(), nn.Dropout(0), *mirrored(16, 16, 3)], torch.add)
        ]
    for width in (8, 4):
        layers += [nn.ConvTranspose2d(2 * width, width, 3, 2, 1, 1, bias=bias), NORMS[norm](width), nn.ReLU()]
    return Wrapped("model", [*layers, nn.ReflectionPad2d(3), nn.Conv2d(4, channels, 7), nn.Tanh()])


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    ("build", "depth", "side"), [(unet, 7, 128), (unet, 8, 256), (unet, 8, 512), (resnet, 6, 128), (resnet, 9, 256)]
)
def test_the_same_pixels_come_out(tmp_path, wrist, build, depth, side, channels, norm):
    torch.manual_seed(0)
    network = build(depth, channels, norm)
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            nn.init.normal_(layer.weight, 1, 0.2)
            nn.init.normal_(layer.bias, 0, 0.2)
    torch.save(dict(sorted(network.state_dict().items())), path := tmp_path / "latest_net_G.pth")
    image = np.pad(wrist, 128)[-side:, :side].copy() if side == 512 else wrist[100 : 100 + side, :side].copy()
    with torch.no_grad():  # in training mode, as that code tests
        expected = (network(torch.tensor(2 * image - 1).expand(1, channels, -1, -1))[0].mean(0).numpy() + 1) / 2
    np.testing.assert_allclose(Suppressor(path, gate=None, precision="float32")(image), expected, atol=1e-3)
    assert psnr_db(Suppressor(path, gate=None)(image), expected) > 45


class Trap:
    def __init__(self, folder):
        self.folder = folder

    def __reduce__(self):
        return os.mkdir, (self.folder,)


def test_pickled_code_never_runs(tmp_path):
    torch.save({"model.weight": Trap(str(tmp_path / "ran"))}, tmp_path / "net_G.pth")
    with pytest.raises(UsageError, match="pickled"):
        load_weights(tmp_path / "net_G.pth")
    assert not (tmp_path / "ran").exists()


def test_a_discriminator_is_refused(tmp_path):
    torch.save(Wrapped("model", [nn.Conv2d(3, 8, 4), nn.Conv2d(8, 1, 4)]).state_dict(), tmp_path / "net_D.pth")
    with pytest.raises(UsageError, match="not a U-Net or ResNet generator"):
        load_weights(tmp_path / "net_D.pth")
