"""timm networks from local files. Each file is made here, from random weights."""

import pytest
import timm
import torch
from safetensors.torch import save_file
from timm.layers import resample_abs_pos_embed

from castgan.errors import UsageError
from castgan.networks.backbones import pretrained
from castgan.networks.weights import load_weights
from castgan.training.methods.classifier import Classification, ClassifierSettings, Task

VIT = "vit_tiny_patch16_224"


def saved(folder, name, **options):
    state = {key: tensor.contiguous() for key, tensor in timm.create_model(name, **options).state_dict().items()}
    save_file(state, path := folder / f"{name}.safetensors")
    return path, state


def started(file, network, **settings):
    method = Classification(ClassifierSettings(network=network, **settings), Task(("cast",)))
    method.load_backbones(file)
    return method.networks["classify"].trunk.state_dict()


@pytest.mark.parametrize("classes", [1000, 3, 0])
def test_a_file_with_any_head_fills_the_whole_trunk(tmp_path, classes):
    file, state = saved(tmp_path, "resnet10t", num_classes=classes)
    state["conv1.0.weight"] = state["conv1.0.weight"].sum(1, keepdim=True)  # grey is red, green and blue at once
    trunk = started(file, "resnet10t", size=32)
    torch.testing.assert_close(trunk, {key: tensor for key, tensor in state.items() if not key.startswith("fc.")})


@pytest.mark.parametrize(
    ("own", "network"),
    [("resnet18", "resnet34"), ("resnet34", "resnet18"), ("test_resnet", VIT), ("test_resnet", "dla46_c")],
)
def test_another_networks_file_is_refused(tmp_path, own, network):
    with pytest.raises(UsageError, match=rf"huggingface\.co/timm/{network}\.\w+ as --backbone"):
        started(saved(tmp_path, own)[0], network, size=96)


@pytest.mark.parametrize(("size", "width"), [(224, None), (64, 32)])
def test_a_vit_takes_its_own_file_at_any_size(tmp_path, size, width):
    file, state = saved(tmp_path, VIT)
    trunk = started(file, VIT, size=size, width=width)
    assert trunk["blocks.11.mlp.fc2.weight"].equal(state["blocks.11.mlp.fc2.weight"])
    grid = [size // 16, (width or size) // 16]
    torch.testing.assert_close(trunk["pos_embed"], resample_abs_pos_embed(state["pos_embed"], grid))


def test_a_vit_of_another_size_trains_and_classifies(castgan, unpaired, tmp_path):
    flags = "--network", "test_vit", "--size", 48, "--width", 32, "--steps", 2, "--batch-size", 2, "--workers", 0
    file, run = saved(tmp_path, "test_vit")[0], tmp_path / "run"
    castgan("train", "classifier", "--data", unpaired, *flags, "--backbone", file, "--out", run)
    assert load_weights(run).networks["classify"]["trunk.pos_embed"].shape[1] == 1 + 3 * 2
    assert (
        castgan("classify", unpaired / "cast", tmp_path / "p.csv", "--model", run, "--json").json["images"]["done"] == 6
    )


@pytest.mark.parametrize(
    ("network", "size", "message"),
    [
        (VIT, 100, "no multiple of its patches' 16"),
        ("inception_v3", 32, "made for --size 299"),
        ("resnet18.nonsense", 64, "no network named"),
        ("nonsense", 64, "no network named"),
        ("resnet200", 32, "--no-imagenet"),
    ],
)
def test_what_cannot_work_is_named(network, size, message):
    with pytest.raises(UsageError, match=message):
        started(None, network, size=size)


def test_a_failed_download_names_the_repository_that_timm_asked_for(monkeypatch):
    asked = []

    def offline(repository, *_, **__):
        asked.append(repository)
        raise ConnectionError

    monkeypatch.setattr("timm.models._builder.load_state_dict_from_hf", offline)
    for load in (lambda: started(None, "resnet18", size=32), lambda: pretrained("resnet18", None)):
        with pytest.raises(UsageError) as refusal:
            load()
        assert f"model.safetensors from huggingface.co/{asked.pop()} as" in str(refusal.value)
