"""The settings that both detector studies have."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import Field, NonNegativeFloat, PositiveInt

from castgan.detection.settings import DetectorSettings
from castgan.scoring.ranking import FALSE_ALARMS


class TrainingSetSettings(DetectorSettings):
    real_percents: tuple[float, ...] = (25, 50)
    """Training sets with these shares of the real casts, besides none and all."""
    synthetic_percents: tuple[float, ...] = (25, 50)
    """Training sets with as many synthetic casts, and no real one."""
    size_matched: bool = False
    """Have each cast replace a cast-free image, so that all sets have one size."""
    match_domains: bool = True
    """Paint casts on images with the real casts' mix of fracture, metal, projection and source."""
    validate_on_all: bool = False
    """Pick every set's best epoch on all validation images. No-cast and the synthetic sets then do meet real casts."""
    repeats: PositiveInt = 1
    """Detectors for each set, with different seeds. With several, intervals and tests include training noise."""
    false_alarms: NonNegativeFloat = Field(default=FALSE_ALARMS, allow_inf_nan=False)
    """False boxes for each image at which sensitivity is read, and fractures count as gained or lost."""
    published_tests: bool = False
    """Also report the paper's 20 image resamples with Friedman and Wilcoxon tests, which overstate certainty."""


@dataclass(frozen=True)
class DetectorPaths:
    detectors: Path | None = None
    """Where detectors are kept and reused. By default in --out, or in the composition study's folder beside it."""
