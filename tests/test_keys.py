"""A result is current only while all that made it is as it was."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd

import castgan as package
from castgan.keys import key
from castgan.training.methods.pix2pix import Pix2Pix

SMOKE = "train", "pix2pix", "--preset", "smoke", "--steps", 1


def test_a_file_counts_by_its_content(tmp_path):
    for name, text in {"a": "same", "b": "same", "c": "other"}.items():
        (tmp_path / name).write_text(text)
    assert key(tmp_path / "a") == key(tmp_path / "b") != key(tmp_path / "c")


def test_a_changed_simulator_paints_again(unpaired, tmp_path):
    code = shutil.copytree(Path(package.__file__).parent, tmp_path / "castgan")

    def already_done():
        command = [sys.executable, "-m", "castgan", "synthesize", unpaired / "clean", "pairs", "--json"]
        return json.loads(subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout)["already_done"]

    assert [already_done(), already_done()] == [0, 12]
    with (code / "simulation" / "textures.py").open("a") as file:
        file.write("FINEST_FOLD_PX = 3\n")
    assert already_done() == 6  # the targets


def test_a_recipe_changes_the_simulator_and_provenance_records_it(castgan, unpaired, tmp_path):
    command = "synthesize", unpaired / "clean", tmp_path / "pairs", "--json"
    castgan(*command)
    usual = (tmp_path / "pairs" / "cast" / "0000.png").read_bytes()
    (tmp_path / "r.toml").write_text("[simulation.shells]\npadding_mm = [12, 15]\n")
    assert castgan(*command, "--recipe", tmp_path / "r.toml").json["already_done"] == 6
    assert (tmp_path / "pairs" / "cast" / "0000.png").read_bytes() != usual
    provenance = json.loads((tmp_path / "pairs" / "provenance.json").read_text())
    assert provenance["simulation"]["shells"]["padding_mm"] == [12, 15]


def test_a_run_rests_on_its_start_its_backbone_and_its_sources(castgan, pairs, tmp_path, monkeypatch):
    monkeypatch.setattr(Pix2Pix, "load_backbones", lambda method, _: setattr(method, "vgg", lambda image: [image]))
    data, start = shutil.copytree(pairs, tmp_path / "data"), tmp_path / "start"
    (backbone := tmp_path / "backbone").write_text("first")
    castgan(*SMOKE, "--out", start)
    command = *SMOKE, "--data", data, "--perceptual-weight", 1, "--backbone", backbone, "--out", tmp_path / "run"
    castgan(*command, "--init", start)
    assert "from step 1 to 1" in castgan(*command, "--init", shutil.copytree(start, tmp_path / "moved")).err

    shutil.rmtree(start)
    castgan(*SMOKE, "--seed", 1, "--out", start)
    backbone.write_text("second")
    pd.read_csv(data / "manifest.csv").assign(source=["a", "b"] * 6).to_csv(data / "manifest.csv", index=False)
    refusal = castgan(*command, "--init", start, status=2).err
    assert all(f"{name} was" in refusal for name in ("start", "backbone", "sources"))
