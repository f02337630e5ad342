import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import settings

from castgan.cli import main
from castgan.manifests.phantoms import write_phantoms
from castgan.networks.architecture import Architecture
from castgan.networks.families import build
from castgan.networks.weights import Weights
from castgan.simulation.casts import add_cast
from castgan.simulation.phantom import draw_phantom

SHARED = Path(__file__).parents[2] / "shared" / "data"

settings.register_profile("castgan", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("castgan")


@pytest.fixture
def castgan(capsys):
    """Run the command in this process."""

    def run(*arguments, status=0):
        try:
            found = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            found = stop.code
        out, err = capsys.readouterr()
        assert found == status, err
        return SimpleNamespace(out=out, err=err, json=json.loads(out) if "--json" in arguments and out else None)

    return run


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the real radiographs in ../shared/data")
    return SHARED


@pytest.fixture(scope="session")
def wrist():
    return draw_phantom(np.random.default_rng(0), 400).image


@pytest.fixture(scope="session")
def cast_wrist(wrist):
    return add_cast(wrist, np.random.default_rng(3), kind="plaster")


@pytest.fixture(scope="session")
def pairs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pairs")
    write_phantoms(folder, 12, paired=True)
    return folder


@pytest.fixture(scope="session")
def unpaired(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpaired")
    write_phantoms(folder, 12, paired=False)
    return folder


@pytest.fixture
def brightener(tmp_path):
    """Weights with a known effect: they add `grey` to every pixel."""

    def save(grey=0.1):
        architecture = Architecture("unet", 5, width=2, max_width=2, residual=True)
        state = build(architecture).state_dict() | {"to_image.bias": torch.tensor([2 * grey])}
        path = tmp_path / f"add {grey}.safetensors"
        Weights(architecture, 64, {"remove": state, "paint": {k: v.clone() for k, v in state.items()}}).save(path)
        return path

    return save


@pytest.fixture(scope="session")
def castgan_process():
    """Run the command in a process of its own."""

    def run(*arguments):
        done = subprocess.run([sys.executable, "-m", "castgan", *map(str, arguments)], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done

    return run
