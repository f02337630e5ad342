"""ONNX Runtime against torch, and the choice between them."""

import json
import os
import subprocess
import sys
from dataclasses import asdict, replace

import numpy as np
import pytest

from castgan.bundled import BUNDLED_GATE, BUNDLED_MODEL, GRAPHS
from castgan.errors import UsageError
from castgan.imaging.geometry import resize
from castgan.inference import engine
from castgan.inference.engine import Engine
from castgan.inference.on_onnx import OnnxRunner
from castgan.inference.on_torch import TorchRunner
from castgan.machine import CORES
from castgan.networks.weights import load_weights

BUNDLED = [(BUNDLED_MODEL, "remove"), (BUNDLED_GATE, "detect")]


def assert_engines_agree(path, role, images, size=None):
    graph, module = Engine(path, role, "cpu", size=size), TorchRunner(path, role, "cpu", "float32", 1)
    assert isinstance(graph.runner, OnnxRunner)
    for name in ("fit", "stride", "size_step"):
        assert getattr(graph.runner, name) == getattr(module, name)
    for image in images:
        canvas = graph.placement(image.shape).place(image)
        np.testing.assert_allclose(graph.predict(canvas), module(canvas), atol=0.1 / 255)


@pytest.mark.parametrize(("path", "role"), BUNDLED)
def test_the_graphs_give_what_the_modules_give(path, role, cast_wrist):
    """If this fails after a change to a network, run `make graphs`."""
    with_wire = cast_wrist.copy()
    with_wire[40:300, ::23] = 1
    noise = np.random.default_rng(0).random((9, 700), np.float32)
    assert_engines_agree(path, role, [cast_wrist, with_wire.T, resize(cast_wrist, (512, 512)), noise])


def test_any_size_and_other_weights_of_the_architecture_use_the_graph(cast_wrist, tmp_path):
    weights = load_weights(BUNDLED_MODEL)
    state = weights.networks["remove"] | {"to_layer.bias": weights.networks["remove"]["to_layer.bias"] + 0.5}
    replace(weights, networks={"remove": state}).save(tmp_path / "own")
    assert_engines_agree(tmp_path / "own", "remove", [cast_wrist], size=100)


@pytest.mark.parametrize("damage", ["missing", "reshaped", "renamed"])
def test_damaged_weights_are_refused(damage, tmp_path):
    weights = load_weights(BUNDLED_MODEL)
    bias = weights.networks["remove"].pop("stem.bias")
    weights.networks["remove"] |= {"missing": {}, "reshaped": {"stem.bias": bias[1:]}, "renamed": {"b": bias}}[damage]
    weights.save(tmp_path / "own")
    with pytest.raises(UsageError, match="damaged"):
        Engine(tmp_path / "own", "remove", "cpu")


@pytest.mark.parametrize(
    ("has_bfloat16", "has_torch", "precision", "images", "runner"),
    [
        (True, True, "auto", 10_000 * CORES, TorchRunner),
        (True, True, "auto", 5, OnnxRunner),
        (True, True, "auto", None, OnnxRunner),
        (True, True, "float32", 10_000 * CORES, OnnxRunner),
        (True, False, "auto", 10_000 * CORES, OnnxRunner),
        (False, True, "auto", 10_000 * CORES, OnnxRunner),
        (False, True, "bfloat16", 1, TorchRunner),
    ],
)
def test_torch_runs_only_where_it_pays_or_is_asked_for(monkeypatch, has_bfloat16, has_torch, precision, images, runner):
    monkeypatch.setattr(engine, "HAS_BFLOAT16", has_bfloat16)
    monkeypatch.setattr(engine, "is_installed", lambda _: has_torch)
    assert isinstance(Engine(BUNDLED_MODEL, "remove", "cpu", precision, images=images).runner, runner)


def test_a_growing_folder_keeps_its_results_when_the_engine_changes(monkeypatch):
    monkeypatch.setattr(engine, "HAS_BFLOAT16", True)
    few, many = (Engine(BUNDLED_MODEL, "remove", "cpu", images=count) for count in (1, engine.ENDLESS))
    assert type(few.runner) is not type(many.runner)
    assert few.recipe == many.recipe != Engine(BUNDLED_MODEL, "remove", "cpu", "float32").recipe


def test_sharing_the_cores_changes_no_result(cast_wrist):
    alone, shared = (Engine(BUNDLED_MODEL, "remove", "cpu", "float32", images=count) for count in (1, 100))
    canvas = alone.placement(cast_wrist.shape).place(cast_wrist)
    np.testing.assert_array_equal(alone.predict(canvas), shared.predict(canvas))


def test_a_small_job_imports_no_torch_and_starts_no_telemetry(pairs, tmp_path):
    """ONNX Runtime's telemetry would keep a device identifier and its queue of events in the user's cache."""
    script = "import sys; from castgan.cli import main; main(sys.argv[1:]); print('torch' in sys.modules)"
    (home := tmp_path / "home").mkdir()
    done = subprocess.run(
        [sys.executable, "-c", script, "suppress", pairs / "cast", tmp_path / "out", "--device", "cpu"],
        env={"HOME": str(home), "PYTHONPATH": os.pathsep.join(sys.path)},
        capture_output=True,
        text=True,
        check=True,
    )
    assert "suppressed" in done.stdout
    assert done.stdout.endswith("False\n")
    assert not list(home.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize(("path", "role"), BUNDLED)
def test_the_graphs_can_be_exported_again(path, role, tmp_path, monkeypatch, cast_wrist):
    from castgan.inference.graphs import write_graph

    graph = asdict(write_graph(path, role, tmp_path))
    assert graph in json.loads(GRAPHS.read_bytes())["graphs"]
    (tmp_path / GRAPHS.name).write_text(json.dumps({"graphs": [graph]}))
    monkeypatch.setattr("castgan.inference.on_onnx.GRAPHS", tmp_path / GRAPHS.name)
    assert_engines_agree(path, role, [cast_wrist])
