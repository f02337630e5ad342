"""Networks that turn one image into another. Each has a file, and a line in this table."""

from castgan.networks.generators import guarded, layer, resnet, unet
from castgan.networks.generators.base import Generator

GENERATORS: dict[str, type[Generator]] = {
    "unet": unet.UNet,
    "resnet": resnet.ResNet,
    "layer": layer.LayerNet,
    "guarded": guarded.GuardedNet,
}
FAMILY_OF = {name: family for family, generator in GENERATORS.items() for name in generator.depths}
"""For each name that `--generator` takes."""
