import io
import struct
import zlib

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from castgan.errors import ImageError
from castgan.imaging.files import decode
from castgan.imaging.folders import list_images
from castgan.imaging.pictures import encode
from castgan.imaging.radiograph import Radiograph

RAMP = np.arange(48 * 32).reshape(48, 32) / (48 * 32 - 1)
RAMP8 = np.rint(RAMP * 255).astype(np.uint8)


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


@given(
    shape=st.tuples(st.integers(1, 40), st.integers(1, 40)),
    channels=st.sampled_from([(), (3,), (4,)]),
    bits=st.sampled_from([8, 10, 12, 14, 16]),
    suffix=st.sampled_from([".png", ".TIF"]),
)
def test_lossless_files_round_trip(shape, channels, bits, suffix):
    pixels = np.random.default_rng(0).integers(
        2**bits, size=shape + channels, dtype=np.uint8 if bits == 8 else np.uint16
    )
    found = decode(encode(Radiograph(pixels), suffix)).pixels
    assert found.dtype == pixels.dtype
    np.testing.assert_array_equal(found, pixels)


@pytest.mark.parametrize("bits", [8, 10, 11, 12, 13, 14, 16])
def test_any_depth_in_16_bits_gives_the_same_grey(bits):
    image = decode(saved(Image.fromarray(np.rint(RAMP * (2**bits - 1)).astype(np.uint16)), "PNG"))
    np.testing.assert_allclose(image.grey(), RAMP, atol=2**-bits)
    assert image.changed_by(np.ones(RAMP.shape)).pixels.max() == 2**bits - 1


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
@pytest.mark.parametrize("mode", ["LA", "RGB", "RGBA", "P"])
def test_grey_in_any_mode_is_the_same_image(mode, kind):
    image = decode(saved(Image.fromarray(RAMP8).convert(mode), kind))
    assert image.fingerprint() == Radiograph(RAMP8).fingerprint() != Radiograph(RAMP8[::-1]).fingerprint()


def test_a_palette_is_looked_up():
    image = Image.fromarray(255 - RAMP8).convert("P")
    image.putpalette([255 - level for level in range(256) for _ in range(3)])
    np.testing.assert_array_equal(decode(saved(image, "PNG")).pixels, RAMP8)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("byteorder", "<>")
def test_tiff_byte_orders(dtype, byteorder):
    file, pixels = io.BytesIO(), np.rint(RAMP * np.iinfo(dtype).max).astype(dtype)
    tifffile.imwrite(file, pixels, byteorder=byteorder)
    np.testing.assert_array_equal(decode(file.getvalue()).pixels, pixels)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_tiff_whose_zero_is_white(dtype):
    file, pixels = io.BytesIO(), np.rint(RAMP * np.iinfo(dtype).max).astype(dtype)
    tifffile.imwrite(file, ~pixels, photometric="miniswhite")
    np.testing.assert_array_equal(decode(file.getvalue()).pixels, pixels)


def test_a_change_leaves_alpha_alone():
    pixels = np.dstack([RAMP8 // 2] * 3 + [RAMP8])
    changed = Radiograph(pixels).changed_by(np.full(RAMP.shape, 10 / 255)).pixels
    np.testing.assert_array_equal(changed, pixels + np.array([10, 10, 10, 0]))


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF"])
@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.9])
def test_a_truncated_file_is_refused(kind, share):
    content = saved(Image.fromarray(np.random.default_rng(0).integers(256, size=(64, 64), dtype=np.uint8)), kind)
    with pytest.raises(ImageError, match=r"damaged|empty"):
        decode(content[: int(share * len(content))])


def test_real_truncated_jpegs_are_refused(shared):
    files = list((shared / "fracatlas" / "truncated").iterdir())
    assert files
    for file in files:
        with pytest.raises(ImageError, match="truncated"):
            decode(file.read_bytes())


@pytest.mark.parametrize("side", [11_000, 60_000])
def test_a_huge_image_is_refused_from_its_header(side):
    content = saved(Image.fromarray(RAMP8), "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    with pytest.raises(ImageError, match="100 megapixels"):
        decode(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])


def test_pages_are_not_dropped_in_silence():
    page = Image.fromarray(RAMP8)
    with pytest.raises(ImageError, match="several pages"):
        decode(saved(page, "TIFF", save_all=True, append_images=[page]))
    tifffile.imwrite(stack := io.BytesIO(), np.stack([RAMP8] * 2), imagej=True, truncate=True)
    with pytest.raises(ImageError, match="several pages"):
        decode(stack.getvalue())


def test_listing_counts_other_files_and_survives_a_link_loop(tmp_path):
    (tmp_path / "b").mkdir()
    for name in ("b/x.PNG", "a.jpeg", "Thumbs.db", "._a.jpeg"):
        (tmp_path / name).touch()
    (tmp_path / "b" / "loop").symlink_to(tmp_path)
    listing = list_images(tmp_path)
    assert ([path.as_posix() for path in listing.images], listing.other_files) == (["a.jpeg", "b/x.PNG"], 2)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_each_orientation_is_as_pillow_shows_it(tmp_path, orientation, suffix):
    (exif := Image.Exif())[274] = orientation
    Image.fromarray(np.arange(240, dtype=np.uint8).reshape(12, 20)).save(path := tmp_path / f"a{suffix}", exif=exif)
    shown = ImageOps.exif_transpose(Image.open(io.BytesIO(path.read_bytes())))
    np.testing.assert_array_equal(decode(path.read_bytes()).pixels, shown)


def as_tiff(*pages, **options):
    with tifffile.TiffWriter(file := io.BytesIO()) as writer:
        for page in pages:
            writer.write(page, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("dtype", "black", "white"),
    [("i2", 0, 4095), ("i2", -2000, 2000), ("i4", -5, 10**6), ("f4", 0, 1), ("f4", -1, 3000), ("f8", 0, 255)],
)
def test_signed_and_float_tiffs_keep_their_type_and_values(dtype, black, white):
    pixels = (black + (white - black) * RAMP).astype(dtype)
    image = decode(as_tiff(pixels, compression="zlib"))
    np.testing.assert_allclose(image.grey(), RAMP, atol=1e-3)
    result = tifffile.imread(io.BytesIO(encode(image.changed_by(-image.grey() / 2), ".tif")))
    assert result.dtype == dtype
    np.testing.assert_allclose(result, (pixels + black) / 2, atol=(white - black) / 1000)


@pytest.mark.parametrize("order", [1, -1])
def test_a_thumbnail_is_no_second_page(order):
    thumbnail = np.dstack([RAMP8[::4, ::4]] * 3)
    np.testing.assert_array_equal(decode(as_tiff(*[RAMP8, thumbnail][::order])).pixels, RAMP8)


@pytest.mark.parametrize("source", ["PNG", "JPEG", "TIFF"])
@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif"])
@pytest.mark.parametrize(("orientation", "dpi"), [(1, (176, 254)), (6, (254, 176))])
def test_a_changed_image_keeps_its_spacing(source, suffix, orientation, dpi):
    (exif := Image.Exif())[274] = orientation
    image = decode(saved(Image.fromarray(RAMP8), source, dpi=(176, 254), exif=exif))
    result = Image.open(io.BytesIO(encode(image.changed_by(np.zeros(image.shape)), suffix)))
    assert tuple(map(float, result.info["dpi"])) == pytest.approx(dpi, abs=0.02)


def test_imagejs_spacing_is_kept_and_none_is_made_up():
    tifffile.imwrite(file := io.BytesIO(), RAMP8, imagej=True, resolution=(1 / 0.144,) * 2, metadata={"unit": "mm"})
    result = tifffile.TiffFile(io.BytesIO(encode(decode(file.getvalue()), ".tif")))
    assert (result.imagej_metadata["unit"], result.pages[0].resolution[0]) == ("mm", pytest.approx(1 / 0.144))
    (exif := Image.Exif())[274] = 1
    assert decode(saved(Image.fromarray(RAMP8), "JPEG", exif=exif)).spacing is None


def test_a_change_keeps_a_films_tint():
    tinted = np.rint(RAMP8[..., None] * [0.6, 0.8, 1]).astype(np.uint8)
    image = Radiograph(tinted)
    np.testing.assert_allclose(image.changed_by(-image.grey() / 2).pixels, tinted / 2, atol=1)
