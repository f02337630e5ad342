"""The two-stage study's settings."""

from pydantic import Field

from castgan.manifests.targets import EPIPHYSEAL
from castgan.studies.companion import FoldedSettings


class TwoStageSettings(FoldedSettings):
    target: str = EPIPHYSEAL
    """A column of flags. Without a column of its name, epiphyseal is read from the AO code."""
    region_class: int | None = Field(default=None, ge=0)
    """The region's class in label files. By default, the fracture's."""
    least_confidence: float = Field(default=0.1, ge=0, le=1)
    """Of a detection that counts as a region."""
    frontal_only: bool = True
    """Leave out the other projections."""
