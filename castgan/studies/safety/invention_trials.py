"""Trials of what the model alone makes up, and of whether it knows where it guesses."""

from collections.abc import Iterator

import cv2
import numpy as np
from scipy.stats import spearmanr

from castgan.imaging.geometry import Placement, resize
from castgan.imaging.view import standard_view
from castgan.inference.translator import Translator
from castgan.simulation.bones import bare_bone_likelihood
from castgan.simulation.fields import blur
from castgan.simulation.limb import Limb, limb_in
from castgan.studies.safety import invention
from castgan.studies.safety.measures import Trial
from castgan.studies.safety.structure import BONE_LIKELIHOOD

THINNEST_LAYER = 0.02  # in grey
LOCAL_SHARE = 1 / 128  # of the longer side: the reach of a local error


def real_cast_trials(model: Translator, cast: np.ndarray, removed: np.ndarray) -> Iterator[Trial]:
    before, after = _standardised(cast, removed)
    pictures = ("Input", before), ("Output", after)
    specks = invention.new_specks(before, after)
    yield Trial("has_specks", float(specks > 0))
    yield Trial("specks", specks, pictures)
    yield Trial("new_edges", float(invention.new_edges(before, after).sum()), pictures)
    mirrored = np.fliplr(model.translate(np.ascontiguousarray(np.fliplr(cast))))
    difference = 255 * float(np.abs(mirrored - removed).mean())
    yield Trial("mirrored_levels", difference, (("Output", removed), ("Of a mirrored copy", mirrored)))
    yield from _texture_trials(model, before)


def false_bone_trial(cast: np.ndarray, result: np.ndarray, clean: np.ndarray, kind: str) -> Trial:
    pictures = ("Input", cast), ("Output", result), ("Target", clean)
    return Trial(f"{kind}_false_bones", invention.false_bones(*_standardised(cast, result, clean)), pictures)


def doubt_trials(doubt: np.ndarray, error: np.ndarray, limb: Limb, kind: str) -> Iterator[Trial]:
    within = np.zeros(doubt.shape, bool)
    within[::4, ::4] = limb.maps[::4, ::4, 0] < 0
    local_error = blur(error, LOCAL_SHARE * max(error.shape))[within]
    if within.any() and np.ptp(doubt[within]) and np.ptp(local_error):
        yield Trial(f"{kind}_doubt_rank", float(spearmanr(doubt[within], local_error).statistic))
        yield Trial(f"{kind}_doubt_ratio", float(doubt[within].mean() / local_error.mean()))


def _texture_trials(model: Translator, cast: np.ndarray) -> Iterator[Trial]:
    """Lay the cast's own texture, from where it covers no bone, over all of it, and see what stays on the bones."""
    removed = model.translate(cast)
    limb = limb_in(removed)
    if not limb:
        return
    limb = limb.resized(cast.shape)
    bone = bare_bone_likelihood(removed, limb) > BONE_LIKELIHOOD
    is_covered = blur(cast - removed, 6) > THINNEST_LAYER
    near_bone = cv2.dilate(bone.view(np.uint8), np.ones((5, 5))).view(bool)
    texture = invention.own_texture(cast, is_covered & ~near_bone & (limb.maps[..., 0] < 0))
    if texture is None or not (bone & is_covered).any():
        return
    textured = (cast + is_covered * texture).clip(0, 1)
    result = model.translate(textured)
    laid, left = (textured - cast)[bone], (result - removed)[bone]
    yield Trial("texture_left", float(left @ laid / max(laid @ laid, 1e-9)), (("Input", textured), ("Output", result)))


def _standardised(cast: np.ndarray, *others: np.ndarray) -> list[np.ndarray]:
    view = standard_view(cast)
    shape = Placement(view.grey.shape, invention.SIDE_PX).scaled_shape
    return [resize(view.of(image), shape).clip(0, 1) for image in (cast, *others)]
