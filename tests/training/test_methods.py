import pytest
import torch

from castgan.networks.weights import load_weights
from castgan.settings import PRESETS
from castgan.training.losses.detail import detail_loss
from castgan.training.losses.retention import expected_change, retention_loss
from castgan.training.methods.cyclegan import CycleGAN, CycleGANSettings
from castgan.training.methods.pix2pix import Pix2Pix
from castgan.training.methods.pix2pix_settings import Pix2PixSettings
from castgan.training.methods.pool import ImagePool


def small(kind, settings, **changes):
    torch.manual_seed(0)
    return kind(settings.from_recipe(PRESETS["smoke"], kind.name).replace(residual=False, **changes))


def batch():
    return {name: torch.rand(1, 1, 256, 256) * 2 - 1 for name in ("cast", "clean")}


@pytest.mark.parametrize(("kind", "settings"), [(Pix2Pix, Pix2PixSettings), (CycleGAN, CycleGANSettings)])
def test_each_loss_trains_only_its_own_side(kind, settings):
    method = small(kind, settings)
    for name, loss in method(batch()).items():
        method.zero_grad()
        loss.backward(retain_graph=True)
        reaches_generator = {
            key.startswith("networks") for key, weight in method.named_parameters() if weight.grad is not None
        }
        assert reaches_generator == {not name.endswith("discriminator")}, name


def test_the_perceptual_loss_uses_imagenet_weights_and_can_be_left_out():
    without = small(CycleGAN, CycleGANSettings, attention=False)
    without.load_backbones(None)
    assert "remove/perceptual" not in without(batch())
    assert not any("query" in name for name in without.state_dict())

    method = small(CycleGAN, CycleGANSettings, perceptual_weight=1, perceptual_shrink=4)
    method.load_backbones(None)
    assert method(batch())["remove/perceptual"] > 0
    assert any("query" in name for name in method.state_dict())
    assert method.vgg.stages[0][0].weight.flatten()[0].item() == pytest.approx(-0.5537, abs=1e-4)  # torchvision's


def test_a_full_pool_shows_an_old_image_half_of_the_time():
    torch.manual_seed(0)
    pool = ImagePool(10, 1)
    shown = [pool(torch.full((1, 1, 1, 1), float(number))).item() for number in range(400)]
    assert shown[:10] == list(range(10))
    assert 170 < sum(value < number for number, value in enumerate(shown)) < 220


def test_losing_detail_costs_more_than_adding_as_much():
    target = torch.randn(1, 1, 32, 32)
    assert detail_loss(0.5 * target, target) == pytest.approx(2 * detail_loss(1.5 * target, target))


def test_retention_is_the_share_that_is_lost():
    drawn = torch.zeros(1, 1, 256, 256)
    drawn[..., ::16, :] = -0.2
    losses = [retention_loss(kept * drawn, drawn).item() for kept in (0, 0.6, 1, 1.2, 2.3)]
    assert losses == pytest.approx([1, 0.4, 0, 0, 0.5], abs=0.01)


def test_the_handed_on_gradient_is_that_of_the_published_loss():
    method, images = small(Pix2Pix, Pix2PixSettings, dropout=0), batch()
    generator = method.networks["remove"]
    logits = method.judge(torch.cat([images["cast"], generator(images["cast"])], dim=1))
    published = torch.nn.functional.binary_cross_entropy_with_logits(logits, torch.ones_like(logits))
    ours = method(images)["adversarial"]
    torch.testing.assert_close(ours, published)
    gradients = (torch.autograd.grad(loss, generator.to_image.weight) for loss in (ours, published))
    torch.testing.assert_close(*gradients, atol=1e-6, rtol=1e-3)


def test_metal_is_expected_as_white_as_it_was_and_a_line_as_deep():
    cast, removed = torch.tensor([0.6, 0.6]), torch.tensor([-0.8, -0.8])
    assert (removed + expected_change(torch.tensor([0.4, -0.1]), cast, removed)).tolist() == pytest.approx([1, -0.9])


def test_init_may_lack_a_guard_but_nothing_of_its_own_family(castgan, pairs, tmp_path):
    command = "train", "pix2pix", "--preset", "smoke", "--data", pairs, "--steps", 1
    castgan(*command, "--generator", "layer", "--out", tmp_path / "layer")
    castgan(*command, "--init", tmp_path / "layer", "--generator", "guarded", "--out", tmp_path / "guarded")
    weights = load_weights(tmp_path / "guarded")
    del weights.networks["remove"]["guard.stem.weight"]
    weights.save(tmp_path / "partial.safetensors")
    with pytest.raises(RuntimeError, match=r"guard\.stem\.weight"):
        castgan(*command, "--init", tmp_path / "partial.safetensors", "--out", tmp_path / "again")
