"""Find the images in a folder tree."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from castgan.errors import UsageError
from castgan.imaging.files import SUFFIXES


@dataclass
class Listing:
    images: list[Path] = field(default_factory=list)
    """Relative to the folder, in a fixed order."""
    other_files: int = 0


def is_image(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.name.startswith("._")


def list_images(folder: Path, without: Path | None = None) -> Listing:
    """Walk `folder` through its links, leaving out the subfolder `without`."""
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder")
    listing = Listing()
    visited = {folder.resolve(), (without or folder).resolve()}
    for parent, subfolders, names in os.walk(folder, followlinks=True, onerror=_refuse):
        here = Path(parent)
        visited.add(here.resolve())
        subfolders[:] = sorted(name for name in subfolders if (here / name).resolve() not in visited)
        images = [path for name in sorted(names) if is_image(path := here.relative_to(folder) / name)]
        listing.images += images
        listing.other_files += len(names) - len(images)
    return listing


def _refuse(error: OSError) -> None:
    # os.walk would pass over an unreadable folder in silence.
    raise UsageError(f"cannot read the folder {error.filename}: {error.strerror}")
