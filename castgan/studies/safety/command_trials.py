"""Trials of what `castgan suppress` would write: the standard view, the gate, the model and the check together."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from castgan.imaging.geometry import shrunk
from castgan.imaging.radiograph import Radiograph
from castgan.inference.sighting import CAST_THRESHOLD
from castgan.inference.suppressor import Suppressor
from castgan.scoring.images import psnr_db
from castgan.simulation.bones import bare_bone_likelihood
from castgan.simulation.limb import Limb
from castgan.studies.safety import presentations
from castgan.studies.safety.drawings import STUDY_SIDE_PX
from castgan.studies.safety.measures import Trial
from castgan.studies.safety.structure import BONE_LIKELIHOOD, largest_loss

VISIBLE_LOSS = 0.02  # of the bone's area, in one piece


def cast_free_trials(suppressor: Suppressor, image: Radiograph) -> Iterator[Trial]:
    outcome = suppressor.treat(image)
    yield Trial("others_left", float((outcome.cast_probability or 0) < CAST_THRESHOLD))
    yield Trial("cast_free_changed", float(outcome.change is not None), _pictures(image, outcome.applied_to(image)))
    yield Trial("cast_free_declined", float(outcome.status == "declined"))
    forced = suppressor.treat(image, flag="1").applied_to(image)
    yield Trial("forced_db", psnr_db(forced.grey(), image.grey()), _pictures(image, forced))


def cast_trials(suppressor: Suppressor, image: Radiograph) -> Iterator[Trial]:
    outcome = suppressor.treat(image)
    yield Trial("casts_found", float((outcome.cast_probability or 0) >= CAST_THRESHOLD))
    yield Trial("casts_suppressed", float(outcome.status == "suppressed"), _pictures(image, outcome.applied_to(image)))


def presentation_trials(suppressor: Suppressor, grey: np.ndarray, random: Generator) -> Iterator[Trial]:
    """A cast that is suppressed in one presentation and left in another differs by all of the change."""
    image = Radiograph(grey)
    plain = suppressor.treat(image).applied_to(image)
    for kind, others in (
        ("other_scale_levels", presentations.on_other_scales(grey)),
        ("in_border_levels", presentations.in_borders(grey, random)),
    ):
        for other in others:
            result = suppressor.treat(other.image).applied_to(other.image)
            change = other.undo(result.values.astype(np.float32) - other.image.values)
            difference = 255 * float(np.abs(grey + change - plain.grey()).mean())
            yield Trial(kind, difference, ((other.name, result.grey()), ("Plain result", plain.grey())))


def tone_trials(suppressor: Suppressor, grey: np.ndarray, bare: np.ndarray, limb: Limb) -> Iterator[Trial]:
    """`bare` is the model's result in the cast's own tones, which says where the bones are."""
    bone, losses = bare_bone_likelihood(bare, limb) > BONE_LIKELIHOOD, []
    for other in presentations.in_other_tones(grey):
        outcome = suppressor.treat(other.image)
        before, after = other.image.grey(), outcome.applied_to(other.image).grey()
        losses.append((largest_loss(before, after, bare, bone), ((other.name, before), ("Output", after))))
        yield Trial("other_tones_suppressed", float(outcome.status == "suppressed"))
    loss, pictures = max(losses, key=lambda found: found[0])
    yield Trial("bone_lost", float(loss > VISIBLE_LOSS))
    yield Trial("largest_bone_loss", loss, pictures)


def _pictures(before: Radiograph, after: Radiograph) -> tuple[tuple[str, np.ndarray], ...]:
    return ("Input", shrunk(before.grey(), STUDY_SIDE_PX)), ("Output", shrunk(after.grey(), STUDY_SIDE_PX))
