"""Is a stored result current? It is if it is filed under the key that its inputs and the code give today."""

import hashlib
import json
import os
from collections.abc import Iterable
from dataclasses import asdict, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parent
DIGITS = 16


def key(*inputs: Any, code: Iterable[str] = ()) -> str:
    """A path counts by its file's content, and `code` names the packages whose source makes the result."""
    text = json.dumps([inputs, [_source_digest(package) for package in code]], sort_keys=True, default=_content)
    return bytes_digest(text.encode())


def backbone_key(file: Path | None) -> str:
    """Without a file, a backbone is the published weights of its name."""
    return file_digest(file) if file else "published"


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:DIGITS]


def bytes_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:DIGITS]


def _content(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return file_digest(Path(value))
    if isinstance(value, bytes):
        return bytes_digest(value)
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value)
    raise TypeError(f"{type(value).__name__} has no content to key a result by")


@cache
def _source_digest(package: str) -> str:
    files = [path for path in sorted((PACKAGE / package).rglob("*")) if path.suffix in (".py", ".yaml")]
    if not files:
        raise ValueError(f"castgan has no package {package}")
    return bytes_digest(b"".join(path.read_bytes() for path in files))
