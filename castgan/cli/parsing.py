"""Flags from typed settings, and results to stdout."""

import argparse
import json
from dataclasses import dataclass, field, make_dataclass
from pathlib import Path
from typing import Any, TypeVar

import tyro
from pydantic import ValidationError
from rich.console import Console
from rich.table import Table

from castgan.cli import COMMANDS
from castgan.data.sources import Sources
from castgan.errors import UsageError
from castgan.settings import PRESETS, Settings, explain

Flags = TypeVar("Flags")
Chosen = TypeVar("Chosen", bound=Settings)


@dataclass(frozen=True)
class RecipeFlags(Sources):
    """What every command that trains is told."""

    preset: str | None = None
    """paper, small or smoke. Flags override its settings."""
    recipe: Path | None = None
    """A TOML file of settings, in place of a preset."""
    out: Path | None = None
    """The run folder. The same command resumes the run in it."""
    backbone: Path | None = None
    """ImageNet weights as a local file, in place of a download: VGG16's, or for the safety study ResNet-50's."""
    device: str = "auto"
    """cpu or cuda."""
    workers: int | None = None
    """Processes that load images. By default up to 8 for each GPU, and none on a CPU."""
    dry_run: bool = False
    """Print the resolved settings and parameter counts, and stop."""
    json: bool = False
    """Print the result as JSON."""

    def folder(self, parent: str, name: str) -> Path:
        variant = self.recipe.stem if self.recipe else self.preset
        return self.out or Path(parent, f"{name}-{variant}" if variant else name)


def parse(command: str, flags: type[Flags], arguments: list[str]) -> Flags:
    try:
        return tyro.cli(
            flags,
            prog=f"castgan {command}",
            description=COMMANDS[command],
            args=arguments,
            config=(tyro.conf.OmitArgPrefixes, tyro.conf.DisallowNone),
        )
    except ValidationError as error:
        raise UsageError(explain(error)) from None


def peek(arguments: list[str], flag: str) -> str | None:
    """A flag that is needed before the others, because it supplies their defaults."""
    parser = argparse.ArgumentParser("castgan", add_help=False, allow_abbrev=False)
    parser.add_argument(flag, dest="value")
    return parser.parse_known_args(arguments)[0].value


def recipe_in(arguments: list[str]) -> Path | None:
    preset, recipe = peek(arguments, "--preset"), peek(arguments, "--recipe")
    if preset and (recipe or preset not in PRESETS):
        raise UsageError(f"give either --recipe, or one of the presets {', '.join(PRESETS)}")
    return PRESETS[preset] if preset else Path(recipe) if recipe else None


def parse_with_settings(
    command: str, flags: type[Flags], defaults: Chosen, arguments: list[str]
) -> tuple[Flags, Chosen]:
    if peek(arguments, "--epochs") and hasattr(defaults, "steps"):
        defaults = defaults.replace(steps=None)  # or a preset's steps would overrule the flag
    both: Any = make_dataclass("Command", [("run", flags), ("settings", type(defaults), field(default=defaults))])
    parsed = parse(command, both, arguments)
    return parsed.run, parsed.settings


def print_json(result: Any) -> None:
    print(json.dumps(result, indent=2))


def print_table(rows: list[list[str]]) -> None:
    table = Table(*rows[0], box=None, pad_edge=False)
    for row in rows[1:]:
        table.add_row(*row)
    Console(markup=False, emoji=False, highlight=False, width=240).print(table)


def print_mapping(result: dict[str, Any], as_json: bool) -> None:
    if as_json:
        return print_json(result)
    for title, entries in result.items():
        cells = [[key, _text(value)] for key, value in entries.items()]
        print_table([[title, ""], *cells])


def _text(value: Any) -> str:
    return format(value, {int: ",", float: ".4g"}.get(type(value), ""))
