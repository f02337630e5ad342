"""From a manifest's cells to files, even where another system wrote them."""

import os
import unicodedata
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from castgan.errors import UsageError


def locate(cells: Iterable[str], manifest: Path) -> dict[str, str]:
    """The absolute path of each cell. A path on a Windows drive is found by its longest ending beside `manifest`."""
    folder, cells = manifest.parent.resolve(), dict.fromkeys(filter(None, cells))
    endings = {cell: _endings(cell) for cell in cells if _is_on_another_system(cell)}
    owners: dict[PureWindowsPath, set[PureWindowsPath]] = {}
    for cell, own in endings.items():
        for ending in own:
            owners.setdefault(ending, set()).add(PureWindowsPath(cell))

    located = {"": ""}
    for cell in cells:
        path = os.path.normpath(os.path.join(folder, cell.replace("\\", "/")))  # noqa: PTH118 (several times faster)
        located[cell] = path if cell.isascii() else _as_stored(path) or path
        for ending in endings.get(cell, ()):
            if found := _as_stored(os.path.normpath(folder / ending.as_posix())):
                if others := owners[ending] - {PureWindowsPath(cell)}:
                    raise UsageError(
                        f"{manifest}: {found} could be {cell} or {min(others)}. Give paths relative to the manifest"
                    )
                located[cell] = found
                break
    return located


def _is_on_another_system(cell: str) -> bool:
    return os.name != "nt" and (cell[1:2] == ":" or cell.startswith("\\\\"))


def _endings(cell: str) -> list[PureWindowsPath]:
    parts = PureWindowsPath(cell).parts
    return [PureWindowsPath(*parts[start:]) for start in range(1, len(parts))]


def _as_stored(path: str) -> str | None:
    """macOS stores an accent apart from its letter, and other systems join them."""
    spellings = path, unicodedata.normalize("NFC", path), unicodedata.normalize("NFD", path)
    return next((spelling for spelling in spellings if Path(spelling).exists()), None)
