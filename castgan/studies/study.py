"""The shape of every study. Its package holds `settings`, `run` and `report`, and names them in a `STUDY`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import NonNegativeInt

from castgan.detection.yolo import Hardware
from castgan.manifests.phantoms import write_phantoms
from castgan.manifests.sources import Sources
from castgan.reports.page import Section
from castgan.settings import Settings

RESULTS = "results.json"


class StudySettings(Settings):
    seed: NonNegativeInt = 0
    """Decides every random choice."""
    phantoms: NonNegativeInt = 0
    """Without --data, use this many drawn wrists."""


@dataclass(frozen=True)
class NoPaths:
    pass


@dataclass(frozen=True)
class Setup:
    """The files and hardware of one run. None of this is recorded in the results."""

    sources: Sources
    out: Path
    hardware: Hardware
    models: dict[str, Path]
    """The weights that were given, by the name that they were given under."""
    paths: Any = NoPaths()


@dataclass(frozen=True)
class Results:
    numbers: dict[str, Any]
    """What `results.json` holds. By the time of the report, it also has `settings`, `versions` and `basis`."""
    figures: dict[str, Any] = field(default_factory=dict)
    """What only the report needs, such as curves and pictures."""


@dataclass(frozen=True)
class Study:
    title: str
    settings: type[Settings]
    run: Callable[[Any, Setup], Results | None]
    """Under torchrun, only the main process has results."""
    report: Callable[[Results], Iterable[Section]]
    answer: Callable[[Results], Iterable[str]] = lambda _: ()
    """The sentences that the report opens with."""
    basis: Callable[[Results], dict[str, str]] = lambda _: {}
    """The patients and the training that the answer rests on."""
    methods: Callable[[Results], Iterable[str]] = lambda _: ()
    """Paragraphs for a paper. Citations in the words of `reports.references` get their reference."""
    describe: Callable[[Any, Any], dict[str, Any]] = lambda _settings, _paths: {}
    """What a dry run shows besides the settings."""
    idle: Callable[[Any], dict[str, str]] = lambda _paths: {}
    """The settings that the paths leave nothing to do, each with its reason."""
    recipe_tables: tuple[str, ...] = ()
    """Read before the table of the study's own name."""
    preset: str | None = None
    """For when none is given."""
    paths: type = NoPaths
    """A dataclass of further flags that name files."""
    most_models: int | None = None
    write_phantoms: Callable[[Path, int], None] = write_phantoms
