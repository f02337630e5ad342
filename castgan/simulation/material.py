"""Even walls given their texture, flaps, padding and openings."""

from dataclasses import replace

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from castgan.simulation.edges import Flap, Openings
from castgan.simulation.fields import noise_at, ramp
from castgan.simulation.limb import RADIUS_MM
from castgan.simulation.ranges import Chance, LogUniform, Ranges, Uniform, happens
from castgan.simulation.shells import Kind
from castgan.simulation.surface import Surface
from castgan.simulation.textures import Laps, Mottle, Patches, Weave
from castgan.simulation.walls import Paths, Shape, half_chord


class Material(Ranges):
    crowding: NonNegativeFloat = 0.4
    """How much texture crowds together towards the walls, as the surface curves away."""
    creasing: Uniform = Uniform(0.3, 1.3)
    crease_on_face: NonNegativeFloat = 1.2
    """It is 1 less at the wall."""
    thinnest_crease: NonNegativeFloat = 0.2
    unevenness: Uniform = Uniform(0.03, 0.2)
    unevenness_grain_mm: Uniform = Uniform(15, 50)
    patches_chance: Chance = 0.35
    weave_chance: Chance = 0.4
    fibreglass_weave_chance: Chance = 0.9
    weave_contrast: NonNegativeFloat = 1.6
    layers_chance: Chance = 0.4
    """The layers of a wall, seen edge on."""
    layer_mm: LogUniform = LogUniform(0.8, 3.5)
    layer_length_mm: LogUniform = LogUniform(12, 60)
    layer_contrast: Uniform = Uniform(0.05, 0.35)
    layer_narrowness: Uniform = Uniform(2, 6)
    flap_fade_mm: PositiveFloat = 3
    padding_per_mm: NonNegativeFloat = 0.0015
    padding_density: Uniform = Uniform(0, 2)
    padding_pressed_in_mm: NonNegativeFloat = 3
    grain_averaging: NonNegativeFloat = 2
    """Grains average out along a long path, so the walls are smoother than their thickness suggests."""
    smooth_grain: NonNegativeFloat = 0.9
    rough_grain: NonNegativeFloat = 0.5
    mottle: Mottle = Mottle()
    weave: Weave = Weave()
    laps: Laps = Laps()
    patches: Patches = Patches()
    flap: Flap = Flap()
    openings: Openings = Openings()

    def draw(self, surface: Surface, kind: Kind, shape: Shape, paths: Paths) -> np.ndarray:
        """The attenuation of both walls together."""
        random, radius, faces = surface.random, shape.radius, paths.faces
        sine = (radius / paths.outer).clip(0, 1)  # 0 over the limb's axis, and 1 at the wall
        unrolled = replace(surface, across=surface.across + surface.side * RADIUS_MM * self.crowding * sine**4)
        creased = faces[random.integers(2)]
        creases = self.creasing.draw(random) * shape.creases * (self.crease_on_face - sine**4)
        creased *= np.maximum(1 + creases, self.thinnest_crease)
        for face in faces:
            self._texture(face, unrolled, kind, shape.roughness)
        if happens(random, self.layers_chance):
            faces *= self._layers(surface, radius, sine)
        for _ in range(random.poisson(self.flap.mean_count)):
            within_wall = ramp((paths.outer - radius) / self.flap_fade_mm - 1)
            faces[0] += paths.attenuation * self.flap.draw(surface) * within_wall
        padding_mm = half_chord(paths.inner, radius) - half_chord(RADIUS_MM - self.padding_pressed_in_mm, radius)
        faces += self.padding_per_mm * self.padding_density.draw(random) * padding_mm
        for end in shape.ends:
            faces *= self.openings.draw(surface, end, height=np.sqrt(1 - sine * sine))
        total = faces.sum(axis=0)
        grain = self.mottle.draw(unrolled) * total / (1 + self.grain_averaging * total)
        return np.maximum(total + (self.smooth_grain + self.rough_grain * shape.roughness) * grain, 0)

    def _texture(self, face: np.ndarray, surface: Surface, kind: Kind, roughness: float) -> None:
        random, is_knitted = surface.random, kind == "fibreglass"
        face *= 1 + roughness * self.laps.draw(surface)
        face *= np.exp(self.unevenness.draw(random) * surface.wobble(self.unevenness_grain_mm.draw(random)))
        if happens(random, self.patches_chance):
            face *= 1 + roughness * self.patches.draw(surface)
        if happens(random, self.fibreglass_weave_chance if is_knitted else self.weave_chance):
            face *= np.maximum(1 + self.weave_contrast * self.weave.draw(surface, is_knitted), 0)

    def _layers(self, surface: Surface, radius: np.ndarray, sine: np.ndarray) -> np.ndarray:
        random = surface.random
        thickness_mm, length_mm = self.layer_mm.draw(random), self.layer_length_mm.draw(random)
        layers = noise_at(random, radius / thickness_mm, surface.along / length_mm)
        return np.maximum(1 + self.layer_contrast.draw(random) * layers * sine ** self.layer_narrowness.draw(random), 0)
