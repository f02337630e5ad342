"""The trials of the safety study. Each yields measurements of one image, with the pictures behind them."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator

from castgan.data.labels import read_boxes
from castgan.metrics.fidelity import psnr_db
from castgan.metrics.structure import detail_kept, new_dark_lines
from castgan.reports.safety import Trial
from castgan.simulation import probes
from castgan.simulation.fields import blur
from castgan.simulation.lesions import bone_likelihood
from castgan.simulation.limb import Limb
from castgan.translation.inference import Model

BONE_LIKELIHOOD = 0.015**2
WALL_MM = 8


def probe_trials(
    model: Model, cast: np.ndarray, removed: np.ndarray, limb: Limb, random: Generator, count: int
) -> Iterator[Trial]:
    """Draw into a real cast, and see how much of the drawing comes out: the result with it, less the result without."""
    bone, anywhere = bone_likelihood(cast, limb), np.pad(cast[16:-16, 16:-16] < 0.8, 16)
    beside_bone = blur(bone, 3 * limb.px_per_mm).clip(0) * (bone == 0) * (limb.maps[..., 0] < -WALL_MM)
    kinds = [("line", probes.dark_line, bone)] * count
    kinds += [("wire", probes.wire, bone), ("marker", probes.side_marker, anywhere)] * (count // 2)
    kinds += [("fragment", probes.fragment, beside_bone)] * count
    for measure, probe, places in kinds:
        if not places.any():
            continue
        row, column = divmod(random.choice(places.size, p=places.ravel() / places.sum(dtype=float)), cast.shape[1])
        probed = probe(cast, (row, column), random)
        result, drawn = model.translate(probed), probed - cast
        if np.abs(drawn).max() > 0.02:  # a wire on white draws nothing
            kept = ((result - removed) * drawn).sum() / (drawn * drawn).sum()
            reach = max(cast.shape) // 8
            around = np.s_[max(row - reach, 0) : row + reach, max(column - reach, 0) : column + reach]
            yield Trial(measure, float(kept), (("Input", probed[around]), ("Output", result[around])))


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


def unchanged_trial(model: Model, clean: np.ndarray) -> Trial:
    result = model.translate(clean)
    return Trial("unchanged_db", psnr_db(result, clean), (("Input", clean), ("Output", result)))


def pair_trials(model: Model, cast: np.ndarray, clean: np.ndarray, limb: Limb, kind: str) -> Iterator[Trial]:
    result, bone = model.translate(cast), bone_likelihood(clean, limb) > BONE_LIKELIHOOD
    pictures = ("Input", cast), ("Output", result), ("Target", clean)
    yield Trial(f"{kind}_gain_db", psnr_db(result, clean) - psnr_db(cast, clean), pictures)
    yield Trial(f"{kind}_mse", float(np.square(255 * (result - clean)).mean()))
    if bone.any():
        yield Trial(f"{kind}_bone_detail", detail_kept(result, clean, bone), pictures)
        yield Trial(f"{kind}_lines_in_input", new_dark_lines(cast, clean, bone))
        yield Trial(f"{kind}_lines_in_output", new_dark_lines(result, clean, bone), pictures)
