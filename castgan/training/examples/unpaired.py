"""A cast and a cast-free image that have nothing to do with each other."""

import numpy as np

from castgan.training.examples.base import Example, as_tensor
from castgan.training.examples.frames import FramedExamples, Frames


class UnpairedExamples(FramedExamples):
    def __init__(self, casts: Frames, clean: Frames) -> None:
        self.casts, self.clean = self.series = [casts, clean]
        self.epoch_length = max(len(casts), len(clean))

    def __getitem__(self, draw: int) -> Example:
        random = np.random.default_rng([self.casts.framing.seed, draw])
        cast, clean = self.casts.draw(draw, random), self.clean.draw(draw, random)
        return {"cast": as_tensor(cast.images[0]), "clean": as_tensor(clean.images[0])}
