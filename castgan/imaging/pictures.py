"""Decode and encode PNG, TIFF and JPEG."""

import io
import re
import struct
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import BinaryIO

import cv2
import numpy as np
import tifffile
from PIL import Image, UnidentifiedImageError
from PIL.ExifTags import Base as Tag

from castgan.errors import ImageError
from castgan.imaging.radiograph import Radiograph, Spacing, require_within_limit

PICTURE_SUFFIXES = (".png", ".tif", ".tiff", ".jpg", ".jpeg")
JPEG_SUFFIXES = (".jpg", ".jpeg")
TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
# By EXIF orientation: whether to swap rows and columns, and then the step along each.
TURNS = {2: (0, 1, -1), 3: (0, -1, -1), 4: (0, -1, 1), 5: (1, 1, 1), 6: (1, 1, -1), 7: (1, -1, -1), 8: (1, -1, 1)}
TIFF_UNITS = {2: "inch", 3: "cm"}
METRES = {"inch": 0.0254, "cm": 0.01, "mm": 0.001}
PNG_HEADER_BYTES = 33
OWN_NOTE = re.compile(r"Cast \w+ by castgan [\w.]+ Not the original image\.")

# castgan applies its own limit, and damage is reported as an error.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", module="PIL.TiffImagePlugin")
tifffile.logger().disabled = True


def require_picture(file: BinaryIO) -> None:
    """Judge a file by its header alone."""
    is_tiff = file.read(4) in TIFF_STARTS
    file.seek(0)
    with _explained():
        _tiff_page(file) if is_tiff else _open(file)


def decode_picture(content: bytes) -> Radiograph:
    """Pillow decodes, because OpenCV fills a truncated JPEG with grey and says nothing."""
    with _explained():
        if content.startswith(TIFF_STARTS):
            return _decode_tiff(content)
        _open(io.BytesIO(content)).verify()
        image = _open(io.BytesIO(content))
        note = _own_note(image.info.get("Comment") or image.info.get("comment"))
        picture = Radiograph(_pixels(image, content), spacing=_spacing(image), note=note)
        return _upright(picture, image.getexif().get(Tag.Orientation))


def suffix_of(content: bytes) -> str:
    return ".tif" if content.startswith(TIFF_STARTS) else ".png" if content.startswith(b"\x89PNG") else ".jpg"


def encode(image: Radiograph, suffix: str) -> bytes:
    pixels, suffix = np.atleast_3d(image.pixels), suffix.lower()
    if suffix not in PICTURE_SUFFIXES:
        raise ImageError("only a DICOM can be written as DICOM: write PNG, TIFF or JPEG")
    if pixels.shape[2] == 2:
        pixels = pixels[..., [0, 0, 0, 1]]
    encoder = _as_png if suffix == ".png" else _as_jpeg if suffix in JPEG_SUFFIXES else _as_tiff
    return encoder(pixels[..., 0] if pixels.shape[2] == 1 else pixels, image.spacing, image.note)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except UnidentifiedImageError:
        raise ImageError("damaged, or not a PNG, TIFF, JPEG or DICOM image") from None
    except Image.DecompressionBombError:
        require_within_limit(np.inf, np.inf)
    except (OSError, SyntaxError, ValueError, TypeError, LookupError, RuntimeError, struct.error):
        raise ImageError("damaged or truncated") from None


def _open(file: BinaryIO) -> Image.Image:
    image = Image.open(file, formats=("PNG", "TIFF", "JPEG"))
    require_within_limit(image.height, image.width)
    return image


def _pixels(image: Image.Image, content: bytes) -> np.ndarray:
    is_deep_colour = image.mode.startswith("RGB") and ";16" in str(getattr(image, "tile", ""))
    image.load()
    if is_deep_colour:  # Pillow keeps only the high byte of these
        pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
        return pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]
    if image.mode.startswith("I;16"):
        return np.asarray(image).astype(np.uint16)
    if image.mode in ("P", "1"):
        colour = np.asarray(image.convert("RGBA"))[..., :3]
        return colour[..., 0] if (colour == colour[..., :1]).all() else colour
    return np.asarray(image if image.mode in ("L", "LA", "RGB", "RGBA") else image.convert("RGB"))


def _spacing(image: Image.Image) -> Spacing | None:
    stated = image.format == "PNG" or image.info.get("jfif_unit") or Tag.XResolution in image.getexif()
    dpi = image.info.get("dpi") if stated else None  # or Pillow makes up 72
    return Spacing((float(dpi[0]), float(dpi[1])), "inch") if dpi and min(dpi) > 0 else None


def _own_note(comment: object) -> str:
    """No other comment is carried along, since it could name the patient."""
    found = OWN_NOTE.search(str(comment))
    return found[0] if found else ""


def _upright(image: Radiograph, orientation: object) -> Radiograph:
    if orientation not in list(TURNS):
        return image
    swaps, down, across = TURNS[orientation]
    pixels, spacing = image.pixels.swapaxes(0, swaps)[::down, ::across], image.spacing
    if swaps and spacing:
        spacing = replace(spacing, per_unit=spacing.per_unit[::-1])
    return replace(image, pixels=np.ascontiguousarray(pixels), spacing=spacing)


def _tiff_page(file: BinaryIO) -> tifffile.TiffPage:
    tiff = tifffile.TiffFile(file)
    pages = [page.aspage() for page in tiff.pages[:8]]
    areas = [page.imagelength * page.imagewidth for page in pages]
    largest = pages[areas.index(max(areas))]
    # Not every writer marks its thumbnail as one.
    large = [page for page, area in zip(pages, areas, strict=True) if area > max(areas) / 16]
    is_stack = (tiff.imagej_metadata or {}).get("images", 1) > 1
    if is_stack or sum(not (page.is_reduced or page.is_mask) for page in large) > 1:
        raise ImageError("a TIFF of several pages: save each page as a file")
    require_within_limit(largest.imagelength, largest.imagewidth)
    return largest


def _decode_tiff(content: bytes) -> Radiograph:
    """tifffile, because Pillow changes or refuses signed, float and deep colour pixels."""
    page = _tiff_page(io.BytesIO(content))
    if max(np.add(page.dataoffsets, page.databytecounts)) > len(content):
        raise ImageError("damaged or truncated")
    spacing, kinds = _tiff_spacing(page), tifffile.PHOTOMETRIC
    if page.photometric not in (kinds.MINISBLACK, kinds.MINISWHITE, kinds.RGB) or page.bitspersample < 8:
        (picture := _open(io.BytesIO(content))).seek(page.index)
        return Radiograph(_pixels(picture, content), spacing=spacing)  # Pillow turns a TIFF itself
    pixels = page.asarray()
    pixels = np.moveaxis(pixels, 0, -1) if page.axes.startswith("S") else pixels
    image = replace(_in_any_range(pixels), spacing=spacing, note=_own_note(page.software))
    if page.photometric == kinds.MINISWHITE:
        image = replace(image, pixels=(image.white + image.black - pixels).astype(pixels.dtype))
    return _upright(image, page.tags.valueof("Orientation"))


def _in_any_range(pixels: np.ndarray) -> Radiograph:
    """Signed and float files have no usual range, so their own extremes stand for black and white."""
    darkest, brightest = pixels.min().item(), pixels.max().item()
    if not np.isfinite([darkest, brightest]).all():
        raise ImageError("some of its pixels are not numbers")
    if darkest >= 0 and brightest <= (1 if pixels.dtype.kind == "f" else 65535):
        return Radiograph(pixels)
    return Radiograph(pixels, max(brightest, darkest + 1e-3), darkest)


def _tiff_spacing(page: tifffile.TiffPage) -> Spacing | None:
    if "XResolution" not in page.tags:
        return None
    imagej = re.search(r"^unit=([ -~]+)$", page.description, re.MULTILINE) if page.is_imagej else None
    return Spacing(page.resolution, TIFF_UNITS.get(page.resolutionunit) or (imagej[1] if imagej else ""))


def _as_png(pixels: np.ndarray, spacing: Spacing | None, note: str) -> bytes:
    """OpenCV encodes, because it writes 16 bits many times faster than Pillow. It writes no metadata."""
    if pixels.dtype not in (np.uint8, np.uint16):
        raise ImageError(f"PNG cannot hold {pixels.dtype} pixels: write TIFF")
    in_bgr = pixels[..., [2, 1, 0, 3][: pixels.shape[2]]] if pixels.ndim == 3 else pixels
    content = cv2.imencode(".png", np.ascontiguousarray(in_bgr))[1].tobytes()
    bodies = [b"tEXtComment\0" + note.encode()] if note else []
    if per_metre := _pixels_in(spacing, metres=1):
        bodies.append(b"pHYs" + struct.pack(">IIB", *per_metre, 1))
    chunks = (struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body)) for body in bodies)
    return content[:PNG_HEADER_BYTES] + b"".join(chunks) + content[PNG_HEADER_BYTES:]


def _as_jpeg(pixels: np.ndarray, spacing: Spacing | None, note: str) -> bytes:
    if pixels.dtype != np.uint8:
        raise ImageError(f"JPEG cannot hold {pixels.dtype} pixels: write PNG or TIFF")
    picture, dpi = Image.fromarray(pixels[..., :3] if pixels.ndim == 3 else pixels), _pixels_in(spacing, METRES["inch"])
    picture.save(file := io.BytesIO(), "JPEG", quality=100, dpi=dpi or (0, 0), comment=note or None)
    return file.getvalue()


def _as_tiff(pixels: np.ndarray, spacing: Spacing | None, note: str) -> bytes:
    """Uncompressed, which every reader opens."""
    unit = spacing.unit if spacing else ""
    tifffile.imwrite(
        file := io.BytesIO(),
        pixels,
        photometric="rgb" if pixels.ndim == 3 else "minisblack",
        resolution=spacing.per_unit if spacing else None,
        resolutionunit={name: code for code, name in TIFF_UNITS.items()}.get(unit, 1),
        description=f"ImageJ=1.11a\nunit={unit}\n" if unit and unit not in TIFF_UNITS.values() else None,
        software=note or False,
        metadata=None,
    )
    return file.getvalue()


def _pixels_in(spacing: Spacing | None, metres: float) -> tuple[int, ...] | None:
    if not spacing or spacing.unit not in METRES:
        return None
    return tuple(round(count * metres / METRES[spacing.unit]) for count in spacing.per_unit)
