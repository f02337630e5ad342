"""The settings of the three generators, and of their test."""

from typing import Self

from pydantic import Field, PositiveInt, model_validator

from castgan.training.methods.pix2pix_settings import Pix2PixSettings

GENERATORS = {"U-Net 256": "unet256", "U-Net 512": "unet512", "U-Net 1024": "unet1024"}


class ArchitecturesSettings(Pix2PixSettings):
    test_share: float = Field(default=0.2, gt=0, lt=1)
    """Share of the patients to test on, when the data has no test part of its own."""
    test_images: PositiveInt | None = None
    """Score at most this many test pairs."""
    lpips: bool = True
    """Also score LPIPS, which needs VGG16."""
    padded_scores: bool = False
    """Also score the whole padded canvas, as the paper does. Padding flatters SSIM."""

    @model_validator(mode="after")
    def _canvas_fits_all(self) -> Self:
        if self.size % 1024:
            raise ValueError("U-Net 1024 needs a size that is a multiple of 1024")
        return self

    def for_generator(self, generator: str) -> Pix2PixSettings:
        shared = self.model_dump(include=set(Pix2PixSettings.model_fields))
        return Pix2PixSettings.model_validate(shared | {"generator": generator})

    def without_effect(self) -> dict[str, str]:
        idle = super().without_effect() | {"generator": "this study trains all three U-Nets"}
        return {name: reason for name, reason in idle.items() if not (name == "backbone" and self.lpips)}
