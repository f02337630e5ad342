"""What `castgan adapt` can be told, and how it trains."""

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from castgan.errors import UsageError
from castgan.networks.generators import GENERATORS
from castgan.networks.generators.layer import LayerNet
from castgan.networks.weights import Weights
from castgan.settings import Settings
from castgan.training.methods.gate import GateSettings
from castgan.training.methods.pix2pix_settings import Pix2PixSettings

MOST_STEPS = 50_000  # the clock nearly always ends a run first
GENTLE_TRAINING = {
    "steps": MOST_STEPS,
    "optimizer": "adam",
    "adam_betas": (0.9, 0.99),
    "warmup_steps": 20,
    "decay_share": 0.6,
    "ema_half_life_steps": 100,
    "validate_every": 200,
    "validation_images": 4,
    "settle_share": 1,  # a few validation images should not pick the weights; the held-out patients judge the last
    "store_float16": True,
}
LAYER_RATE = 3e-5  # in batches that suit a CPU, a higher one undoes what the large batches of the release taught
WITH_GUARD = {"learning_rate": 10 * LAYER_RATE, "layer_rate_share": 0.1, "metal_weight": 100, "doubt_weight": 4}


class AdaptSettings(Settings):
    minutes: PositiveFloat = 20
    """Of training. Sorting the images and judging the result come on top."""
    held_out_share: float = Field(default=0.3, gt=0, lt=1)
    """Of the patients, unless the data has a test part of its own."""
    judged_casts: PositiveInt = 24
    """The most held-out casts that both models are judged on."""
    judged_cast_free: PositiveInt = 60
    """The most held-out cast-free images."""
    seed: NonNegativeInt = 0
    """Decides every random choice."""


def for_model(start: Weights, seed: int) -> Pix2PixSettings:
    kind = GENERATORS.get(start.architecture.family)
    if not (kind and issubclass(kind, LayerNet)):
        raise UsageError("adapt starts from the bundled model, or from other layer or guarded weights")
    shaped = Pix2PixSettings(seed=seed).shaped_like(start)
    return shaped.replace(
        **GENTLE_TRAINING,
        **(WITH_GUARD if kind.maps else {"learning_rate": LAYER_RATE}),
        simulation=start.provenance.get("settings", {}).get("simulation", {}),  # other ranges would undo its lessons
        crop=min(320, shaped.size // 32 * 32),
        batch_size=4,
        adversarial_weight=0,
        detail_weight=150,
        retention_weight=3,
        simulated_share=1,
        unchanged_share=0.1,
        real_share=0.3,
        texture_share=0.15,
        boneless_share=0.06,
    )


def for_gate(start: Weights, seed: int) -> GateSettings:
    """The only labels of real casts are its own, so it learns mostly from simulated ones."""
    return (
        GateSettings(seed=seed).shaped_like(start).replace(**GENTLE_TRAINING, learning_rate=1e-4, simulated_share=0.7)
    )
