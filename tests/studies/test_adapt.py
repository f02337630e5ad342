import shutil
from dataclasses import replace

import pandas as pd
import pytest

from castgan.bundled import BUNDLED_GATE, BUNDLED_MODEL
from castgan.manifests.phantoms import write_phantoms
from castgan.manifests.rows import of_seen_patients, survey
from castgan.manifests.sources import Sources
from castgan.networks.weights import load_weights
from castgan.simulation.settings import DEFAULT
from castgan.studies.adaptation import run
from castgan.studies.adaptation.settings import for_model


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    """With no manifest. A name begins with its patient."""
    drawn, folder = tmp_path_factory.mktemp("drawn"), tmp_path_factory.mktemp("images")
    write_phantoms(drawn, 10, paired=True, height=256)
    for path in drawn.glob("*/*.png"):
        shutil.copy(path, folder / f"{path.stem}_{path.parent.name}.png")
    (folder / "0000_damaged.png").write_bytes(b"\x89PNG")
    return folder


def test_adapt_hands_back_the_winner_and_trains_on_no_judge(castgan, images, tmp_path, monkeypatch):
    flags = "--patient-pattern", r"^(\d+)_", "--minutes", 0.02, "--held-out-share", 0.7, "--out", tmp_path, "--json"
    command = "adapt", images, *flags, "--judged-casts", 1, "--judged-cast-free", 2
    found = castgan(*command).json
    assert (found["data"]["images"], found["data"]["unusable"], found["data"]["training_patients"]) == (21, 1, 3)
    assert found["verdict"] != "better"  # two patients cannot show that
    assert found["comparison"]["safety"]["fractures"]["second"] > 0.5
    assert (tmp_path / "model.safetensors").read_bytes() == BUNDLED_MODEL.read_bytes()
    assert (tmp_path / "gate.safetensors").read_bytes() == BUNDLED_GATE.read_bytes()
    assert "Adapted model" in (tmp_path / "report.html").read_text()

    monkeypatch.setattr(run, "measure", lambda *_: (pd.DataFrame(), None))
    monkeypatch.setattr(run, "compare", lambda *_: found["comparison"] | {"verdict": "better"})
    assert castgan(*command).json["steps"] == found["steps"]
    table = survey(Sources((images,), patient_pattern=r"^(\d+)_").read())
    for name, start in (("model", BUNDLED_MODEL), ("gate", BUNDLED_GATE)):
        assert (tmp_path / f"{name}.safetensors").read_bytes() != start.read_bytes()
        weights = load_weights(tmp_path / f"{name}.safetensors")
        assert table["patient"][of_seen_patients(table, weights.seen)].nunique() == 3
    assert load_weights(tmp_path / "model.safetensors").is_checked


def test_adapt_refuses_before_it_trains(castgan, images, brightener, tmp_path):
    command = "adapt", images, "--out", tmp_path / "out"
    assert "--patient-pattern" in castgan(*command, status=2).err
    assert "more images" in castgan(*command, "--patient-pattern", r"^(\d+)_", status=2).err
    assert "layer or guarded" in castgan(*command, "--model", brightener(), status=2).err
    assert not (tmp_path / "out" / "training").exists()


def test_adapt_simulates_as_its_starting_weights_were_trained():
    start = replace(load_weights(BUNDLED_MODEL), provenance={})
    assert for_model(start, 0).simulation == DEFAULT
    start = replace(start, provenance={"settings": {"simulation": {"windows": {"glaring_chance": 0.7}}}})
    assert for_model(start, 0).simulation.windows.glaring_chance == 0.7
