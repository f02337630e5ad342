import numpy as np
import pytest
import torch

from castgan.manifests.layouts import read_layout
from castgan.manifests.rows import survey
from castgan.simulation.settings import DEFAULT
from castgan.training.examples.frames import Frames, Framing
from castgan.training.examples.pairs import Mix, PairedExamples
from castgan.training.methods.gate import CastGate, GateSettings
from castgan.training.methods.pix2pix import Pix2Pix
from castgan.training.methods.pix2pix_settings import Pix2PixSettings


def examples_for(table, **settings):
    tiny = Pix2PixSettings(generator="layer", size=128, width=2, adversarial_weight=0, **settings)
    return Pix2Pix(tiny).examples(table, training=True)


@pytest.mark.parametrize("crop", [None, 96])
def test_augmentation_moves_a_pair_together(pairs, crop):
    table = survey(read_layout(pairs).head(1))
    examples = examples_for(table.assign(target=table["image"]), crop=crop)
    assert len({examples[draw]["cast"].sum().item() for draw in range(6)}) > 3
    for draw in range(6):
        assert torch.equal(examples[draw]["cast"], examples[draw]["clean"])


@pytest.mark.parametrize("crop", [None, 96])
@pytest.mark.parametrize("loss", ["retention", "anchor"])
def test_a_further_loss_leaves_the_pairs_as_they_were(pairs, crop, loss):
    table = survey(read_layout(pairs))
    plain, further = (examples_for(table, crop=crop, **{f"{loss}_weight": weight}) for weight in (0, 1e-9))
    assert all(torch.equal(plain[draw][name], further[draw][name]) for draw in range(5) for name in plain[draw])
    assert ("marked" in further[0], "marked" in plain[0]) == (loss == "retention", False)


@pytest.mark.parametrize("settings", [{"retention_weight": 1}, {"crop": 160}])
@pytest.mark.parametrize(("augmentation", "looks"), [("none", 1), ("flip", 2), ("full", 16)])
def test_augmentation_is_honoured_by_every_kind_of_example(pairs, settings, augmentation, looks):
    examples = examples_for(survey(read_layout(pairs).head(1)), augmentation=augmentation, **settings)
    found = len({examples[draw]["clean"].numpy().tobytes() for draw in range(16)})
    assert found == looks or (augmentation == "full" and found > 6)


def test_the_limb_follows_its_frame(unpaired):
    frames = Frames(survey(read_layout(unpaired).head(1)), Framing(192, 192, 0, 0, True), ())
    for seed in range(8):
        frame = frames.draw(0, np.random.default_rng(seed))
        outside_mm, above_air = frame.limb.maps[..., 0], frame.images[0] > frame.limb.air + 0.05
        assert above_air[(outside_mm < -6) & (frame.area > 0)].mean() > 0.9
        assert above_air[outside_mm > 6].mean() < 0.1


def test_simulated_examples_are_seeded_and_have_their_share_unchanged(unpaired):
    table, mix = survey(read_layout(unpaired)), Mix(1, 0.3, ("marked", "real_cast"))
    first, second = (PairedExamples(table, Framing(128, 96, 0, 0, True), mix, DEFAULT) for _ in range(2))
    assert all(torch.equal(first[5][key], second[5][key]) for key in first[5])
    examples = [first[draw] for draw in range(100)]
    assert 20 <= sum(torch.equal(example["cast"], example["clean"]) for example in examples) <= 40
    assert not any(torch.equal(example["marked"], example["unmarked"]) for example in examples)


def test_a_gates_maps_agree_with_its_answers(unpaired):
    settings = GateSettings(pretrained=True, size=128, view="standard", simulated_share=1)
    examples = CastGate(settings).examples(survey(read_layout(unpaired)), training=True)
    upright = [example for example in map(examples.__getitem__, range(30)) if not example["answers"][1]]
    assert {example["answers"][0].item() for example in upright} >= {0, 1}
    for example in upright:
        assert bool(example["maps"][0].any()) == (example["answers"][0] != 0)
        assert 0.02 < example["maps"][1].mean() < 0.7
