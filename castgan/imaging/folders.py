"""Find the images in a folder tree."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from castgan.errors import UsageError
from castgan.imaging.files import DICOM_SUFFIXES, dicom, is_dicom
from castgan.imaging.pictures import PICTURE_SUFFIXES


@dataclass
class Listing:
    images: list[Path] = field(default_factory=list)
    """Relative to the folder, in a fixed order."""
    other_files: int = 0


def has_image_suffix(path: Path) -> bool:
    return path.suffix.lower() in (*PICTURE_SUFFIXES, *DICOM_SUFFIXES)


def without_image_suffix(path: Path) -> Path:
    """A DICOM's name often has dots and no extension."""
    return path.with_suffix("") if has_image_suffix(path) else path


def is_image(path: Path) -> bool:
    """Pictures are known by name, and DICOM by content. A damaged image counts, so that it gets its row."""
    if path.name.startswith("._") or path.name.endswith(".partial"):
        return False
    if path.suffix.lower() in PICTURE_SUFFIXES:
        return True
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on a link loop)
        return has_image_suffix(path)
    try:
        with path.open("rb") as file:
            if is_dicom(file.peek()):
                return not dicom().is_other_object(dicom().read_header(file))
    except OSError:
        return True
    return has_image_suffix(path)


def real(path: Path | str) -> Path:
    """Like `resolve`, which raises on a link loop."""
    return Path(os.path.realpath(path))


def list_images(folder: Path, without: Path | None = None) -> Listing:
    """Walk `folder` through its links, leaving out hidden folders and the subfolder `without`."""
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder")
    listing = Listing()
    visited = {real(folder), real(without or folder)}
    for parent, subfolders, names in os.walk(folder, followlinks=True, onerror=_refuse):
        here = Path(parent)
        visited.add(real(here))
        subfolders[:] = sorted(
            name for name in subfolders if real(here / name) not in visited and not name.startswith(".")
        )
        images = [here.relative_to(folder) / name for name in sorted(names) if is_image(here / name)]
        listing.images += images
        listing.other_files += len(names) - len(images)
    return listing


def _refuse(error: OSError) -> None:
    # os.walk would pass over an unreadable folder in silence.
    raise UsageError(f"cannot read the folder {error.filename}: {error.strerror}")
