"""Read PNG, TIFF, JPEG and DICOM files, and write the first three."""

from importlib import import_module
from pathlib import Path
from types import ModuleType

from castgan.errors import ImageError
from castgan.imaging.pictures import decode_picture, encode, require_picture
from castgan.imaging.radiograph import Radiograph
from castgan.runs import write_bytes

DICOM_SUFFIXES = (".dcm", ".dicom", ".ima")
HEADER_FIRST_BYTES = 2**25  # a larger file is read only if its header passes


def read_image(path: Path) -> Radiograph:
    try:
        return decode(read_content(path))
    except OSError as error:
        raise ImageError(f"{path}: {error.strerror}") from None
    except ImageError as error:
        raise ImageError(f"{path}: {error}") from None


def write_image(path: Path, image: Radiograph) -> None:
    write_bytes(path, encode(image, path.suffix))


def read_content(path: Path) -> bytes:
    if path.stat().st_size > HEADER_FIRST_BYTES:
        with path.open("rb") as file:
            if is_dicom(file.peek()):
                dicom().require_radiograph(dicom().read_header(file))
            else:
                require_picture(file)
    return path.read_bytes()


def is_dicom(start: bytes) -> bool:
    """By its magic word or, in files without a preamble, its first tag."""
    return start[128:132] == b"DICM" or start[:4] in (
        b"\2\0\0\0",
        b"\10\0\0\0",
        b"\10\0\5\0",
        b"\10\0\10\0",
        b"\10\0\26\0",
    )


def dicom() -> ModuleType:
    """Imported at first use, since pydicom would slow every start."""
    return import_module("castgan.imaging.dicom")


def decode(content: bytes) -> Radiograph:
    if not content:
        raise ImageError("the file is empty")
    return dicom().decode_dicom(content) if is_dicom(content) else decode_picture(content)
