"""A study's report: one HTML file with its pictures inside."""

import base64
from dataclasses import dataclass, field
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from castgan.runs import write_bytes


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    table: list[list[str]] = field(default_factory=list)
    """The header, then the rows."""
    png: bytes = b""


def write_report(path: Path, title: str, sections: list[Section]) -> None:
    templates = Environment(loader=PackageLoader("castgan", "reports"), autoescape=True, undefined=StrictUndefined)
    templates.filters["base64"] = lambda content: base64.b64encode(content).decode()
    write_bytes(path, templates.get_template("page.html").render(title=title, sections=sections).encode())
