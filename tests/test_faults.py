"""Kill commands at random moments, and run them at scale. `make test-slow` runs these."""

import json
import os
import random
import signal
import subprocess
import sys
import time
import zipfile
from functools import partial

import numpy as np
import pandas as pd
import psutil
import pytest
import torch
from PIL import Image

from castgan.imaging.files import read_image
from castgan.manifests.phantoms import write_phantoms
from castgan.networks.weights import load_weights

pytestmark = pytest.mark.slow
TRAIN = "--preset", "smoke", "--steps", 120, "--validate-every", 10, "--out"
# The command up to its output folder, the number of kills, and the file whose first appearance starts the clock.
WORKS = {
    "suppress": (["suppress", "--report", "{data}"], 4, "*/*.png"),
    "pix2pix": (["train", "pix2pix", *TRAIN], 3, "checkpoint.pt"),
    "cyclegan": (["train", "cyclegan", *TRAIN], 3, "checkpoint.pt"),
    "gate": (["train", "classifier", *TRAIN], 2, "checkpoint.pt"),
    "timm": (["train", "classifier", "--target", "fracture", *TRAIN], 2, "checkpoint.pt"),
    "detector": (["train", "detector", "--preset", "smoke", "--epochs", 12, "--out"], 3, "checkpoint.pt"),
    "study": (
        [
            "study",
            "composition",
            "--preset",
            "smoke",
            "--epochs",
            6,
            "--real-percents",
            "--synthetic-percents",
            "--out",
        ],
        3,
        "*/*/checkpoint.pt",
    ),
}


def start(*arguments):
    command = [sys.executable, "-m", "castgan", *map(str, arguments)]
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job inherits ignoring it
    return psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c)


def wait_for_progress(process, out, pattern):
    since = time.time()
    while not any(modified(path) > since for path in out.glob(pattern)):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)


def modified(path):
    try:
        return path.stat().st_mtime
    except FileNotFoundError:
        return 0


def results_in(out):
    """Every finished file, opened whole."""
    found = {}
    for path in filter(
        lambda path: "ultralytics" not in path.parts and "data" not in path.relative_to(out).parts, out.rglob("*")
    ):
        name = path.relative_to(out).as_posix()
        if path.suffix == ".png":
            found[name] = torch.tensor(read_image(path).grey())
        elif path.suffix == ".safetensors":
            found[name] = load_weights(path).networks
        elif path.suffix == ".pt":
            found[name] = torch.tensor(list(hashed(path)))
        elif path.name == "results.json":
            found[name] = torch.tensor(list(json.dumps(json.loads(path.read_text())["images"]).encode()))
    return found


def hashed(path):
    """The tensors in a torch file, without loading its classes."""
    with zipfile.ZipFile(path) as archive:
        assert archive.testzip() is None
        return sorted(member.CRC for member in archive.infolist() if "/data/" in member.filename)


@pytest.mark.parametrize("work", WORKS)
def test_a_killed_run_ends_as_an_unbroken_one(castgan_process, tmp_path, work):
    arguments, kills, pattern = WORKS[work]
    if work == "suppress":
        write_phantoms(tmp_path / "in", 60, paired=False, height=400)
    arguments, out, moments = (
        [str(each).format(data=tmp_path / "in") for each in arguments],
        tmp_path / "broken",
        random.Random(0),
    )
    castgan_process(*arguments, tmp_path / "unbroken")
    finished = set()
    for _ in range(kills):
        process = start(*arguments, out)
        wait_for_progress(process, out, pattern)
        time.sleep(moments.uniform(0, 0.2))
        children = process.children(recursive=True)
        process.kill()
        assert process.wait() == -signal.SIGKILL
        assert not [
            child for child in psutil.wait_procs(children, timeout=5)[1] if child.status() != psutil.STATUS_ZOMBIE
        ]
        present = {name for name in results_in(out) if not name.endswith("checkpoint.pt")}
        assert finished <= present
        finished = present
    castgan_process(*arguments, out)
    ours, theirs = (
        {name: value for name, value in results_in(folder).items() if "checkpoint" not in name}
        for folder in (out, tmp_path / "unbroken")
    )
    assert theirs
    torch.testing.assert_close(ours, theirs, atol=0, rtol=0)
    assert not list(out.rglob("*.partial"))


@pytest.mark.parametrize("work", ["pix2pix", "detector"])
def test_a_second_run_is_kept_out_and_ctrl_c_leaves_no_process(tmp_path, work):
    arguments = [
        *WORKS[work][0],
        tmp_path,
        *{"pix2pix": ["--steps", 10**5, "--workers", 1], "detector": ["--epochs", 1000]}[work],
    ]
    first = start(*arguments)
    wait_for_progress(first, tmp_path, "checkpoint.pt")
    second = start(*arguments)
    assert "another castgan" in second.communicate()[1]
    children = first.children(recursive=True)
    first.send_signal(signal.SIGINT)
    assert "Run the same command again" in first.communicate(timeout=30)[1]
    assert children
    assert not psutil.wait_procs(children, timeout=5)[1]
    assert hashed(tmp_path / "checkpoint.pt")


def peak_gb(*arguments, status=0):
    """A command's peak memory. A small process starts it, since a child inherits its parent's peak."""
    watcher = "import resource as r, subprocess as s, sys; "
    watcher += "print(s.run(sys.argv[1:]).returncode, r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    began = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", watcher, sys.executable, "-m", "castgan", *map(str, arguments)],
        capture_output=True,
        text=True,
    )
    found, kilobytes = map(int, done.stdout.split()[-2:])
    assert found == status, done.stderr
    print(f"{arguments[:2]}: {time.perf_counter() - began:.1f} s, {kilobytes / 1e6:.2f} GB")
    return kilobytes / 1e6


def test_memory_stays_flat_over_10000_images(cast_wrist, tmp_path):
    Image.fromarray(np.rint(cast_wrist * 255).astype(np.uint8)).save(tmp_path / "a.png")
    peaks = []
    for count in (1000, 10000):
        (folder := tmp_path / str(count)).mkdir()
        for number in range(count):
            os.link(tmp_path / "a.png", folder / f"{number}.png")
        peaks.append(peak_gb("suppress", folder, tmp_path / f"{count} out", "--size", 32))
    assert peaks[1] < peaks[0] + 0.06


def test_a_manifest_of_200000_rows(tmp_path):
    for count in (20_000, 200_000):
        rows = np.arange(count)
        pd.DataFrame(
            {"image": [f"images/{row}.png" for row in rows], "patient": rows // 3, "cast": rows % 4 == 0}
        ).to_csv(tmp_path / "m.csv", index=False)
        assert peak_gb("data", "split", "--data", tmp_path / "m.csv", "--out", tmp_path / f"{count}.csv") < 0.6


def test_the_largest_images_fit_in_memory(cast_wrist, tmp_path):
    Image.fromarray(np.rint(cast_wrist * 65535).astype(np.uint16)).resize((4300, 4300)).save(
        tmp_path / "large.png", compress_level=1
    )
    assert peak_gb("suppress", tmp_path / "large.png", tmp_path / "out", "--all", "--report") < 3
    Image.new("I;16", (15000, 15000)).save(tmp_path / "huge.tif")
    assert peak_gb("suppress", tmp_path / "huge.tif", tmp_path / "out", status=1) < 1
