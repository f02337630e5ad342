"""A study's report: one HTML file with its pictures inside."""

import base64
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from castgan.runs import write_bytes, write_json


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    table: list[list[str]] = field(default_factory=list)
    """The header, then the rows."""
    png: bytes = b""
    in_terminal: bool = True
    """Whether its table is also printed."""


def publish(out: Path, results: dict[str, Any], title: str, sections: Iterable[Section]) -> None:
    write_json(out / "results.json", results)
    write_bytes(out / "report.html", render("reports/page.html", title=title, sections=sections))


def render(template: str, **values: Any) -> bytes:
    from jinja2 import Environment, PackageLoader, StrictUndefined  # most runs write no page

    templates = Environment(loader=PackageLoader("castgan", ""), autoescape=True, undefined=StrictUndefined)
    templates.filters["base64"] = lambda content: base64.b64encode(content).decode()
    return templates.get_template(template).render(**values).encode(errors="backslashreplace")
