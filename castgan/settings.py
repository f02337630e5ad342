"""Typed settings, and the presets and recipe files that fill them."""

import tomllib
from functools import reduce
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from castgan.errors import UsageError

PRESETS = {path.stem: path for path in sorted((Path(__file__).parent / "presets").glob("*.toml"))}
SIMULATION = "simulation"  # the one table that every command shares
Precision = Literal["auto", "float32", "bfloat16", "float16"]
Tables = dict[str, dict[str, Any]]


class Settings(BaseModel):
    """Each stage declares its settings once, as a subclass. They become its flags and its recipe keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True, defer_build=True)

    @classmethod
    def __pydantic_init_subclass__(cls, **_: Any) -> None:
        """A setting that only gets another default keeps its description."""
        for name, field in cls.model_fields.items():
            inherited = (getattr(base, "model_fields", {}).get(name) for base in cls.__bases__)
            field.description = field.description or next((each.description for each in inherited if each), None)

    @classmethod
    def from_recipe(cls, recipe: Path | None, *sections: str) -> Self:
        """Read the named tables of a recipe file, later ones over earlier ones, or give the defaults."""
        if recipe is None:
            return cls()
        tables = read_recipe(recipe)
        shared = {SIMULATION: tables[SIMULATION]} if SIMULATION in tables and SIMULATION in cls.model_fields else {}
        if not (shared or any(section in tables for section in sections)):
            raise UsageError(f"{recipe} has no [{sections[-1]}] table")
        own = [tables.get(section, {}) for section in sections if section != SIMULATION]
        try:
            return cls(**reduce(overlaid, own, shared))
        except ValidationError as error:
            raise UsageError(f"{recipe}: {explain(error)}") from None

    def replace(self, **changes: Any) -> Self:
        return self.model_validate(self.model_dump() | changes)

    def without_effect(self) -> dict[str, str]:
        """The settings that the others leave nothing to do, each with its reason. Asking for one is an error.

        `backbone` stands for that flag.
        """
        nested = {name: value for name, value in self if isinstance(value, Settings)}
        return {f"{name}.{key}": why for name, part in nested.items() for key, why in part.without_effect().items()}


def overlaid(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Steps overrule epochs, so asking for epochs must clear any steps underneath."""
    both = [key for key, value in changes.items() if isinstance(value, dict) and isinstance(base.get(key), dict)]
    nested = {key: overlaid(base[key], changes[key]) for key in both}
    return base | ({"steps": None} if "epochs" in changes and "steps" in base else {}) | changes | nested


def explain(error: ValidationError) -> str:
    return "; ".join(": ".join([*map(str, fault["loc"]), fault["msg"]]) for fault in error.errors())


def read_recipe(path: Path) -> Tables:
    """A recipe that opens with `preset = "NAME"` lists only what it changes."""
    preset, tables = own_tables(path)
    return tables if preset is None else overlaid(read_recipe(PRESETS[preset]), tables)


def own_tables(path: Path) -> tuple[str | None, Tables]:
    """The preset that a recipe starts from, and what it says itself."""
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot read the recipe {path}: {error}") from None
    preset = tables.pop("preset", None)
    if loose := [key for key, value in tables.items() if not isinstance(value, dict)]:
        raise UsageError(f"{path}: {loose[0]} belongs in a table, such as [pix2pix]")
    if preset not in (None, *PRESETS):
        raise UsageError(f"{path}: there is no preset {preset!r}; choose from {', '.join(PRESETS)}")
    return preset, tables
