"""What happens to a radiograph after it is taken. It happens to cast and bone alike, so it is no cue to either."""

import cv2
import numpy as np
from numpy.random import Generator

from castgan.imaging.radiograph import in_8_bits
from castgan.simulation.fields import blur, log_uniform, noise


def exported(images: list[np.ndarray], area: np.ndarray, random: Generator) -> list[np.ndarray]:
    """Give aligned images the same edge enhancement, noise, softness, border outside `area`, and compression."""
    sharpening, sigma_px = random.choice([0, random.uniform(-0.2, 0.9)]).item(), log_uniform(random, 1, 14)
    grain = random.choice([0, log_uniform(random, 0.002, 0.015)]).item() * noise(random, area.shape, 1)
    softness_px = log_uniform(random, 0.5, 1.3) if random.random() < 0.15 else 0
    has_white_border = random.random() < 0.08
    quality = int(random.integers(50, 96)) if random.random() < 0.15 else 0

    def export(image: np.ndarray) -> np.ndarray:
        edges = sharpening * (image - blur(image, sigma_px)) if sharpening else 0
        image = (image + (edges + grain) * np.minimum(5 * image, 1)).clip(0, 1)
        image = blur(image, softness_px) if softness_px else image
        image = np.where(area, image, 1) if has_white_border else image
        return _as_jpeg(image, quality) if quality else image

    return [export(image) for image in images]


def _as_jpeg(image: np.ndarray, quality: int) -> np.ndarray:
    _, content = cv2.imencode(".jpg", in_8_bits(image), [cv2.IMWRITE_JPEG_QUALITY, quality])
    return cv2.imdecode(content, cv2.IMREAD_GRAYSCALE).astype(np.float32) / 255
