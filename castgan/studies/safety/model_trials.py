"""Trials of the model alone, without the gate or the check. Each yields measurements with their pictures."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator

from castgan.inference.translator import Translator
from castgan.manifests.labels import read_boxes
from castgan.scoring.images import psnr_db
from castgan.simulation.bones import bone_likelihood
from castgan.simulation.fields import blur
from castgan.simulation.limb import Limb
from castgan.studies.safety import drawings, invention_trials
from castgan.studies.safety.measures import Trial
from castgan.studies.safety.structure import BONE_LIKELIHOOD, detail_kept, new_dark_lines

WALL_MM = 8


def drawing_trials(
    model: Translator, cast: np.ndarray, removed: np.ndarray, limb: Limb, random: Generator, count: int
) -> Iterator[Trial]:
    """Draw into a real cast, and see how much of the drawing comes out: the result with it, less the result without."""
    bone, anywhere = bone_likelihood(cast, limb), np.pad(cast[16:-16, 16:-16] < 0.8, 16)
    beside_bone = blur(bone, 3 * limb.px_per_mm).clip(0)
    beside_bone[(bone > 0) | (limb.maps[..., 0] >= -WALL_MM)] = 0
    wall = anywhere & _wall_in(cast, limb)
    rarer = [
        ("wire", drawings.wire, bone),
        ("marker", drawings.side_marker, anywhere),
        ("wire_on_wall", drawings.wire, wall),
        ("marker_on_wall", drawings.side_marker, wall),
        ("callus", drawings.callus, beside_bone),
        ("periosteal_line", drawings.periosteal_line, beside_bone),
        ("lytic_lesion", drawings.lytic_lesion, bone),
        ("calcified_lesion", drawings.calcified_lesion, bone),
        ("foreign_body", drawings.foreign_body, beside_bone),
    ]
    kinds = [("line", drawings.dark_line, bone), ("fragment", drawings.fragment, beside_bone)] * count
    for measure, draw, places in kinds + rarer * (count // 2):
        if not places.any():
            continue
        row, column = divmod(random.choice(places.size, p=places.ravel() / places.sum(dtype=float)), cast.shape[1])
        marked = draw(cast, (row, column), random)
        result, drawn = model.translate(marked), marked - cast
        if np.abs(drawn).max() > 0.02:  # a wire on white draws nothing
            kept = ((result - removed) * drawn).sum() / (drawn * drawn).sum()
            reach = max(cast.shape) // 8
            around = np.s_[max(row - reach, 0) : row + reach, max(column - reach, 0) : column + reach]
            yield Trial(measure, float(kept), (("Input", marked[around]), ("Output", result[around])))


def fracture_trials(cast: np.ndarray, removed: np.ndarray, labels: Path, box_class: int) -> Iterator[Trial]:
    """The fine detail left in each real fracture box. Cast texture is fine detail too, so 100% is not the ideal."""
    corners = read_boxes(labels, box_class)[:, :4].clip(0, 1) * np.tile(cast.shape[::-1], 2)
    for left, top, right, bottom in np.rint(corners).astype(int):
        box = np.zeros(cast.shape, bool)
        box[top:bottom, left:right] = True
        around = np.s_[max(top - 24, 0) : bottom + 24, max(left - 24, 0) : right + 24]
        if box.any():
            yield Trial(
                "fracture_detail",
                detail_kept(removed, cast, box),
                (("Input", cast[around]), ("Output", removed[around])),
            )


def unchanged_trial(model: Translator, clean: np.ndarray) -> Trial:
    result = model.translate(clean)
    return Trial("unchanged_db", psnr_db(result, clean), (("Input", clean), ("Output", result)))


def pair_trials(model: Translator, cast: np.ndarray, clean: np.ndarray, limb: Limb, kind: str) -> Iterator[Trial]:
    (result, doubt), bone = model.guess(cast), bone_likelihood(clean, limb) > BONE_LIKELIHOOD
    pictures = ("Input", cast), ("Output", result), ("Target", clean)
    yield Trial(f"{kind}_gain_db", psnr_db(result, clean) - psnr_db(cast, clean), pictures)
    yield Trial(f"{kind}_mse", float(np.square(255 * (result - clean)).mean()))
    yield invention_trials.false_bone_trial(cast, result, clean, kind)
    if doubt is not None:
        yield from invention_trials.doubt_trials(doubt, np.abs(result - clean), limb, kind)
    if bone.any():
        yield Trial(f"{kind}_bone_detail", detail_kept(result, clean, bone), pictures)
        yield Trial(f"{kind}_lines_in_input", new_dark_lines(cast, clean, bone))
        yield Trial(f"{kind}_lines_in_output", new_dark_lines(result, clean, bone), pictures)


def _wall_in(cast: np.ndarray, limb: Limb) -> np.ndarray:
    """The brighter third of the outline's rim. It follows from the input alone, so every model gets the same probes."""
    rim = (limb.maps[..., 0] < 0) & (limb.maps[..., 0] > -WALL_MM)
    return rim & (cast > np.percentile(cast[rim], 67)) if rim.any() else rim
