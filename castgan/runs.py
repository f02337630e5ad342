"""A run folder: its lock, resolved settings, library versions and atomic writes."""

import json
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from castgan import __version__
from castgan.errors import UsageError
from castgan.keys import bytes_digest
from castgan.progress import console

FORMAT_VERSION = 1
FINISHED = "finished.json"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a path to write to. It replaces `path` only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # A fixed name, so the next attempt reuses what a killed one left behind, and a short one, so that it fits.
    partial = path.with_name(f".{bytes_digest(os.fsencode(path.name))}.partial")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise type(error)(error.errno, error.strerror, str(path)) from None  # a full disk names no file by itself
    finally:
        partial.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with atomic(path) as partial:
        partial.write_bytes(content)


def write_json(path: Path, content: dict[str, Any]) -> None:
    write_bytes(path, json.dumps({"format_version": FORMAT_VERSION} | content, indent=2, allow_nan=False).encode())


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
        require_known_format(path, content.pop("format_version"), FORMAT_VERSION)
    except (ValueError, KeyError):
        raise UsageError(f"{path} is damaged, or was not written by castgan") from None
    return content


def require_known_format(path: Path, found: int, newest: int) -> None:
    if found > newest:
        raise UsageError(f"{path} has format version {found}, and this castgan reads up to {newest}: upgrade castgan")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep a second castgan out of `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / ".castgan.lock").acquire(blocking=False)
    except Timeout:
        raise UsageError(f"another castgan is writing to {folder}") from None
    with held:
        yield


def claim(folder: Path, settings: dict[str, Any], code: str, has_progress: bool) -> None:
    """Record what the run in `folder` is, and refuse to continue a different one. `code` is the key of its code."""
    record = folder / "run.json"
    if not (record.exists() and has_progress):
        write_json(record, {"settings": settings, "code": code, "versions": versions()})
        return
    earlier = read_json(record)
    if changes := _changes(earlier["settings"], settings):
        raise UsageError(f"{folder} holds a different run ({', '.join(changes)}): choose another --out")
    if earlier.get("code") != code:  # refusing would throw days of training away at every upgrade
        console.print(
            f"{folder} was begun by other code than this castgan's. For a run of one code, choose a new --out."
        )


def _changes(earlier: dict[str, Any], now: dict[str, Any]) -> list[str]:
    changes = []
    for name in (name for name in now if name in earlier):
        if isinstance(now[name], dict):
            changes += [f"{name}.{change}" for change in _changes(earlier[name], now[name])]
        elif earlier[name] != now[name]:
            changes.append(f"{name} was {earlier[name]}")
    return changes


def finish(folder: Path) -> None:
    write_json(folder / FINISHED, {})


def is_finished(folder: Path) -> bool:
    return (folder / FINISHED).exists()


def results_of(study: str, settings: dict[str, Any]) -> dict[str, Any]:
    """How every `results.json` begins."""
    return {"study": study, "settings": settings, "versions": versions()}


def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("torch", "accelerate", "numpy", "scikit-image")}
    return {"castgan": __version__, "python": platform.python_version()} | libraries
