"""Tables as people save them: CSV or text in Unicode or a Windows code page, and Excel workbooks."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from castgan.errors import UsageError
from castgan.progress import console
from castgan.runs import write_bytes

# One code page for each script. A few accents cannot tell two Latin ones apart: the ñ of one is the ņ of another.
ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "cp949", "gb18030", "big5"),
)
ACCENTED_WORD = re.compile(r"\w{0,20}[^\x00-\x7f]\w{0,20}")
HEADER_WITHIN_ROWS = 30
FORMULA_START = re.compile(r"^(?=\s*[=+\-@]|[\t\r])")


def read_rows(path: Path, required: Sequence[str]) -> tuple[list[str], dict[int, list[str]]]:
    """The header in lower case, and the rows that are not empty, by the number that a spreadsheet shows."""
    try:
        rows = (_sheet if path.suffix.lower() in (".xlsx", ".xlsm") else _text_rows)(path, required)
    except (OSError, ValueError, LookupError, SyntaxError, zipfile.BadZipFile) as error:
        raise UsageError(f"cannot read {path}: {error}") from None
    number = -_best_header(rows, required)[2]
    header = [_name(cell) for cell in rows[number - 1]] if rows else []
    if missing := [name for name in required if name not in header]:
        raise UsageError(f"{path}: row {number} has no {missing[0]!r} column; it has {', '.join(header)[:200]}")
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise UsageError(f"{path}: row {number} has the column {twice[0]!r} twice")
    body = {}
    for index, row in enumerate(rows[number:], start=number + 1):
        cells = [cell.strip() for cell in row]
        if any(cells[len(header) :]):
            raise UsageError(f"{path}, row {index}: it has {len(cells)} cells, and the header has {len(header)}")
        if any(cells):
            body[index] = (cells + [""] * len(header))[: len(header)]
    return header, body


def write_for_people(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """A CSV in which no text can run as a formula, whichever separator a spreadsheet expects."""
    writer = csv.writer(text := io.StringIO(), lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    csv.writer(text, lineterminator="\n").writerow(FORMULA_START.sub("'", name) for name in header)
    writer.writerows([FORMULA_START.sub("'", cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    write_bytes(path, text.getvalue().encode(errors="backslashreplace"))


def _name(cell: str) -> str:
    return "_".join(cell.lower().split())


def _best_header(rows: Iterable[list[str]], required: Sequence[str]) -> tuple[int, int, int]:
    """A title can stand above the header. Rows rank by their wanted names, their cells and minus their number."""
    tops = enumerate(islice(rows, HEADER_WITHIN_ROWS), start=1)
    return max(((len({*required} & {*map(_name, row)}), len(row), -number) for number, row in tops), default=(0, 0, -1))


def _text_rows(path: Path, required: Sequence[str]) -> list[list[str]]:
    import chardet

    content = path.read_bytes()
    encoding = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=ENCODINGS)["encoding"] or "utf-8"
    text = content.decode(encoding).lstrip("\ufeff")
    if not encoding.lower().startswith("utf") and (word := ACCENTED_WORD.search(text)):
        console.print(
            f"{path} is not Unicode. Read as {encoding}, it has {word[0]!r}. If that is wrong, save as CSV UTF-8."
        )

    def reader(lines: str, separator: str, strict: bool) -> Iterator[list[str]]:
        return csv.reader(io.StringIO(lines, newline=""), delimiter=separator, skipinitialspace=True, strict=strict)

    separator = max(",;\t", key=lambda each: _best_header(reader(text[:20000], each, strict=False), required))
    rows: list[list[str]] = []
    try:
        rows.extend(reader(text, separator, strict=True))  # or one stray quote would swallow the rows after it
    except csv.Error as error:
        raise UsageError(f"{path}, row {len(rows) + 1}: its quotation marks do not pair up ({error})") from None
    return rows


def _sheet(path: Path, required: Sequence[str]) -> list[list[str]]:
    """The first visible sheet with the wanted columns."""
    import openpyxl

    sheets = []
    for sheet in openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True):
        sheet.reset_dimensions()  # some programs record them wrongly
        if sheet.sheet_state == "visible":
            sheets.append([[_text(cell) for cell in row] for row in sheet.iter_rows()])
    return max(sheets, key=lambda rows: _best_header(rows, required)[0])


def _text(cell: Any) -> str:
    """As Excel shows it, so that patient 7 in the format 000 is 007."""
    if type(cell.value) in (int, float) and float(cell.value).is_integer():
        return str(int(cell.value)).zfill(len(cell.number_format) if set(cell.number_format) == {"0"} else 1)
    return "" if cell.value is None else str(cell.value)
