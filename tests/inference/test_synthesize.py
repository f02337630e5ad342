import shutil

import numpy as np
import pandas as pd

from castgan.imaging.files import read_image
from castgan.manifests.layouts import read_layout
from castgan.manifests.rows import read_row
from castgan.networks.weights import load_weights


def test_pairs_are_aligned_and_keep_their_patient_and_labels(castgan, unpaired, brightener, tmp_path):
    data = shutil.copytree(unpaired, tmp_path / "data")
    (data / "boxes.txt").write_text("0 0.5 0.5 0.1 0.1\n")
    table = pd.read_csv(data / "manifest.csv").assign(labels="boxes.txt", age=range(12))
    table.to_csv(data / "manifest.csv", index=False)
    (data / "clean" / "0010.png").write_bytes(b"damaged")

    castgan("synthesize", data, tmp_path / "pairs", "--model", brightener(), status=1)
    pairs = read_layout(shutil.move(tmp_path / "pairs", tmp_path / "moved"))
    assert pairs["patient"].tolist() == pairs["age"].tolist() == ["0", "2", "4", "6", "8"]
    for row in pairs.to_dict("records"):
        cast, clean = read_row(row)
        np.testing.assert_allclose(cast.grey(), np.minimum(clean.grey() + 0.1, 1), atol=1e-3)
        assert clean.fingerprint() == read_image(data / "clean" / f"000{row['patient']}.png").fingerprint()
        assert (tmp_path / row["labels"]).read_text() == "0 0.5 0.5 0.1 0.1\n"


def test_the_simulator_is_seeded(castgan, unpaired, tmp_path):
    for name, seed in {"a": 1, "b": 1, "c": 2}.items():
        castgan("synthesize", unpaired / "clean", tmp_path / name, "--seed", seed)
    first, second, third = ((tmp_path / name / "cast" / "0000.png").read_bytes() for name in "abc")
    assert first == second != third


def test_the_whole_method_passes_its_provenance_on(castgan, unpaired, tmp_path):
    cyclegan, pairs, pix2pix = (tmp_path / name for name in ("cyclegan", "pairs", "pix2pix"))
    castgan("train", "cyclegan", "--preset", "smoke", "--data", unpaired, "--out", cyclegan)
    castgan("synthesize", unpaired, pairs, "--model", cyclegan)
    castgan("train", "pix2pix", "--preset", "smoke", "--data", pairs, "--out", pix2pix)
    for model in (cyclegan, pix2pix):
        done = castgan("suppress", unpaired / "cast", tmp_path / "out", "--model", model, "--all", "--json").json
        assert (done["suppressed"], done["already_done"]) == (6, 0)
    assert read_image(unpaired / "cast" / "0001.png").fingerprint() in load_weights(pix2pix).seen
    assert "cannot paint" in castgan("synthesize", unpaired, tmp_path / "no", "--model", pix2pix, status=2).err
    assert (
        "no test patient"
        in castgan(
            "study", "architectures", "--preset", "smoke", "--data", pairs, "--out", tmp_path / "s", status=2
        ).err
    )
