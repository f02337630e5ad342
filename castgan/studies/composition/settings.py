"""The composition study's settings."""

from castgan.simulation.settings import Simulates
from castgan.studies.detectors.settings import TrainingSetSettings


class CompositionSettings(Simulates, TrainingSetSettings):
    """Without --model, the simulator paints the synthetic casts."""
