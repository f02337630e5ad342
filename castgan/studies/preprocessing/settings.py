"""The preprocessing study's settings."""

from castgan.studies.detectors.settings import TrainingSetSettings


class PreprocessingSettings(TrainingSetSettings):
    """With the composition study's values, that study's detectors are reused."""

    def without_effect(self) -> dict[str, str]:
        return super().without_effect() | {"synthetic_percents": "this study trains on no synthetic cast"}
