"""Lines, lesions, wires and markers for testing a model. They share no drawing code with training's findings."""

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import gaussian_filter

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


def callus(image: np.ndarray, centre: Point, random: Generator) -> np.ndarray:
    """A soft cloud, 50 to 110 pixels long, that adds 12 to 25% to the brightness."""
    along, across = _axes(image, centre, random)
    half_length_px = random.uniform(25, 55) * max(image.shape) / STUDY_SIDE_PX
    cloud = np.exp(-2 * np.minimum((along**2 + (2 * across) ** 2) / half_length_px**2, 9))
    return np.minimum(image * (1 + random.uniform(0.12, 0.25) * cloud * _mottle(image, 5, random)), 1)


def periosteal_line(image: np.ndarray, centre: Point, random: Generator) -> np.ndarray:
    """A thin line along the nearest edge, 80 to 160 pixels long, that adds 12 to 25% to the brightness."""
    along, across = _axes(image, centre, random, _edge_angle(image, centre))
    scale = max(image.shape) / STUDY_SIDE_PX
    sigma_px, half_length_px = max(random.uniform(1, 2) * scale, 0.6), random.uniform(40, 80) * scale
    profile = np.exp(-0.5 * (across / sigma_px) ** 2 - np.minimum(np.abs(along / half_length_px), 3) ** 4)
    return np.minimum(image * (1 + random.uniform(0.12, 0.25) * profile), 1).astype(np.float32)


def lytic_lesion(image: np.ndarray, centre: Point, random: Generator) -> np.ndarray:
    """A round hole, 24 to 60 pixels wide, that takes away 12 to 25% of the brightness."""
    return (image * (1 - random.uniform(0.12, 0.25) * _ball(image, centre, (12, 30), random))).astype(np.float32)


def calcified_lesion(image: np.ndarray, centre: Point, random: Generator) -> np.ndarray:
    """A speckled patch, 30 to 70 pixels wide, that adds up to 25 to 50% to the brightness."""
    speckles = (_mottle(image, 2.5, random) > 1) * _ball(image, centre, (15, 35), random)
    return np.minimum(image * (1 + random.uniform(0.25, 0.5) * gaussian_filter(speckles, 0.6)), 1).astype(np.float32)


def foreign_body(image: np.ndarray, centre: Point, random: Generator) -> np.ndarray:
    """A grain of glass or metal, 6 to 16 pixels wide."""
    return (1 - (1 - image) * np.exp(-random.uniform(0.4, 1.5) * _ball(image, centre, (3, 8), random))).astype(
        np.float32
    )


def wire(image: np.ndarray, centre: Point, random: Generator) -> np.ndarray:
    """A steel rod, which is densest along its middle. Half of them run along the nearest edge, such as a wall's."""
    along, across = _axes(image, centre, random, _edge_angle(image, centre) if random.random() < 0.5 else None)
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


def _ball(image: np.ndarray, centre: Point, radii_px: tuple[float, float], random: Generator) -> np.ndarray:
    """The depth of a ball, which is 1 in its middle."""
    radius_px = max(random.uniform(*radii_px) * max(image.shape) / STUDY_SIDE_PX, 1.5)
    return np.sqrt(np.maximum(1 - np.square(np.hypot(*_axes(image, centre, random)) / radius_px), 0))


def _mottle(image: np.ndarray, grain_px: float, random: Generator) -> np.ndarray:
    """About 1, give or take a quarter."""
    field = gaussian_filter(
        random.standard_normal(image.shape, np.float32), grain_px * max(image.shape) / STUDY_SIDE_PX
    )
    return 1 + field / (4 * field.std())


def _edge_angle(image: np.ndarray, centre: Point) -> float:
    """The turn that lays a line along the edges near `centre`, by their structure tensor."""
    reach = max(image.shape) // 30 + 2
    near = image[tuple(slice(max(at - reach, 0), at + reach) for at in centre)]
    down, across = np.gradient(gaussian_filter(near, reach / 12))
    return float(np.pi / 2 - np.angle(np.square(across + 1j * down).sum()) / 2)


def _axes(
    image: np.ndarray, centre: Point, random: Generator, turn: float | None = None
) -> tuple[np.ndarray, np.ndarray]:
    turn = random.uniform(0, np.pi) if turn is None else turn
    rows, columns = np.ogrid[: image.shape[0], : image.shape[1]]
    turned = ((columns - centre[1]) + 1j * (rows - centre[0])) * np.exp(1j * turn)
    return turned.real, turned.imag
