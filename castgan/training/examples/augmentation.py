"""Random changes by albumentations, in the loading processes. Aligned images always get the same change."""

from typing import Literal

import albumentations
import cv2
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


class Softener:
    """Now and then, a soft or compressed copy."""

    def __init__(self) -> None:
        steps = [
            albumentations.GaussianBlur(sigma_limit=(0.5, 1.3), p=0.15),
            albumentations.ImageCompression(quality_range=(50, 95), p=0.15),
        ]
        self.steps = albumentations.Compose(steps, additional_targets={"target": "image"})

    def __call__(self, images: list[np.ndarray], seed: int) -> list[np.ndarray]:
        self.steps.set_random_seed(seed)
        named = dict(zip(("image", "target"), images, strict=False))
        changed = self.steps(**named)
        return [changed[name] for name in named]


class Degrader:
    """What viewers and exports do to a picture: equalising, noise, small and stretched copies, and compression."""

    def __init__(self) -> None:
        self.steps = albumentations.Compose(
            [
                albumentations.CLAHE(clip_limit=(1.5, 5), tile_grid_size=(6, 6), p=0.12),
                albumentations.GaussNoise(std_range=(0.003, 0.025), p=0.3),
                albumentations.Downscale((0.4, 0.9), {"downscale": cv2.INTER_AREA, "upscale": cv2.INTER_CUBIC}, p=0.2),
                albumentations.ImageCompression(quality_range=(35, 90), p=0.2),
            ]
        )

    def __call__(self, grey: np.ndarray, seed: int) -> np.ndarray:
        self.steps.set_random_seed(seed)
        return self.steps(image=np.ascontiguousarray(grey))["image"].clip(0, 1)
