"""The simulator as an augmentation, for other people's training. It moves nothing, so boxes and masks still fit."""

from typing import Any

import numpy as np

from castgan.errors import ImageError
from castgan.imaging import arrays
from castgan.imaging.radiograph import Radiograph
from castgan.imaging.view import standard_view
from castgan.simulation import casts
from castgan.simulation.limb import limb_in


def add_cast(image: Any, seed: int | np.random.Generator | None = None) -> Any:
    """The image, or each one of a batch, in a simulated cast. Bones must be bright. One with no limb stays as it is."""
    if not arrays.is_array(image):
        raise ImageError(f"expected a NumPy array, a torch tensor or a Pillow image, not {type(image).__name__}")
    random = np.random.default_rng(seed)
    return arrays.changed(image, lambda images: [_in_cast(each, random) for each in images])


def _in_cast(image: Radiograph, random: np.random.Generator) -> Radiograph:
    """In the standard view, so that a border, a pipeline's padding or a dim export does not mislead the simulator."""
    view = standard_view(image.grey())
    limb = limb_in(view.grey)
    if not limb:
        return image
    return image.changed_by(view.change_for(casts.add_cast(view.grey, random, limb.resized(view.grey.shape))))
