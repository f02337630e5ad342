"""From an architecture to its network."""

from torch import nn

from castgan.networks.architecture import Architecture, Network
from castgan.networks.gates import MappingGate, SmallGate
from castgan.networks.generators import GENERATORS

FAMILIES: dict[str, type[Network]] = {**GENERATORS, "gate": SmallGate, "mapping gate": MappingGate}


def build(architecture: Architecture, dropout: float = 0) -> nn.Module:
    if architecture.family == "timm":
        from castgan.networks.classifier import Classifier  # timm would slow every start

        return Classifier(architecture, dropout)
    network = FAMILIES[architecture.family](architecture)
    for layer in network.modules():
        if isinstance(layer, nn.Dropout):
            layer.p = dropout
    return network
