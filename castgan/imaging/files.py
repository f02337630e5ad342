"""PNG, TIFF and JPEG files."""

import io
import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from PIL.ExifTags import Base as Tag

from castgan.errors import ImageError
from castgan.imaging.radiograph import Radiograph
from castgan.runs import write_bytes

SUFFIXES = (".png", ".tif", ".tiff", ".jpg", ".jpeg")
JPEG_SUFFIXES = (".jpg", ".jpeg")
MAX_MEGAPIXELS = 100

# castgan applies its own limit, and damage is reported as an error.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", module="PIL.TiffImagePlugin")


def read_image(path: Path) -> Radiograph:
    try:
        return decode(path.read_bytes())
    except OSError as error:
        raise ImageError(f"{path}: {error.strerror}") from None
    except ImageError as error:
        raise ImageError(f"{path}: {error}") from None


def write_image(path: Path, image: Radiograph) -> None:
    write_bytes(path, encode(image, path.suffix))


def decode(content: bytes) -> Radiograph:
    """Pillow decodes, because OpenCV fills a truncated JPEG with grey and says nothing."""
    try:
        _open(content).verify()
        return Radiograph(_pixels(_open(content), content))
    except UnidentifiedImageError:
        raise ImageError("damaged, or not a PNG, TIFF or JPEG image" if content else "the file is empty") from None
    except Image.DecompressionBombError:
        raise ImageError(f"larger than the limit of {MAX_MEGAPIXELS} megapixels") from None
    except (OSError, SyntaxError, ValueError, TypeError, IndexError) as error:
        raise ImageError(f"damaged or truncated ({error})") from None


def encode(image: Radiograph, suffix: str) -> bytes:
    """OpenCV encodes, because it writes 16-bit PNG many times faster than Pillow."""
    pixels, suffix = np.atleast_3d(image.pixels), suffix.lower()
    if suffix in JPEG_SUFFIXES and pixels.dtype != np.uint8:
        raise ImageError(f"JPEG cannot hold {pixels.dtype} pixels: write PNG or TIFF")
    if suffix == ".png" and pixels.dtype not in (np.uint8, np.uint16):
        raise ImageError(f"PNG cannot hold {pixels.dtype} pixels: write TIFF")
    if pixels.shape[2] > 1:
        pixels = pixels[..., {2: [0, 0, 0, 1], 3: [2, 1, 0], 4: [2, 1, 0, 3]}[pixels.shape[2]]]  # to BGR or BGRA
    # TIFF is left uncompressed, which every reader opens.
    options = {".j": [cv2.IMWRITE_JPEG_QUALITY, 100], ".t": [cv2.IMWRITE_TIFF_COMPRESSION, 1]}.get(suffix[:2], [])
    return cv2.imencode(suffix, np.ascontiguousarray(pixels), options)[1].tobytes()


def _open(content: bytes) -> Image.Image:
    image = Image.open(io.BytesIO(content), formats=("PNG", "TIFF", "JPEG"))
    if image.width * image.height > MAX_MEGAPIXELS * 1e6:
        raise Image.DecompressionBombError
    if image.format == "TIFF" and getattr(image, "n_frames", 1) > 1:
        raise ImageError("a TIFF of several pages: save each page as a file")
    return image


def _pixels(image: Image.Image, content: bytes) -> np.ndarray:
    deep_colour = image.mode.startswith("RGB") and ";16" in str(getattr(image, "tile", ""))
    white_is_zero = getattr(image, "tag_v2", {}).get(Tag.PhotometricInterpretation) == 0
    ImageOps.exif_transpose(image, in_place=True)
    if deep_colour:  # Pillow keeps only the high byte of these
        pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
        return pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]
    if image.mode.startswith("I;16"):
        pixels = np.asarray(image).astype(np.uint16)
        return Radiograph(pixels).white - pixels if white_is_zero else pixels  # Pillow inverts only 8-bit files
    if image.mode in ("P", "1"):
        colour = np.asarray(image.convert("RGBA"))[..., :3]
        return colour[..., 0] if (colour == colour[..., :1]).all() else colour
    return np.asarray(image if image.mode in ("L", "LA", "RGB", "RGBA", "I", "F") else image.convert("RGB"))
