"""In the child process: ultralytics' weights files, and what castgan keeps in them."""

import os
import shutil
from pathlib import Path
from typing import Any

from ultralytics import YOLO

from castgan.detection.process import JOB
from castgan.errors import UsageError
from castgan.runs import require_known_format

FORMAT_VERSION = 1


def read_record(checkpoint: dict[str, Any] | None, path: str) -> dict[str, Any]:
    """What castgan wrote beside a network, which is nothing for another's."""
    record = (checkpoint or {}).get("castgan", {"format_version": FORMAT_VERSION, "seen": []})
    require_known_format(Path(path), record["format_version"], FORMAT_VERSION)
    return record


def plainly_named(path: str) -> str:
    """ultralytics drops apostrophes from a path, and then looks for the file on GitHub."""
    if not Path(path).is_file():
        raise UsageError(f"there are no weights at {path}")
    return str(shutil.copyfile(path, Path(os.environ[JOB]).with_name("weights.pt")))


def load(path: str, task: str) -> YOLO:
    try:
        model = YOLO(plainly_named(path))
    except TypeError:
        raise UsageError(f"{path} is damaged, or does not hold only an ultralytics network") from None
    read_record(model.ckpt, path)
    if model.task != task or (task == "classify" and "cast" not in model.names.values()):
        raise UsageError(f"{path} is not a {'detector' if task == 'detect' else 'classifier with a class named cast'}")
    return model
