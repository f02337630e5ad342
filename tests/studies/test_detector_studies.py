from collections import Counter

import pytest

from castgan.detection import copies
from castgan.detection.copies import ORIGINAL
from castgan.manifests.phantoms import write_phantoms
from castgan.manifests.sources import Sources
from castgan.studies.detectors.training_sets import PAINTED, TrainingSets, TrainingSetSettings


@pytest.mark.parametrize("size_matched", [False, True])
def test_smaller_sets_nest_inside_larger_ones(shared, size_matched):
    plan = TrainingSets(TrainingSetSettings(size_matched=size_matched), Sources((shared / "fracatlas",)))
    exported = plan.table.assign(**{ORIGINAL: plan.table["image"], PAINTED: "painted " + plan.table["image"]})
    sets = {
        name: rows[rows["split"] == "train"] for name, rows in (plan.real(exported) | plan.synthetic(exported)).items()
    }
    casts = {name: set(rows["file"][rows["cast"] == "1"]) for name, rows in sets.items()}
    assert set() == casts["No-cast"] < casts["25% cast"] < casts["50% cast"] < casts["Full"]
    assert casts["25% synthetic"] < casts["50% synthetic"]
    assert len(casts["50% synthetic"]) == len(casts["50% cast"]) == len(casts["Full"]) // 2
    assert (len({len(rows) for rows in sets.values()}) == 1) == size_matched


def test_both_studies_share_their_detectors_and_decode_each_image_once(castgan, brightener, tmp_path, monkeypatch):
    write_phantoms(tmp_path / "data", 40, paired=False)
    decoded, read_image = Counter(), copies.read_image
    monkeypatch.setattr(copies, "read_image", lambda path: decoded.update([path]) or read_image(path))
    flags = "--preset", "smoke", "--data", tmp_path / "data", "--epochs", 1, "--real-percents", "--json"

    first = castgan("study", "composition", *flags, "--out", tmp_path / "composition")
    assert list(first.json["training_sets"]) == ["Full", "No-cast", "50% synthetic"]
    assert list(first.json["images"]) == ["all", "cast", "cast-free"]
    assert len(first.json["as_published"]["replicates"]["ap50"]["Full"]) == 20
    assert (len(decoded), max(decoded.values())) == (40, 1)

    decoded.clear()
    second = castgan("study", "preprocessing", *flags, "--out", tmp_path / "preprocessing", "--model", brightener())
    assert second.err.count("training images") == 1  # only the one that also learns from suppressed casts
    assert {path.parent.name for path in decoded} == {"cast"}
    assert max(decoded.values()) == 1
    scores = second.json["images"]["all"]["scores"]
    assert scores["Full, Original"] == first.json["images"]["all"]["scores"]["Full"]
    assert {"Full, Bundled fused", "Full + suppressed, Bundled"} < set(scores)
    assert "Precision and recall" in (tmp_path / "preprocessing" / "report.html").read_text()


def test_a_stage_is_redone_only_when_what_it_rests_on_changes(castgan, tmp_path):
    def folders(recipe):
        (tmp_path / "r.toml").write_text(f'preset = "smoke"\n{recipe}')
        stages = castgan(
            "experiments", "--recipe", tmp_path / "r.toml", "--out", tmp_path / "out", "--dry-run", "--json"
        )
        return {stage["stage"]: stage["folder"] for stage in stages.json}

    plain = folders("")
    assert list(plain) == ["cyclegan", "synthesize", "pix2pix", "architectures", "composition", "preprocessing"]
    for recipe, changed in {
        "[detector]\nepochs = 3": "composition preprocessing",
        "[pix2pix]\nseed = 1": "pix2pix architectures preprocessing",
    }.items():
        assert [name for name, folder in folders(recipe).items() if folder != plain[name]] == changed.split()
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_all_stages_run_and_a_second_run_does_nothing(castgan_process, tmp_path):
    command = "experiments", "--preset", "smoke", "--out", tmp_path
    assert castgan_process(*command).stdout.count("True") == 6
    assert len(list(tmp_path.glob("*/report.html"))) == 3
    assert "castgan train" not in castgan_process(*command).stderr
