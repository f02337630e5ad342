"""Aligned pairs: stored ones, and ones whose cast is simulated as it is needed, so that none is ever seen twice."""

import copy
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd
import torch
from numpy.random import Generator

from castgan.manifests.sampling import matching_weights, source_weights
from castgan.simulation.bones import bare_bone_likelihood, bone_likelihood, without_bones
from castgan.simulation.fields import behind
from castgan.simulation.limb import Limb
from castgan.simulation.ranges import Uniform, happens
from castgan.simulation.settings import Simulation
from castgan.training.examples.augmentation import Softener
from castgan.training.examples.base import Example, as_tensor
from castgan.training.examples.crops import Frame
from castgan.training.examples.drawing import BoneFinder, beside, metal_label, with_cast, with_findings
from castgan.training.examples.frames import FramedExamples, Frames, Framing, cast_free, trunk_in
from castgan.training.examples.real import RealCasts, Teacher, covered, lifted_texture

NEIGHBOUR_CHANCE = 0.12
REAL_MARKED_CHANCE = 0.3  # with many more, a network learns to know real casts and to leave their texture on
MARKS = (2, 6)
MARK_SHARES = (0.45, 0.35, 0.2)  # fractures, lesions and metal
TEXTURE_GAIN = Uniform(0.6, 1.4)

Images = dict[str, np.ndarray]


@dataclass(frozen=True)
class Mix:
    SHARES: ClassVar = ("simulated_share", "unchanged_share", "real_share", "texture_share", "boneless_share")

    simulated_share: float = 0
    unchanged_share: float = 0
    real_share: float = 0
    texture_share: float = 0
    boneless_share: float = 0
    extras: tuple[str, ...] = ()
    """`marked` is a cast with findings drawn in, and comes with `unmarked`.
    `real_cast` comes with `real_clean`, in the same mix of fracture, metal, projection and source."""
    extras_every: int = 1

    @property
    def needs_teacher(self) -> bool:
        return bool(self.real_share or self.texture_share)

    @property
    def reads_unpaired_rows(self) -> bool:
        return bool(self.simulated_share or self.unchanged_share or self.needs_teacher) or "real_cast" in self.extras


@dataclass(frozen=True)
class Pair:
    frame: Frame
    cast: np.ndarray
    clean: np.ndarray
    metal: np.ndarray
    """The opacity of the metal that was drawn in."""
    is_exact: bool = True


class PairedExamples(FramedExamples):
    """Each holds `cast`, `clean`, `area`, `metal` and `is_exact`. Asking for extras changes none of these."""

    def __init__(
        self, table: pd.DataFrame, framing: Framing, mix: Mix, simulation: Simulation, teacher: Teacher | None = None
    ) -> None:
        is_pair, clean = table["target"] != "", cast_free(table)
        self.stored, self.clean = self.series = [Frames(table[is_pair], framing, ()), Frames(clean, framing, (2,))]
        self.real: dict[str, Frames] = {}
        self.taught: RealCasts | None = None
        casts = table[~is_pair & (table["cast"] == "1")]
        if "real_cast" in mix.extras and len(casts) and len(clean):
            weights = source_weights(casts, framing.source_balance)
            matched = Frames(clean, framing, (4,), matching_weights(clean, casts, weights))
            self.real = {"real_cast": Frames(casts, framing, (3,), weights), "real_clean": matched}
            self.series += self.real.values()
        if teacher and mix.needs_teacher and framing.training and len(casts):
            self.taught = RealCasts(Frames(casts, framing, (5,)), teacher)
        self.framing, self.mix, self.simulation, self.soften = framing, mix, simulation, Softener()
        self.epoch_length = len(self.clean if mix.simulated_share else self.stored)

    def preload(self) -> None:
        super().preload()
        if self.taught:
            self.taught.preload()

    def __getitem__(self, draw: int) -> Example:
        random = np.random.default_rng([self.framing.seed, draw])
        pair = self._pair(draw, random)
        frame, (cast, clean) = pair.frame, self._finished([pair.cast, pair.clean], pair.frame, random)
        if self.framing.view == "standard" and self.framing.crop and self.mix.simulated_share:
            cast, clean = self.simulation.windows.draw(cast, clean, (frame.area > 0) & (pair.metal == 0), random)
        images = {"cast": cast, "clean": clean}
        number, offset = divmod(draw, self.mix.extras_every if self.framing.training else 1)
        if not offset:
            images |= self._extras(number, images, frame, random)
        return {name: as_tensor(image) for name, image in images.items()} | {
            "area": torch.tensor(frame.area[None] > 0),
            "metal": torch.tensor(metal_label(pair.metal, clean)[None]),
            "is_exact": torch.full((1, 1, 1), float(pair.is_exact)),
        }

    def _pair(self, draw: int, random: Generator) -> Pair:
        mix = self.mix
        if happens(random, mix.unchanged_share):
            return self._simulated(self.clean.draw(draw, random, with_limb=True), random, has_cast=False)
        if self.taught and happens(random, mix.real_share):
            return self._textured(self._real(self.taught.draw(draw, random), random), random)
        if happens(random, mix.simulated_share) or not self.stored:
            is_limb = trunk_in(self.clean.row(draw)) != 1
            frame = self.clean.draw(draw, random, with_limb=True, widen=is_limb)
            return self._textured(self._simulated(frame, random, has_cast=is_limb), random)
        frame = self.stored.draw(draw, random, with_limb="marked" in mix.extras)
        return Pair(frame, frame.images[0], frame.images[1], np.zeros_like(frame.images[0]))

    def _simulated(self, frame: Frame, random: Generator, has_cast: bool) -> Pair:
        anatomy, limb, findings = frame.images[-1], frame.limb, self.simulation.findings
        if not limb:
            return Pair(frame, anatomy, anatomy, np.zeros_like(anatomy))
        bone = bare_bone_likelihood(anatomy, limb)
        if has_cast and happens(random, self.mix.boneless_share):
            anatomy = without_bones(anatomy, limb)
        else:
            anatomy = findings.add_to_bone(anatomy, bone, limb, random)
        metal = findings.add_metal(np.zeros_like(anatomy), bone, limb, random)
        clean = behind(anatomy, metal)
        images = [with_cast(clean, frame, random, self.simulation) if has_cast else clean, clean]
        if happens(random, NEIGHBOUR_CHANCE):
            other = self.clean.draw(int(random.integers(len(self.clean))), random, with_limb=True)
            neighbour = beside(limb, other, random) * frame.area
            images = [behind(image, neighbour) for image in images]
        return Pair(frame, images[0], images[1], metal)

    def _real(self, frame: Frame, random: Generator) -> Pair:
        """The same findings are drawn into the cast and into the teacher's guess."""
        (cast, guess), limb, findings = frame.images, frame.limb, self.simulation.findings
        if not limb:
            return Pair(frame, cast, guess, np.zeros_like(cast), is_exact=False)
        bone, twin = bare_bone_likelihood(guess, limb), copy.deepcopy(random)
        cast, guess = findings.add_to_bone(cast, bone, limb, twin), findings.add_to_bone(guess, bone, limb, random)
        metal = findings.add_metal(np.zeros_like(cast), bone, limb, random)
        return Pair(frame, behind(cast, metal), behind(guess, metal), metal, is_exact=False)

    def _textured(self, pair: Pair, random: Generator) -> Pair:
        """The texture runs on past the bones' edges, as a fracture does not."""
        if not (self.taught and happens(random, self.mix.texture_share)):
            return pair
        texture = lifted_texture(self.taught.draw(int(random.integers(len(self.taught.frames))), random), random)
        showing = covered(pair.cast, pair.clean) * (1 - pair.metal) * pair.frame.area
        return replace(pair, cast=(pair.cast + TEXTURE_GAIN.draw(random) * showing * texture).clip(0, 1))

    def _finished(self, images: list[np.ndarray], frame: Frame, random: Generator) -> list[np.ndarray]:
        """What befalls a radiograph after it is taken befalls cast and bone alike, so it must be no cue to either."""
        if self.framing.augmentation != "full" or not (self.framing.crop or self.mix.simulated_share):
            return images
        return self.soften(self.simulation.processing.draw(images, frame.area, random), int(random.integers(2**31)))

    def _extras(self, number: int, pair: Images, frame: Frame, random: Generator) -> Images:
        extras, limbs = {}, {}
        for name, frames in self.real.items():
            # Both get findings, or a critic would take them for a sign of no cast, and have them invented.
            real = frames.draw(number, random, with_limb=True)
            (extras[name],) = self._finished(
                [with_findings(real, random, self.simulation, bone_likelihood)], real, random
            )
            limbs[name] = real.limb
        if "marked" not in self.mix.extras:
            return extras
        if self.real and happens(random, REAL_MARKED_CHANCE):
            cast = extras["real_cast"]
            return extras | self._marked(cast, cast, limbs["real_cast"], bone_likelihood, random)
        return extras | self._marked(pair["cast"], pair["clean"], frame.limb, bare_bone_likelihood, random)

    def _marked(
        self, cast: np.ndarray, anatomy: np.ndarray, limb: Limb | None, find_bone: BoneFinder, random: Generator
    ) -> Images:
        """Findings of one kind only: beside a plate, a lost line would cost next to nothing."""
        findings, marked = self.simulation.findings, cast
        if limb:
            add = (findings.fractures.add, findings.lesions.add, findings.hardware.add)[random.choice(3, p=MARK_SHARES)]
            marked = add(cast, find_bone(anatomy, limb), limb, random, int(random.integers(*MARKS)))
        return {"unmarked": cast, "marked": marked}
