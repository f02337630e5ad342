import subprocess
import sys
from pathlib import Path

import pytest

from castgan.cli import COMMANDS

ROOT = Path(__file__).parents[2]
PAPER_COUNTS = {"U-Net 256": 54_407_809, "U-Net 512": 66_992_769, "U-Net 1024": 79_577_729}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(castgan, command):
    assert f"castgan {command}" in castgan(*command.split(), "--help").out


def test_the_first_help_imports_nothing_heavy():
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "castgan", "--help"], capture_output=True, text=True, check=True
    )
    assert "suppress" in imports.stdout
    assert "numpy" not in imports.stderr


def test_dry_runs_give_the_published_settings_and_counts(castgan):
    assert (
        castgan("study", "architectures", "--preset", "paper", "--dry-run", "--json").json["parameters"] == PAPER_COUNTS
    )
    assert "54,407,809" in castgan("train", "pix2pix", "--preset", "paper", "--generator", "unet256", "--dry-run").out
    published = {
        "pix2pix": {"size": 1024, "epochs": 100, "decay_share": 0.5, "batch_size": 1, "learning_rate": 0.002},
        "cyclegan": {
            "generator": "unet512",
            "attention": True,
            "batch_size": 4,
            "learning_rate": 0.002,
            "match_domains": False,
        },
    }
    for method, expected in published.items():
        assert (
            expected.items()
            <= castgan("train", method, "--preset", "paper", "--dry-run", "--json").json["settings"].items()
        )


def test_flags_override_a_recipe_which_overrides_its_preset(castgan, tmp_path):
    (tmp_path / "r.toml").write_text('preset = "paper"\n[pix2pix]\nepochs = 7\nseed = 1\n')
    found = castgan("train", "pix2pix", "--recipe", tmp_path / "r.toml", "--seed", 2, "--dry-run", "--json").json[
        "settings"
    ]
    assert (found["learning_rate"], found["epochs"], found["seed"]) == (0.002, 7, 2)
    (tmp_path / "r.toml").write_text("[pix2pix]\nepoch = 7\n")
    assert "epoch" in castgan("train", "pix2pix", "--recipe", tmp_path / "r.toml", "--dry-run", status=2).err


def test_epochs_override_a_presets_steps(castgan, tmp_path):
    (tmp_path / "r.toml").write_text('preset = "small"\n[pix2pix]\nepochs = 7\n')
    for flags in (["--recipe", tmp_path / "r.toml"], ["--preset", "small", "--epochs", 7]):
        found = castgan("train", "pix2pix", *flags, "--dry-run", "--json").json["settings"]
        assert (found["epochs"], found["steps"]) == (7, None)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train", "choose a command"),
        ("train pix2pix --preset small", "--data"),
        ("train pix2pix --size 300 --dry-run", "multiple of 1024"),
        ("train pix2pix --batch-size 0 --dry-run", "greater than 0"),
        ("study architectures --generator unet256 --size 256 --dry-run", "multiple of 1024"),
        ("suppress a b --strength 2", "from 0 to 1"),
        ("suppress a b --device abacus", "not available"),
        ("suppress absent b", "does not exist"),
    ],
)
def test_wrong_usage(castgan, arguments, message):
    assert message in castgan(*arguments.split(), status=2).err


@pytest.mark.parametrize("target", ["train-cyclegan", "train-pix2pix"])
def test_make_launches_a_process_for_each_gpu(target):
    command = subprocess.run(
        ["make", "-n", target, "GPUS=2", "PRESET=smoke"], cwd=ROOT, capture_output=True, text=True, check=True
    )
    assert f"--nproc-per-node 2 -m castgan {target.replace('-', ' ')}" in command.stdout


@pytest.mark.slow
def test_the_benchmark_runs(castgan):
    results = castgan("bench", "--width", 4, "--images", 1, "--crowd", 2, "--steps", 1, "--json").json
    assert len(results) >= 20
    assert all(found["speed_up"] == found["baseline_seconds"] / found["castgan_seconds"] > 0 for found in results)
