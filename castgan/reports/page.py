"""The parts of a report, and the filling of an HTML template."""

import base64
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Drawing(NamedTuple):
    png: bytes
    pdf: bytes


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    """How to read its table and figure."""
    table: list[list[str]] = field(default_factory=list)
    """The header, then the rows."""
    figure: Drawing | None = None
    in_terminal: bool = True
    """Whether its table is also printed."""
    counterpart: str = ""
    """The table or figure of Norris et al. that it answers to, such as "Table 2"."""


@dataclass(frozen=True)
class Report:
    title: str
    answer: list[str]
    basis: dict[str, str]
    """What the answer rests on: the data, patients, preset and training."""
    sections: list[Section]
    methods: list[str]
    """Paragraphs."""
    references: list[str]


def render(template: str, **values: Any) -> bytes:
    from jinja2 import Environment, PackageLoader, StrictUndefined  # most runs write no page

    templates = Environment(loader=PackageLoader("castgan", ""), autoescape=True, undefined=StrictUndefined)
    templates.filters["base64"] = lambda content: base64.b64encode(content).decode()
    return templates.get_template(template).render(**values).encode(errors="backslashreplace")
