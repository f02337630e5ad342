"""A cast as shells around the limb, and the attenuation of a ray that passes through them."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import cv2
import numpy as np
from numpy.random import Generator

from castgan.simulation import edges, textures
from castgan.simulation.fields import blur, log_uniform, noise, noise_at, ramp
from castgan.simulation.limb import RADIUS_MM, Limb

Kind = Literal["plaster", "fibreglass", "splint"]
KINDS: dict[Kind, float] = {"plaster": 0.4, "fibreglass": 0.17, "splint": 0.43}
PADDING_PER_MM = 0.0015
MOST_PER_WALL = (0.15, 0.36)  # a denser cast hides the bone, and a network trained on it would learn to guess


@dataclass(frozen=True)
class Shell:
    gap_mm: float
    """Padding or air between this shell and what lies inside it."""
    thickness_mm: float
    attenuation_per_mm: float
    arc: tuple[float, float] | None = None
    """For a slab, the angle of its middle around the limb and half its width, in radians."""


def draw_shells(random: Generator, kind: Kind) -> list[Shell]:
    """From the skin outwards."""
    padding_mm, plaster = log_uniform(random, 0.8, 10), random.uniform(0.024, 0.055)

    def slab(gap_mm: float) -> Shell:
        middle = random.integers(4) * np.pi / 2 + random.normal(0, 0.35)
        thickness_mm = log_uniform(random, 2, 20)  # the thickest are loosely folded, or seen at a slant
        return Shell(
            gap_mm, thickness_mm, plaster * min(1, (5 / thickness_mm) ** 0.7), (float(middle), random.uniform(0.9, 2.4))
        )

    def wrap(thickness_mm: float, attenuation_per_mm: float) -> Shell:
        return Shell(log_uniform(random, 0.1, 2), thickness_mm, attenuation_per_mm)

    if kind == "fibreglass":
        glass = random.uniform(0.012, 0.035)
        return [Shell(padding_mm, random.uniform(1, 3), glass), *(wrap(1.2, glass) for _ in range(random.integers(3)))]
    if kind == "splint":
        slabs = [slab(padding_mm), *(slab(random.uniform(0, 1.5)) for _ in range(random.integers(2)))]
        return [*slabs, wrap(random.uniform(0.5, 2), log_uniform(random, 0.003, 0.025))]
    # A fresh cast is often split along its length, to leave room for swelling.
    split = (random.uniform(0, 2 * np.pi), random.uniform(2.75, 3.1)) if random.random() < 0.3 else None
    shells = [Shell(padding_mm, random.uniform(1.3, 7), plaster, split)]
    shells += [slab(random.uniform(0, 1)) for _ in range(random.integers(2))]
    return shells + [
        wrap(random.uniform(0.7, 2.5), plaster * random.uniform(0.4, 1)) for _ in range(random.integers(3))
    ]


@dataclass(frozen=True)
class Form:
    """How the cast lies on the limb."""

    radius: np.ndarray
    """Each ray's distance from the limb's axis, as if the limb were a cylinder."""
    ends: list[edges.End]
    roughness: float
    creases: np.ndarray
    ripples: np.ndarray


@dataclass(frozen=True)
class Walls:
    faces: np.ndarray
    """(2, H, W): the attenuation of the near and the far wall, were their material even."""
    inner: np.ndarray
    outer: np.ndarray
    attenuation: float
    """Straight through one wall."""


def attenuation(random: Generator, limb: Limb, kind: Kind) -> np.ndarray:
    """The line integral of the attenuation coefficient at each pixel, through the near and the far wall."""
    form = _draw_form(random, limb)
    return _textured(random, limb, kind, form, _walls(random, limb, kind, form))


def _draw_form(random: Generator, limb: Limb) -> Form:
    outside, along, across, _ = cv2.split(limb.maps)
    px_per_mm, wobble = limb.px_per_mm, partial(_wobble, random, limb)
    if random.random() < 0.65:  # a stiff cast bridges hollows, and comes close to the bone where that stands out
        outside = blur(outside, random.uniform(3, 12) * px_per_mm)
    ends = edges.draw_ends(random, limb, along, across)
    roughness = random.uniform(0.15, 1.1)  # many casts are rubbed smooth, and are no thinner for it
    creases = roughness * textures.folds(random, along, across, px_per_mm)
    # Folds and ripples push the wall in and out, which shows where the ray grazes it.
    ripples = roughness * noise_at(random, along / log_uniform(random, 2.5, 9), across / 30) * ramp(wobble(40) - 0.3)
    dents = roughness * log_uniform(random, 0.2, 2) * ramp(wobble(60)) * wobble(random.uniform(7, 18))
    radius = RADIUS_MM + outside - random.normal(0, 0.9) * creases - log_uniform(random, 0.03, 0.6) * ripples - dents
    radius = np.maximum(radius + random.uniform(0, 0.15) * wobble(1), 0)
    for end in ends:
        radius = end.narrowed(radius)
    return Form(radius, ends, roughness, creases, ripples)


def _walls(random: Generator, limb: Limb, kind: Kind, form: Form) -> Walls:
    side, radius, wobble = limb.maps[..., 3].copy(), form.radius, partial(_wobble, random, limb)
    faces = np.zeros((2, *radius.shape), np.float32)
    inner = RADIUS_MM - 2.5 + np.abs(random.uniform(0.3, 3) * wobble(80) + random.normal(0, 1.5) * side)
    if random.random() < (0.35 if kind == "splint" else 0.1):  # seen at a slant, a wall lies over the limb
        inner -= random.uniform(3, 16) * ramp(0.6 * wobble(80) + 0.3 + random.normal(0, 0.6) * side)
    elif random.random() < 0.25:  # loose on one side
        inner += random.uniform(3, 16) * ramp(0.7 * wobble(70) + 0.4) * ramp(2 * side * float(random.choice([-1, 1])))
    padded, lumpiness = inner, log_uniform(random, 0.03, 0.35)
    # A limb is no cylinder. Where its side is flat, a ray runs within the wall, which shows as a band with two edges.
    flat_mm = random.choice([0, random.uniform(3, 20)]).item() * ramp(0.5 * wobble(60) + random.normal(0.3, 1) * side)
    edge_mm = log_uniform(random, 0.3, 1.6)
    shells = draw_shells(random, kind)
    per_wall = sum(shell.thickness_mm * shell.attenuation_per_mm for shell in shells)
    thinning = min(1, log_uniform(random, *MOST_PER_WALL) / per_wall)
    for index, shell in enumerate(shells):
        inner = inner + shell.gap_mm * np.maximum(1 + 0.45 * wobble(45) + random.normal(0, 0.5) * side, 0)
        padded = inner if index == 0 else padded
        thickness = shell.thickness_mm * np.maximum(1 + 0.17 * wobble(40) + random.normal(0, 0.25) * side, 0.2)
        thickness = thickness * np.maximum(1 + lumpiness * form.ripples, 0.3)
        outer = inner + thickness
        band = ramp((np.minimum(radius - inner, outer - radius)) / edge_mm)
        path_mm = _half_chord(outer, radius) - _half_chord(inner, radius) + flat_mm * band
        path = thinning * shell.attenuation_per_mm * path_mm
        cover = _arc_cover(random, shell.arc, side * radius / outer + 0.05 * wobble(20)) if shell.arc else 1
        faces += path * cover
        inner = inner + thickness * (ramp(2 * side * float(np.cos(shell.arc[0])) + 0.5) if shell.arc else 1)

    if random.random() < 0.6:  # a wall is seldom quite parallel to the ray
        faces = np.stack([blur(face, log_uniform(random, 0.3, 1.4) * limb.px_per_mm) for face in faces])
    return Walls(faces, padded, inner, thinning * per_wall)


def _textured(random: Generator, limb: Limb, kind: Kind, form: Form, walls: Walls) -> np.ndarray:
    _, along, across, side = cv2.split(limb.maps)
    px_per_mm, radius, roughness, faces = limb.px_per_mm, form.radius, form.roughness, walls.faces
    # Distance over the surface, which crowds the texture together towards the walls.
    sine = (radius / walls.outer).clip(0, 1)
    around = across + side * RADIUS_MM * 0.4 * sine**4
    faces[random.integers(2)] *= np.maximum(1 + random.uniform(0.3, 1.3) * form.creases * (1.2 - sine**4), 0.2)
    for face in faces:
        face *= 1 + roughness * textures.laps(random, along, around, px_per_mm)
        face *= np.exp(random.uniform(0.03, 0.2) * _wobble(random, limb, random.uniform(15, 50)))
        if random.random() < 0.35:
            face *= 1 + roughness * textures.patches(random, along, around, px_per_mm)
        if random.random() < (0.9 if kind == "fibreglass" else 0.4):
            face *= np.maximum(1 + 1.6 * textures.weave(random, along, around, px_per_mm, kind == "fibreglass"), 0)
    if random.random() < 0.4:  # the layers of a wall, seen edge on
        layers = noise_at(random, radius / log_uniform(random, 0.8, 3.5), along / log_uniform(random, 12, 60))
        faces *= np.maximum(1 + random.uniform(0.05, 0.35) * layers * sine ** random.uniform(2, 6), 0)
    for _ in range(random.poisson(0.8)):
        faces[0] += walls.attenuation * edges.flap(random, limb, along, across) * ramp((walls.outer - radius) / 3 - 1)
    padding_mm = _half_chord(walls.inner, radius) - _half_chord(RADIUS_MM - 3, radius)
    faces += PADDING_PER_MM * random.uniform(0, 2) * padding_mm
    for end in form.ends:
        faces *= edges.openings(random, limb, end, across, np.sqrt(1 - sine * sine))
    total = faces.sum(axis=0)
    # Grains average out along a long path, so the walls are smoother than their thickness suggests.
    grain = textures.mottle(random, along, around, px_per_mm) * total / (1 + 2 * total)
    return np.maximum(total + (0.9 + 0.5 * roughness) * grain, 0)


def _wobble(random: Generator, limb: Limb, grain_mm: float) -> np.ndarray:
    return noise(random, limb.maps.shape[:2], grain_mm * limb.px_per_mm)


def _half_chord(circle: np.ndarray | float, radius: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(circle * circle - radius * radius, 0))


def _arc_cover(random: Generator, arc: tuple[float, float], position: np.ndarray) -> np.ndarray:
    """Whether a slab covers the near and the far wall, at `position` from -1 to 1 across the shell."""
    position = position.clip(-1, 1)
    height = np.sqrt(1 - position * position)
    facing = position * float(np.cos(arc[0])) + np.stack([height, -height]) * float(np.sin(arc[0]))
    inside = np.arccos(facing.clip(-1, 1)) - float(arc[1])
    return ramp(-inside / log_uniform(random, 0.02, 0.4))
