"""Random changes that move a cast image, its target and their area together."""

from typing import Literal

import albumentations
import numpy as np

Augmentation = Literal["none", "flip", "full"]


class Augmenter:
    def __init__(self, kind: Augmentation) -> None:
        steps = [] if kind == "none" else [albumentations.HorizontalFlip()]
        if kind == "full":
            steps += [
                albumentations.Affine(
                    scale=(0.9, 1.25), keep_ratio=True, translate_percent=(-0.05, 0.05), rotate=(-8, 8)
                ),
                albumentations.RandomGamma(gamma_limit=(85, 118)),
            ]
        self.steps = albumentations.Compose(steps)

    def __call__(self, images: np.ndarray, area: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """`images` is (H, W, N) from 0 to 1, and `area` is (H, W)."""
        self.steps.set_random_seed(seed)
        changed = self.steps(image=images, mask=area)
        return changed["image"], changed["mask"]
