"""Aligned pairs: stored ones, and ones whose cast is simulated as it is needed, so that none is ever seen twice."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from numpy.random import Generator

from castgan.manifests.sampling import matching_weights, source_weights
from castgan.simulation.bones import bare_bone_likelihood, bone_likelihood
from castgan.simulation.limb import Limb
from castgan.simulation.ranges import happens
from castgan.simulation.settings import Simulation
from castgan.training.examples.augmentation import Softener
from castgan.training.examples.base import Example, as_tensor
from castgan.training.examples.crops import Frame
from castgan.training.examples.drawing import BoneFinder, beside, with_cast, with_findings
from castgan.training.examples.frames import FramedExamples, Frames, Framing, cast_free

NEIGHBOUR_CHANCE = 0.12
REAL_MARKED_CHANCE = 0.3  # with many more, a network learns to know real casts and to leave their texture on
MARKS = (2, 6)

Images = dict[str, np.ndarray]


@dataclass(frozen=True)
class Mix:
    simulated_share: float = 0
    unchanged_share: float = 0
    extras: tuple[str, ...] = ()
    """`marked` is a cast with findings drawn in, and comes with `unmarked`.
    `real_cast` comes with `real_clean`, in the same mix of fracture, metal, projection and source."""
    extras_every: int = 1

    @property
    def reads_unpaired_rows(self) -> bool:
        return bool(self.simulated_share or self.unchanged_share) or "real_cast" in self.extras


class PairedExamples(FramedExamples):
    """Each holds `cast`, `clean` and `area`. Asking for extras changes none of these."""

    def __init__(self, table: pd.DataFrame, framing: Framing, mix: Mix, simulation: Simulation) -> None:
        is_pair, clean = table["target"] != "", cast_free(table)
        self.stored, self.clean = self.series = [Frames(table[is_pair], framing, ()), Frames(clean, framing, (2,))]
        self.real: dict[str, Frames] = {}
        casts = table[~is_pair & (table["cast"] == "1")]
        if "real_cast" in mix.extras and len(casts) and len(clean):
            weights = source_weights(casts, framing.source_balance)
            matched = Frames(clean, framing, (4,), matching_weights(clean, casts, weights))
            self.real = {"real_cast": Frames(casts, framing, (3,), weights), "real_clean": matched}
            self.series += self.real.values()
        self.framing, self.mix, self.simulation, self.soften = framing, mix, simulation, Softener()
        self.epoch_length = len(self.clean if mix.simulated_share else self.stored)

    def __getitem__(self, draw: int) -> Example:
        random, mix = np.random.default_rng([self.framing.seed, draw]), self.mix
        is_unchanged = happens(random, mix.unchanged_share)
        if is_unchanged or happens(random, mix.simulated_share) or not self.stored:
            frame = self.clean.draw(draw, random, with_limb=True, widen=not is_unchanged)
            pair = self._simulated(frame, random, is_unchanged)
        else:
            frame = self.stored.draw(draw, random, with_limb="marked" in mix.extras)
            pair = frame.images
        images = dict(zip(("cast", "clean"), self._finished(pair, frame, random), strict=True))
        number, offset = divmod(draw, mix.extras_every if self.framing.training else 1)
        if not offset:
            images |= self._extras(number, images, frame, random)
        return {name: as_tensor(image) for name, image in images.items()} | {"area": torch.tensor(frame.area[None] > 0)}

    def _simulated(self, frame: Frame, random: Generator, is_unchanged: bool) -> list[np.ndarray]:
        clean = with_findings(frame, random, self.simulation)
        pair = [clean if is_unchanged else with_cast(clean, frame, random, self.simulation), clean]
        if not (frame.limb and happens(random, NEIGHBOUR_CHANCE)):
            return pair
        other = self.clean.draw(int(random.integers(len(self.clean))), random, with_limb=True)
        neighbour = beside(frame.limb, other, random) * frame.area
        return [image + (1 - image) * neighbour for image in pair]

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
        """Fractures or metal, never both: beside a plate, a lost line would cost next to nothing."""
        findings, marked = self.simulation.findings, cast
        if limb:
            add = findings.fractures.add if happens(random, 0.5) else findings.hardware.add
            marked = add(cast, find_bone(anatomy, limb), limb, random, int(random.integers(*MARKS)))
        return {"unmarked": cast, "marked": marked}
