"""What holds for every generator in the table."""

import json
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
import torch
from safetensors.torch import save_file

from castgan.errors import UsageError
from castgan.inference.translator import Translator
from castgan.networks.architecture import Architecture
from castgan.networks.backbones import vgg16_layers
from castgan.networks.families import build
from castgan.networks.generators import GENERATORS
from castgan.networks.weights import Weights, load_weights
from castgan.scoring.images import psnr_db


def small(family):
    """With its own settings at their defaults, or for a switch, on."""
    kind = GENERATORS[family]
    if not kind.depths:
        return Architecture(family, 2, 4)
    switches = {name: True for name, value in kind.Options() if value is False}
    return kind.architecture_for(family, next(iter(kind.depths)), kind.Options(width=4, max_width=16, **switches))


@pytest.fixture(params=GENERATORS)
def network(request):
    torch.manual_seed(0)
    network = build(small(request.param)).eval()
    for weight in network.parameters():
        weight.data += 0.05 * torch.randn_like(weight)
    return network


@pytest.fixture
def file(network, tmp_path):
    weights = Weights(network.architecture, 256, {"remove": network.state_dict()}, {"step": 7}, frozenset({-5, 2**62}))
    weights.save(path := tmp_path / "weights")
    return path


def test_a_file_rebuilds_its_network_and_batches_do_not_matter(network, file):
    weights, images = load_weights(file), torch.rand(3, 1, 512, 256)
    assert (weights.architecture, weights.size) == (network.architecture, 256)
    assert (weights.provenance, weights.seen) == ({"step": 7}, {-5, 2**62})
    torch.testing.assert_close(weights.network("remove")(images[1:2]), network(images)[1:2], atol=1e-4, rtol=0)


def test_every_weight_learns(network):
    result, maps = network.with_maps(torch.rand(1, 1, 256, 256))
    assert tuple(maps) == network.maps
    sum(each.square().mean() for each in (result, *maps.values())).backward()
    assert [name for name, weight in network.named_parameters() if "weight" in name and not weight.grad.any()] == []


def test_validation_sees_what_users_get(network, file):
    grey = np.random.default_rng(0).random((256, 256), np.float32)
    validated = network.translate(torch.tensor(2 * grey - 1)[None, None]).detach()[0, 0].numpy()
    result = Translator(file, "remove", "cpu", "float32").translate(grey)
    np.testing.assert_allclose(2 * result - 1, validated, atol=1e-4)


def test_onnx_gives_what_users_get(castgan, file, wrist, tmp_path):
    castgan("export", file, tmp_path / "model.onnx")
    session, translator = (
        onnxruntime.InferenceSession(tmp_path / "model.onnx"),
        Translator(file, "remove", "cpu", "float32"),
    )
    # These random networks amplify the last digits of a resize. The bundled model has a tighter test.
    for grey in (wrist, wrist[:90, :131], np.tile(wrist, 2)[:301, :512]):
        assert psnr_db(session.run(None, {"radiograph": grey[None, None]})[0][0, 0], translator.translate(grey)) > 60


def test_the_layer_network_takes_any_size_and_starts_near_the_identity():
    image = torch.rand(1, 1, 37, 101)
    torch.testing.assert_close(build(small("layer"))(image), image, atol=0.012, rtol=0)


def test_wrong_files_get_a_clear_message(tmp_path):
    (tmp_path / "notes").write_text("not weights")
    save_file({}, tmp_path / "newer", {"castgan": json.dumps({"format_version": 99})})
    for name, message in (("notes", "not a castgan"), ("newer", "upgrade castgan"), ("absent", "no weights")):
        with pytest.raises(UsageError, match=message):
            load_weights(tmp_path / name)


def test_a_missing_backbone_is_never_replaced_by_random_weights(tmp_path):
    with pytest.raises(UsageError, match="--backbone"):
        vgg16_layers(tmp_path / "absent.safetensors")


def test_the_suppressor_loads_without_torch():
    program = "import sys; from castgan import Suppressor; import castgan.inference.suppression; print(*sys.modules)"
    assert (
        "torch"
        not in subprocess.run(
            [sys.executable, "-c", program], capture_output=True, text=True, check=True
        ).stdout.split()
    )
