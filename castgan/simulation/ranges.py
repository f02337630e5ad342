"""The kinds of the simulator's settings. A recipe writes each range as two numbers in brackets."""

import math
from typing import Annotated, NamedTuple, Self

from numpy.random import Generator
from pydantic import Field, model_validator

from castgan.settings import Settings

Chance = Annotated[float, Field(ge=0, le=1)]


class Uniform(NamedTuple):
    low: float
    high: float

    def draw(self, random: Generator) -> float:
        return random.uniform(self.low, self.high)


class LogUniform(NamedTuple):
    """For a size, where twice as large is as likely as half as large."""

    low: float
    high: float

    def draw(self, random: Generator) -> float:
        return self.low * (self.high / self.low) ** random.random()


class Normal(NamedTuple):
    mean: float
    deviation: float

    def draw(self, random: Generator) -> float:
        return random.normal(self.mean, self.deviation)


class Ranges(Settings):
    """A name without a unit is a share, or a multiple of something's usual strength."""

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        for name, field in type(self).model_fields.items():
            given = getattr(self, name)
            if not isinstance(given, Uniform | LogUniform | Normal):
                continue
            first, second = given
            if not (math.isfinite(first + second) and second >= (0 if isinstance(given, Normal) else first)):
                raise ValueError(f"{name} must be [{', '.join(given._fields)}], not {list(given)}")
            is_size = isinstance(given, LogUniform) or (name.endswith(("_mm", "_px")) and field.default[0] > 0)
            if is_size and first <= 0:
                raise ValueError(f"{name} must stay above 0")
        return self


def happens(random: Generator, chance: float) -> bool:
    return random.random() < chance


def either_sign(random: Generator) -> float:
    return float(random.choice([-1, 1]))


def or_zero(random: Generator, value: float) -> float:
    """`value` half of the time."""
    return random.choice([0, value]).item()
