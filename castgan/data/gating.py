"""A gate's examples: whole images in every console's look, with their answers and maps. NaN is an unknown answer."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import torch
from numpy.random import Generator

from castgan.data.augmentation import Degrader
from castgan.data.datasets import Example
from castgan.data.rows import Row
from castgan.data.simulated import ViewExamples, Views, as_tensor, cast_free, with_cast, with_lesions
from castgan.data.views import Cutout, Framing, Loaded, cut_out, limb_in, load
from castgan.imaging.geometry import Placement, resize
from castgan.imaging.view import VIEWS
from castgan.networks.gate import MAP_STRIDE
from castgan.simulation.fields import blur, ramp
from castgan.simulation.lesions import bare_bone_likelihood
from castgan.simulation.limb import Limb
from castgan.simulation.looks import any_console

INVERTED_SHARE = 0.12
TRUNK_PARTS = ("abdomen", "chest", "head", "hip", "pelvis", "shoulder", "skull", "spine")
UNSURE_PARTS = ("mixed",)
ANY_ZOOM = (0.8, 2.6)
WHOLE_LIMB_ZOOM = (0.8, 1.4)  # a closer view could miss a real cast
FAINTEST_CAST, FAINTEST_BONE = 0.012, 0.012  # in grey

Remover = Callable[[np.ndarray], np.ndarray]


class GateExamples(ViewExamples):
    """Half have a cast. Nearly every real cast hides a fracture, and simulated ones need not.

    A real cast's maps are read from what `remove` makes of it in its own look, and then hold for every other look.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        framing: Framing,
        simulated_share: float,
        placement: Callable[[tuple[int, ...]], Placement],
        remove: Remover | None,
    ) -> None:
        self.clean, self.casts = Views(cast_free(table), framing, 1), Views(table[table["cast"] == "1"], framing, 2)
        self.views = [self.clean, self.casts]
        self.simulated_share = simulated_share if self.casts else 1
        self.framing, self.placement, self.remove = framing, placement, remove
        self.removed: dict[str, Loaded] = {}
        self.degrade, self.epoch_length = Degrader(), len(table)

    def __getitem__(self, draw: int) -> Example:
        random, (number, has_cast) = np.random.default_rng([self.framing.seed, draw]), divmod(draw, 2)
        is_real_cast = bool(has_cast) and random.random() >= self.simulated_share
        row = (self.casts if is_real_cast else self.clean).row(number)
        if is_real_cast:
            cutout = self._cut_out(self._with_removed(row), WHOLE_LIMB_ZOOM, random)
            image, bare = cutout.images[0], cutout.images[-1]
        else:
            cutout = self._cut_out(load(row, self.framing), ANY_ZOOM if number % 3 == 0 else WHOLE_LIMB_ZOOM, random)
            image = bare = with_lesions(cutout, random) if self.framing.training else cutout.images[0]
            image = with_cast(bare, cutout, random) if has_cast else bare
        cast_map = _cast_map(image, bare, cutout.limb, is_real_cast)
        is_trunk = _is_trunk(row)
        bone_map = _bone_map(cutout.images[-1], cutout.limb if is_trunk == 0 else None)

        part = _collimated(cutout, random) if self.framing.training else np.s_[:, :]
        image = (
            self.degrade(any_console(image[part], random), int(random.integers(2**31)))
            if self.framing.training
            else image
        )
        is_inverted = random.random() < INVERTED_SHARE
        if is_inverted:
            image = np.where(cutout.area[part] | (random.random() < 0.5), 1 - image, image)
        view = VIEWS[self.framing.view](image)
        maps = np.stack([each[part][view.field.box] for each in (cast_map, bone_map)])
        answers = [1 if is_real_cast else _shows_cast(maps[0]), is_inverted, is_trunk]
        if is_inverted:  # it is turned back before the gate is asked anything else
            answers, maps = [np.nan, 1, np.nan], np.full_like(maps, np.nan)
        placement = self.placement(view.grey.shape)
        map_shape = (placement.side // MAP_STRIDE,) * 2
        return {
            "image": as_tensor(placement.place(view.grey)),
            "answers": torch.tensor(answers, dtype=torch.float32),
            "maps": torch.tensor(np.stack([resize(each, map_shape) for each in maps])).clamp(0, 1),
        }

    def _cut_out(self, loaded: Loaded, zooms: tuple[float, float], random: Generator) -> Cutout:
        return cut_out(loaded, self.framing, random if self.framing.training else None, zooms)

    def _with_removed(self, row: Row) -> Loaded:
        loaded = load(row, self.framing)
        if self.remove and not row["target"]:
            if row["image"] not in self.removed:
                bare = self.remove(loaded.images[0].astype(np.float32) / 65535)
                self.removed[row["image"]] = Loaded([loaded.images[0], (65535 * bare).astype(np.uint16)], limb_in(bare))
            return self.removed[row["image"]]
        return loaded


def _cast_map(image: np.ndarray, bare: np.ndarray, limb: Limb | None, is_real: bool) -> np.ndarray:
    cast = ramp(2 * (blur(np.abs(image - bare), 2) / FAINTEST_CAST - 1))
    if not is_real:
        return cast
    # Near the limb, what the remover left alone may still be cast.
    is_near = limb.maps[..., 0] < 25 if limb else True
    return np.where(is_near & (cast < 0.9), np.nan, cast * is_near).astype(np.float32)


def _bone_map(bare: np.ndarray, limb: Limb | None) -> np.ndarray:
    if limb is None:
        return np.full_like(bare, np.nan)
    return (bare_bone_likelihood(bare, limb) > FAINTEST_BONE**2).astype(np.float32)


def _shows_cast(cast_map: np.ndarray) -> float:
    """A simulated cast may have ended outside the view, or be too faint to ask about."""
    share = cast_map.mean()
    return 0 if share == 0 else 1 if share > 0.03 else np.nan


def _is_trunk(row: Row) -> float:
    part = row.get("body_part", "").lower()
    return np.nan if part in UNSURE_PARTS else float(part in TRUNK_PARTS)


def _collimated(cutout: Cutout, random: Generator) -> tuple[slice, ...]:
    """Half of the time, a field that fits the limb closely."""
    wanted = cutout.area > 0
    if cutout.limb and random.random() < 0.5:
        near_limb = wanted & (cutout.limb.maps[..., 0] < random.uniform(8, 40))
        wanted = near_limb if near_limb.mean() > 0.05 else wanted
    rows, columns = (np.flatnonzero(wanted.any(axis=axis)) for axis in (1, 0))
    return np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
