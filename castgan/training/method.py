"""What the loop needs from a method."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd
from torch import Tensor, nn

from castgan.networks.architecture import Architecture
from castgan.networks.generators.base import Generator
from castgan.training.examples.base import Example, Examples
from castgan.training.settings import TrainingSettings


class Method(nn.Module, ABC):
    """Networks, and the losses of one batch.

    The loop adds the losses up and takes one optimiser step on all networks, so each loss must reach only the network
    that it trains. Buffers may differ between processes, so checkpoints keep every process's.
    """

    name: ClassVar[str]
    paired: ClassVar[bool]
    needs: ClassVar[str]
    """What the data must hold, for the message when it does not."""
    replayable: ClassVar[bool] = False
    """Whether `forward` never waits for a GPU or copies to it, so that its work can be recorded and replayed."""
    settings: TrainingSettings
    networks: nn.ModuleDict
    """What the weights file keeps, by role."""
    seen_by_teachers: frozenset[int] = frozenset()
    """Fingerprints of the images behind any other weights that help to make the examples."""

    @property
    def architecture(self) -> Architecture:
        return self.settings.architecture  # type: ignore[attr-defined]

    @property
    def details(self) -> dict[str, Any]:
        """What a user of the weights must know besides their size."""
        return {}

    @property
    def validation_batch(self) -> int:
        return 1

    @property
    def echoes(self) -> int:
        return getattr(self.settings, "echoes", 1)

    def rate_shares(self) -> dict[float, list[nn.Parameter]]:
        """The weights that learn at only a share of the learning rate."""
        return {}

    def load_backbones(self, file: Path | None) -> None:
        """Fetch pretrained networks. A dry run never calls this."""

    def pretrain(self, file: Path | None) -> None:
        """Give the networks ImageNet's weights, where no others are given to start from."""

    def begin(self) -> None:
        """Called once the networks hold their first weights, also when a run resumes."""

    def compile_networks(self) -> None:
        """Hand what pays to torch.compile. Called once the running average has its own copy."""

    def usable(self, table: pd.DataFrame) -> pd.DataFrame:
        """The rows that this method reads."""
        return table[table["cast"] != ""]

    @abstractmethod
    def examples(self, table: pd.DataFrame, training: bool) -> Examples | None:
        """The examples that `table` yields, or None if it lacks the rows for any."""

    @abstractmethod
    def forward(self, batch: Example) -> dict[str, Tensor]:
        """Named, weighted losses."""

    @abstractmethod
    def measure(self, networks: nn.ModuleDict, batch: Example) -> tuple[dict[str, Tensor], list[Tensor]]:
        """Measurements with a row for each image, and the pictures for the sample sheet."""

    @abstractmethod
    def summarise(self, measurements: dict[str, Tensor]) -> dict[str, float]:
        """Validation figures. The weights with the lowest `error` are the best."""


def translator_in(networks: nn.ModuleDict, role: str) -> Callable[[Tensor], Tensor]:
    """Validation measures what users would get, which need not be all that `forward` gives."""
    generator = networks[role]
    assert isinstance(generator, Generator)
    return generator.translate
