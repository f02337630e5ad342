"""The flags of commands that read data and settings."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, make_dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

from pydantic import create_model
from tyro.conf import OmitArgPrefixes, Suppress, arg

from castgan.cli.commands import COMMANDS
from castgan.cli.parsing import parse, peek, print_json, print_mapping, refuse_idle
from castgan.errors import UsageError
from castgan.manifests.sources import Sources
from castgan.settings import PRESETS, SIMULATION, Settings, own_tables
from castgan.simulation.settings import Simulates

RECIPE_TABLES = (
    *(name.split()[1] for name in COMMANDS if name.startswith(("train ", "study "))),
    "yolo_classifier",
    "timm",
    SIMULATION,
)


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
    """ImageNet weights as a local file, in place of a download: those of the one network that is needed."""
    device: str = "auto"
    """cpu or cuda. By default, a GPU if there is one."""
    workers: int | None = None
    """Processes that load images. By default up to 16 for each GPU, and none on a CPU."""
    dry_run: bool = False
    """Print the resolved settings and parameter counts, and stop."""
    json: bool = False
    """Print the result as JSON."""

    def folder(self, parent: str, name: str) -> Path:
        variant = self.recipe.stem if self.recipe else self.preset
        return self.out or Path(parent, f"{name}-{variant}" if variant else name)


def recipe_in(arguments: list[str]) -> Path | None:
    preset, recipe = peek(arguments, "--preset"), peek(arguments, "--recipe")
    if preset and (recipe or preset not in PRESETS):
        raise UsageError(f"give either --recipe, or one of the presets {', '.join(PRESETS)}")
    if not recipe:
        return PRESETS[preset] if preset else None
    tables = own_tables(Path(recipe))[1]
    if SIMULATION in tables:
        Simulates.from_recipe(Path(recipe), SIMULATION)  # its mistakes should not wait for the command that reads it
    for name in tables.keys() - RECIPE_TABLES:
        choices = get_close_matches(name, RECIPE_TABLES, n=1) or RECIPE_TABLES
        raise UsageError(f"{recipe}: no command reads a table [{name}]. Did you mean [{'] or ['.join(choices)}]?")
    return Path(recipe)


def parse_with_settings(
    command: str,
    flags: type,
    kind: type[Settings],
    tables: tuple[str, ...],
    arguments: list[str],
    shape: Callable[[Any], Any] = lambda settings: settings,
    preset: str | None = None,
) -> tuple[Any, Any]:
    """Flags overrule `shape`, which overrules the recipe's `tables`. `preset` serves if no recipe is given."""
    recipe = recipe_in(arguments)
    from_recipe = kind.from_recipe(recipe or PRESETS.get(preset or ""), *tables)
    defaults = shape(from_recipe)
    overruled = {name: f"--init has {value}" for name, value in defaults if value != getattr(from_recipe, name)}
    if peek(arguments, "--epochs") and hasattr(defaults, "steps"):
        defaults = defaults.replace(steps=None)  # or a preset's steps would overrule the flag
    shown = _without_simulation_flags(kind)
    settings_field = "settings", Annotated[shown, arg(name="")], field(default=shown(**dict(defaults)))
    parsed: Any = parse(
        command, make_dataclass("Command", [("run", Annotated[flags, OmitArgPrefixes]), settings_field]), arguments
    )
    settings = kind(**dict(parsed.settings))
    idle = settings.without_effect()
    refuse_idle(idle | ({"phantoms": "--data is given"} if parsed.run.data else {}), arguments)
    if recipe and not parsed.run.preset:
        idle |= overruled
        for name in idle.keys() & _dotted(own_tables(recipe)[1].get(tables[-1], {})):
            raise UsageError(f"{recipe}: {name} would have no effect: {idle[name]}")
    return parsed.run, settings


def print_dry_run(settings: Settings, more: dict[str, Any], as_json: bool) -> int:
    values = settings.model_dump(mode="json")
    nested = {name: part for name, part in values.items() if isinstance(part, dict)}
    tables = {"settings": {name: values[name] for name in values if name not in nested}} | nested | more
    if as_json:
        print_json(tables)
    else:
        print_mapping({name: table for name, table in tables.items() if name != SIMULATION}, as_json=False)
    return 0


def _without_simulation_flags(kind: type[Settings]) -> type[Settings]:
    if not (declared := kind.model_fields.get(SIMULATION)):
        return kind
    hidden = Annotated[declared.annotation, Suppress]  # type: ignore[name-defined]
    return create_model(kind.__name__, __base__=kind, simulation=(hidden, declared.default))


def _dotted(table: dict[str, Any]) -> Iterator[str]:
    for name, value in table.items():
        yield from (f"{name}.{inner}" for inner in _dotted(value)) if isinstance(value, dict) else [name]
