"""Lines, fragments, wires and markers for testing a model. They share no drawing code with training's findings."""

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

STUDY_SIDE_PX = 1024  # sizes below are for this image side, where a GRAZPEDWRI-DX pixel is about 0.14 mm

Point = tuple[int, int]


def dark_line(image: np.ndarray, centre: Point, random: Generator) -> np.ndarray:
    """A gently curved line, 2 to 5 pixels wide at half depth, that takes away 12 to 30% of the brightness."""
    along, across = _axes(image, centre, random)
    sigma_px = max(random.uniform(0.9, 2.1) * max(image.shape) / STUDY_SIDE_PX, 0.6)
    half_length_px = random.uniform(25, 55) * max(image.shape) / STUDY_SIDE_PX
    across = across + random.uniform(-0.2, 0.2) * along**2 / half_length_px
    profile = np.exp(-0.5 * (across / sigma_px) ** 2 - np.minimum(np.abs(along / half_length_px), 3) ** 6)
    return (image * (1 - random.uniform(0.12, 0.3) * profile)).astype(np.float32)


def fragment(image: np.ndarray, centre: Point, random: Generator) -> np.ndarray:
    """An oval piece of bone, 14 to 40 pixels long, that adds 15 to 35% to the brightness."""
    along, across = _axes(image, centre, random)
    half_length_px = max(random.uniform(7, 20) * max(image.shape) / STUDY_SIDE_PX, 2)
    inside = 1 - (along**2 + (across / random.uniform(0.5, 1)) ** 2) / half_length_px**2
    return np.minimum(image * (1 + random.uniform(0.15, 0.35) * np.tanh(3 * inside.clip(0))), 1).astype(np.float32)


def wire(image: np.ndarray, centre: Point, random: Generator) -> np.ndarray:
    """A steel rod, which is densest along its middle."""
    along, across = _axes(image, centre, random)
    radius_px = max(random.uniform(3, 6) * max(image.shape) / STUDY_SIDE_PX, 1)
    depth = np.sqrt(np.maximum(1 - (across / radius_px) ** 2, 0)) * (np.abs(along) < 0.12 * max(image.shape))
    return (1 - (1 - image) * np.exp(-random.uniform(1, 2.5) * depth)).astype(np.float32)


def side_marker(image: np.ndarray, centre: Point, random: Generator) -> np.ndarray:
    font = ImageFont.load_default(max(random.uniform(24, 90) * max(image.shape) / STUDY_SIDE_PX, 10))
    letter = Image.new("L", image.shape[::-1])
    ImageDraw.Draw(letter).text(
        centre[::-1], str(random.choice(["L", "R"])), 255, font, "mm", stroke_width=int(random.integers(2))
    )
    return image + (1 - image) * np.asarray(letter, np.float32) / 255 * random.uniform(0.7, 1)


def _axes(image: np.ndarray, centre: Point, random: Generator) -> tuple[np.ndarray, np.ndarray]:
    rows, columns = np.ogrid[: image.shape[0], : image.shape[1]]
    turned = ((columns - centre[1]) + 1j * (rows - centre[0])) * np.exp(1j * random.uniform(0, np.pi))
    return turned.real, turned.imag
