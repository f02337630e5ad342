"""A table as CSV and as LaTeX. Whatever a user named stays text in both."""

import csv
import io
import re

from castgan.reports.tables import Estimate, Table

NUMBER = re.compile(r"[+-]?\d+(\.\d+)?(e[+-]?\d+)?")
STARTS_A_FORMULA = ("=", "+", "-", "@", "\t", "\r")
LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[*`"}  # these would join a line's end, or a ligature
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\n": " ", "\r": " "}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\texttt{\char34}"}
)


def as_csv(table: Table) -> bytes:
    """A column of estimates becomes three of numbers. The byte-order mark tells Excel that this is UTF-8."""
    columns: list[list[object]] = []
    for header, *cells in zip(*table, strict=True):
        estimates = [cell.numbers for cell in cells if isinstance(cell, Estimate)]
        if cells and len(estimates) == len(cells):
            for ending, numbers in zip(("", ", from", ", to"), zip(*estimates, strict=True), strict=True):
                columns.append([_inert(header + ending), *numbers])
        else:
            columns.append([_inert(cell) for cell in (header, *cells)])
    file = io.StringIO()
    csv.writer(file).writerows(zip(*columns, strict=True))
    return file.getvalue().encode("utf-8-sig", errors="backslashreplace")


def as_latex(table: Table, caption: str) -> bytes:
    """It needs no package."""
    header, *rows = (" & ".join(map(_escaped, row)) + r" \\" for row in table)
    body = [rf"\begin{{tabular}}{{{'l' * len(table[0])}}}", r"\hline", header, r"\hline", *rows, r"\hline"]
    lines = [r"\begin{table}", r"\centering", rf"\caption{{{_escaped(caption)}}}", *body, r"\end{tabular}"]
    return "\n".join([*lines, r"\end{table}", ""]).encode()


def _inert(cell: str) -> str:
    return f"'{cell}" if cell.lstrip(" ").startswith(STARTS_A_FORMULA) and not NUMBER.fullmatch(cell) else cell


def _escaped(text: str) -> str:
    readable = text.encode(errors="backslashreplace").decode()
    return re.sub("-(?=-)", "-{}", readable.translate(LATEX))
