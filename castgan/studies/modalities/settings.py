"""The modalities study's settings."""

from pydantic import Field, PositiveInt

from castgan.manifests.targets import AO_COLUMN
from castgan.studies.companion import CompanionSettings


class ModalitySettings(CompanionSettings):
    target: str = AO_COLUMN
    """A column of class names with semicolons between them."""
    most_classes: PositiveInt = 8
    """Learn only this many of the most common classes."""
    bones: int = Field(default=17, ge=1, le=255)
    """A mask numbers its bones from 1 to this."""
    least_confidence: float = Field(default=0.25, ge=0, le=1)
    """Of the detections that make a test image's heatmap."""
    text_encoder: str = "distilbert/distilbert-base-multilingual-cased"
    """A model on the Hugging Face hub, its folder, or "words" for plain counts."""
    feature_width: PositiveInt = 512
    """Numbers in each learned feature vector."""
    alignment_batch_size: PositiveInt = 256
    """Pairs of an image and its report in each step of their alignment."""
