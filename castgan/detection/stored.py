"""Where a YOLO network's weights lie. This needs none of the extras."""

from pathlib import Path

from castgan.errors import UsageError

BEST = "best.pt"


def is_yolo(model: Path) -> bool:
    return model.suffix == ".pt" or (model / BEST).exists()


def yolo_file(model: Path) -> Path:
    """A run folder stands for its best weights."""
    path = model / BEST if model.is_dir() else model
    if not path.is_file() or path.suffix != ".pt":
        raise UsageError(f"there are no ultralytics weights (a .pt file) at {path}")
    return path.resolve()
