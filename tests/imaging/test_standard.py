"""The corners of the DICOM standard. Each file is built here, so its right pixels are known."""

import io

import imagecodecs
import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import Dataset, uid

from castgan.errors import ImageError
from castgan.imaging.derived import Derivation, encode_derived
from castgan.imaging.files import decode
from castgan.inference.screening import may_be_limb
from castgan.manifests.rows import read_greys

RAMP = np.arange(4096, dtype=np.uint16).reshape(64, 64)


def dicom(stored=RAMP, bits=12, syntax=uid.ExplicitVRLittleEndian, frame=None, **tags):
    dataset = Dataset()
    dataset.SOPClassUID = uid.ComputedRadiographyImageStorage
    dataset.set_pixel_data(stored, "MONOCHROME2", bits)
    for keyword, value in tags.items():
        kind = {"PixelPaddingValue": "US", "PixelPaddingRangeLimit": "US"}.get(keyword)
        dataset.add_new(keyword, kind, value) if kind else setattr(dataset, keyword, value)
    dataset.file_meta.TransferSyntaxUID = syntax
    if frame:
        dataset.PixelData = pydicom.encaps.encapsulate([bytes(frame)])
    dataset.save_as(file := io.BytesIO(), enforce_file_format=True)
    return file.getvalue()


def table(entries, bits, kind="OW"):
    item = Dataset()
    item.add_new("LUTDescriptor", "US", [len(entries), 0, bits])
    item.add_new("LUTData", kind, entries.tobytes() if kind == "OW" else entries.view("<u2").tolist())
    return [item]


def derived(image, change, windowed=False):
    changed = image.changed_by(np.full(image.shape, change, np.float32), windowed)
    return pydicom.dcmread(io.BytesIO(encode_derived(changed, Derivation("Cast suppressed", "test"))))


@pytest.mark.parametrize("sequence", ["VOILUTSequence", "ModalityLUTSequence"])
@pytest.mark.parametrize("kind", ["OW", "US"])
@pytest.mark.parametrize(
    ("entries", "bits"),
    [((RAMP >> 4).astype("u1"), 8), (RAMP >> 4, 8), (RAMP, 12), (RAMP, 16), (RAMP << 4, 12)],
    ids=["packed", "padded", "12 bits", "overstated", "understated"],
)
def test_each_kind_of_table_shows_the_ramp(sequence, kind, entries, bits):
    image = decode(dicom(**{sequence: table(entries.ravel(), bits, kind)}))
    np.testing.assert_allclose(image.grey(), RAMP / 4095, atol=0.004)


EMPTY_ITEM = Dataset()
EMPTY_ITEM.add_new("LUTDescriptor", "US", None)


@pytest.mark.parametrize(
    "tags",
    [
        {"RescaleSlope": None, "RescaleIntercept": None},
        {"VOILUTSequence": [EMPTY_ITEM], "ModalityLUTSequence": [Dataset()]},
        {"WindowCenter": None, "WindowWidth": None},
        {"VOILUTFunction": None, "PresentationLUTShape": None, "NumberOfFrames": None, "HighBit": None},
        {"PixelPaddingValue": None, "PixelPaddingRangeLimit": None, "PixelSpacing": None},
        {"ShutterShape": "RECTANGULAR", "ShutterLeftVerticalEdge": None},
        {"SeriesNumber": None, "ImageType": None, "AnatomicRegionSequence": []},
        {"WindowCenter": 2048, "WindowWidth": 0.5},
    ],
)
def test_empty_and_unusable_elements_count_as_absent(tags):
    image = decode(dicom(**{"WindowCenter": 2048, "WindowWidth": 4096} | tags))
    np.testing.assert_allclose(image.grey(), RAMP / 4095, atol=1e-3)
    assert (image.exposed, image.body_part) == (None, "")
    np.testing.assert_array_equal(derived(image, 0).pixel_array, RAMP)


@pytest.mark.parametrize("inverted", [False, True])
def test_a_window_does_not_alter_what_is_stored(inverted):
    kind = {"PhotometricInterpretation": "MONOCHROME1"} if inverted else {}
    result = derived(decode(dicom(WindowCenter=2000, WindowWidth=100, **kind)), -100 / 4095)
    np.testing.assert_array_equal(result.pixel_array, (RAMP.astype(int) + (100 if inverted else -100)).clip(0, 4095))


def test_padding_stays_and_no_other_pixel_lands_on_it():
    image = decode(dicom(PixelPaddingValue=99, PixelPaddingRangeLimit=0))
    np.testing.assert_array_equal(image.exposed, RAMP > 99)
    wanted = np.where(RAMP > 99, np.maximum(RAMP.astype(int) - 300, 100), RAMP)
    np.testing.assert_array_equal(derived(image, -300 / 4095).pixel_array, wanted)


def test_every_shape_of_a_shutter_hides():
    rectangle = {"ShutterLeftVerticalEdge": 11, "ShutterRightVerticalEdge": 60}
    rectangle |= {"ShutterUpperHorizontalEdge": 1, "ShutterLowerHorizontalEdge": 40}
    circle = {"CenterOfCircularShutter": [21, 31], "RadiusOfCircularShutter": 25}
    polygon = {"VerticesOfThePolygonalShutter": [6, 1, 6, 64, 64, 64, 64, 1]}
    shapes = ["RECTANGULAR", "CIRCULAR", "POLYGONAL"]
    exposed = decode(dicom(ShutterShape=shapes, **rectangle, **circle, **polygon)).exposed
    rows, columns = np.indices(RAMP.shape)
    wanted = (columns >= 10) & (columns < 60) & (rows >= 5) & (rows < 40) & (np.hypot(rows - 20, columns - 30) <= 25)
    np.testing.assert_array_equal(exposed, wanted)


@pytest.mark.parametrize(("high_bit", "shift"), [(15, 4), (13, 2), (15, 0)], ids=["top", "middle", "misstated"])
@pytest.mark.parametrize("values", [RAMP, RAMP.astype(np.int16) - 2048], ids=["unsigned", "signed"])
def test_high_bit_says_where_the_values_lie(values, high_bit, shift):
    image = decode(dicom(values << shift, 16, BitsStored=12, HighBit=high_bit))
    result = derived(image, 0)
    assert result.HighBit == 11
    np.testing.assert_array_equal(result.pixel_array, values)


@pytest.mark.parametrize("syntax", [uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL])
def test_high_throughput_jpeg_2000_is_read_whole_or_refused(syntax):
    frame = imagecodecs.htj2k_encode(RAMP, reversible=True)
    result = derived(decode(dicom(bits=16, syntax=syntax, frame=frame)), 0)
    np.testing.assert_array_equal(result.pixel_array, RAMP)
    assert "LossyImageCompression" not in result
    with pytest.raises(ImageError, match="truncated"):
        decode(dicom(bits=16, syntax=syntax, frame=frame[: len(frame) // 2]))


def test_lossy_jpeg_2000_is_marked_even_if_its_source_denies_it():
    Image.fromarray(RAMP).save(file := io.BytesIO(), "JPEG2000", no_jp2=True, irreversible=True)
    source = dicom(bits=16, syntax=uid.JPEG2000, frame=file.getvalue(), LossyImageCompression="00")
    assert derived(decode(source), 0).LossyImageCompression == "01"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (dicom()[:-100], "a damaged or truncated DICOM file"),
        (dicom(syntax=uid.JPEG2000, frame=b"no image"), "a damaged or truncated DICOM file"),
        (dicom(syntax=uid.MPEG2MPML, frame=b"film"), f"castgan cannot read its compression, {uid.MPEG2MPML.name}"),
    ],
    ids=["cut", "garbled", "film"],
)
def test_no_message_quotes_a_python_error(content, message):
    with pytest.raises(ImageError) as error:
        decode(content)
    assert str(error.value).partition(":")[0] == message


def test_body_parts_match_as_words():
    limbs = ["", "WRIST", "Left forearm", "UP_EXM", "RADIUSULNA", "LOWERLIMB", "TIBIAFIBULA", "Handgelenk", "TOES"]
    others = ["CHEST RADIOGRAPH", "FEMALE PELVIS", "CHEST OTHER", "ESOPHAGUS", "HIP", "SKULL", "CARPET"]
    assert [part for part in limbs + others if may_be_limb(part)] == limbs


@pytest.mark.parametrize("view", ["shown", "standard"])
@pytest.mark.parametrize("dicom_first", [True, False])
@pytest.mark.parametrize("tags", [{}, {"WindowCenter": 2048, "WindowWidth": 3000}])
def test_a_dicom_and_a_png_of_its_values_are_one_picture(tmp_path, tags, dicom_first, view):
    (tmp_path / "a.dcm").write_bytes(dicom(**tags))
    Image.fromarray(RAMP).save(tmp_path / "a.png")
    names = ["a.dcm", "a.png"][:: 1 if dicom_first else -1]
    image, target = read_greys({"image": str(tmp_path / names[0]), "target": str(tmp_path / names[1])}, view=view)
    np.testing.assert_array_equal(image, target)


@pytest.mark.parametrize("view", ["shown", "standard"])
def test_a_dicom_and_a_rendering_of_it_are_one_picture(tmp_path, view):
    (tmp_path / "a.dcm").write_bytes(content := dicom(bits=16, WindowCenter=2048, WindowWidth=3000))
    Image.fromarray(decode(content).pixels).save(tmp_path / "a.png")
    row = {"image": str(tmp_path / "a.dcm"), "target": str(tmp_path / "a.png")}
    np.testing.assert_array_equal(*read_greys(row, view=view))


def test_malformed_elements_that_the_pixels_do_not_need_are_no_obstacle():
    content = dicom(syntax=uid.ImplicitVRLittleEndian, WindowCenter="2047.5", WindowWidth=4096, SeriesNumber=7777)
    dataset = pydicom.dcmread(io.BytesIO(content))
    dataset.private_block(0x0009, "GEMS_IDEN_01", create=True).add_new(0x27, "UN", b"6bytes")  # its dictionary says 4
    dataset.save_as(file := io.BytesIO())
    result = derived(decode(file.getvalue().replace(b"2047.5", b"2047,5").replace(b"7777", b"none")), 0)
    np.testing.assert_array_equal(result.pixel_array, RAMP)
