from dataclasses import replace

import numpy as np
import pytest
import torch

from castgan.manifests.layouts import read_layout
from castgan.manifests.rows import survey
from castgan.simulation.bones import bare_bone_likelihood
from castgan.simulation.limb import find_limb
from castgan.simulation.settings import DEFAULT
from castgan.simulation.windows import Windows
from castgan.training.examples.crops import Frame
from castgan.training.examples.drawing import metal_label
from castgan.training.examples.frames import Frames, Framing
from castgan.training.examples.pairs import Mix, PairedExamples
from castgan.training.examples.real import lifted_texture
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
    for draw in range(5):
        torch.testing.assert_close(
            {name: further[draw][name] for name in plain[draw]}, plain[draw], atol=0, rtol=0, equal_nan=True
        )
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
    table, mix = survey(read_layout(unpaired)), Mix(1, 0.3, extras=("marked", "real_cast"))
    first, second = (PairedExamples(table, Framing(128, 96, 0, 0, True), mix, DEFAULT) for _ in range(2))
    torch.testing.assert_close(first[5], second[5], atol=0, rtol=0, equal_nan=True)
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


def test_the_metal_label_marks_what_was_drawn_and_leaves_bright_things_open():
    drawn, clean = np.float32([0, 0, 0.2, 0.8]), np.float32([0.3, 0.9, 0.4, 0.9])
    np.testing.assert_array_equal(metal_label(drawn, clean), [0, np.nan, np.nan, 1])


def test_lifted_texture_holds_the_casts_ribs_and_none_of_the_bone(wrist):
    limb, ribs = find_limb(wrist).resized(wrist.shape), 0.02 * np.sin(np.indices(wrist.shape, np.float32)[0] * 1.2)
    square = np.s_[-min(wrist.shape) :, -min(wrist.shape) :]
    real = Frame(
        [(wrist + 0.1 + ribs)[square], wrist[square]],
        np.ones_like(wrist)[square],
        replace(limb, maps=limb.maps[square]),
    )
    texture = lifted_texture(real, np.random.default_rng(0))
    assert texture.std() == pytest.approx(ribs.std(), rel=0.3)
    assert np.abs(np.diff(texture, axis=0)).mean() > 2 * np.abs(np.diff(texture, axis=1)).mean()
    assert not lifted_texture(replace(real, images=[wrist[square]] * 2), np.random.default_rng(0)).any()


def test_a_real_casts_target_is_the_teachers_and_is_not_called_exact(unpaired):
    quiet = DEFAULT.replace(findings={"mean_fractures": 0, "mean_lesions": 0, "mean_hardware": 0})
    framing = Framing(128, 96, 0, 0, True, augmentation="flip")
    examples = PairedExamples(survey(read_layout(unpaired)), framing, Mix(1, real_share=0.5), quiet, lambda x: x / 2)
    drawn = [examples[draw] for draw in range(20)]
    halved = [torch.allclose(each["cast"] + 1, 2 * (each["clean"] + 1), atol=1e-3) for each in drawn]
    assert halved == [not each["is_exact"] for each in drawn]
    assert 5 <= sum(halved) <= 15


@pytest.mark.parametrize("seed", range(5))
def test_a_narrow_window_leaves_the_target_every_bone_that_it_shows(wrist, cast_wrist, seed):
    windows, everywhere = Windows(narrow_chance=1), np.ones(wrist.shape, bool)
    cast, bare = windows.draw(cast_wrist, wrist, everywhere, np.random.default_rng(seed))
    assert bare[(wrist > 0.4) & (cast > 0.2)].min() > 0.2
    np.testing.assert_array_equal(*windows.draw(wrist, wrist, everywhere, np.random.default_rng(seed)))


def test_lesions_lie_in_or_on_bone(wrist):
    limb = find_limb(wrist).resized(wrist.shape)
    changes = [
        DEFAULT.findings.lesions.add(wrist, bare_bone_likelihood(wrist, limb), limb, np.random.default_rng(seed), 1)
        - wrist
        for seed in range(16)
    ]
    assert all(np.abs(change).max() > 0.015 for change in changes)
    assert {change.sum() > 0 for change in changes} == {True, False}
    assert np.abs(changes)[:, limb.maps[..., 0] < 2].sum() > 0.9 * np.abs(changes).sum()
