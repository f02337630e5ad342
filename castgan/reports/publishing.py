"""Write a report: one HTML file with its pictures inside, and its tables, figures and methods as files for a paper."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from castgan.reports.exports import as_csv, as_latex
from castgan.reports.page import Drawing, Report, Section, render
from castgan.reports.tables import Estimate
from castgan.runs import read_json, write_bytes, write_json

PAGE, METHODS, CONTENTS = "report.html", "methods.txt", ".castgan-report.json"


def publish(out: Path, report: Report) -> None:
    files = {name: content for section, stem in _named(report.sections) for name, content in _files(section, stem)}
    files[METHODS] = "\n\n".join([*report.methods, "\n".join(report.references) + "\n"]).encode(errors="replace")
    earlier = read_json(out / CONTENTS)["files"] if (out / CONTENTS).exists() else []
    for name in set(earlier) - files.keys():
        (out / name).unlink(missing_ok=True)  # or an earlier run's table would pass for this one's
    sections = [_stored(section) for section in report.sections]
    write_json(out / CONTENTS, vars(report) | {"sections": sections, "files": list(files)})
    for name, content in files.items():
        write_bytes(out / name, content)
    write_bytes(out / PAGE, render("reports/page.html", report=report, sections=_named(report.sections)))


def read_report(folder: Path) -> Report:
    """What `publish` wrote there."""
    stored, sections = read_json(folder / CONTENTS), []
    stems = _stems([each["title"] for each in stored["sections"]])
    for each, stem in zip(stored["sections"], stems, strict=True):
        table = [[cell if isinstance(cell, str) else Estimate.of(*cell) for cell in row] for row in each["table"]]
        files = (folder / "figures" / f"{stem}.{kind}" for kind in Drawing._fields)
        figure = Drawing(*(file.read_bytes() for file in files)) if each["figure"] else None
        sections.append(Section(**each | {"table": table, "figure": figure}))
    return Report(stored["title"], stored["answer"], stored["basis"], sections, stored["methods"], stored["references"])


def _named(sections: list[Section]) -> list[tuple[Section, str]]:
    return list(zip(sections, _stems([section.title for section in sections]), strict=True))


def _stems(titles: list[str]) -> list[str]:
    words = (re.findall("[a-z0-9]+", title.lower()) for title in titles)
    return ["-".join([f"{number:02d}", *each])[:60] for number, each in enumerate(words, start=1)]


def _files(section: Section, stem: str) -> Iterator[tuple[str, bytes]]:
    if section.table:
        yield f"tables/{stem}.csv", as_csv(section.table)
        yield f"tables/{stem}.tex", as_latex(section.table, f"{section.title}. {section.text}".strip())
    if section.figure:
        yield f"figures/{stem}.pdf", section.figure.pdf
        yield f"figures/{stem}.png", section.figure.png


def _stored(section: Section) -> dict[str, Any]:
    table = [[[cell, *cell.numbers] if isinstance(cell, Estimate) else cell for cell in row] for row in section.table]
    kept = {name: getattr(section, name) for name in ("title", "text", "counterpart")}
    return kept | {"table": table, "figure": bool(section.figure)}
