"""Remove casts from wrist radiographs."""

import os
from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Otherwise albumentations contacts PyPI when it is imported.
os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"


def __getattr__(name: str) -> Any:
    # Lazy, so that `castgan --help` does not wait for torch.
    if name == "Suppressor":
        return import_module("castgan.inference.suppressor").Suppressor
    if name == "standard_view":
        return import_module("castgan.imaging.view").standard_view
    raise AttributeError(f"module 'castgan' has no attribute {name!r}")
