"""dcmtk compresses and renders the files, and dciodvfy judges them."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pydicom
import pytest
from PIL import Image
from pydicom import Dataset, FileMetaDataset, uid

from castgan import Suppressor
from castgan.imaging.files import read_image
from castgan.manifests.sources import Sources
from castgan.scoring.images import psnr_db

pytestmark = pytest.mark.skipif(
    not (shutil.which("dcmcjpeg") and shutil.which("dciodvfy")), reason="needs dcmtk and dicom3tools"
)
DX = {
    "SOPClassUID": uid.DigitalXRayImageStorageForPresentation,
    "Modality": "DX",
    "PresentationIntentType": "FOR PRESENTATION",
}
SC = {"SOPClassUID": uid.SecondaryCaptureImageStorage, "Modality": "OT", "ConversionType": "WSD"}
COMPRESSORS = {
    "implicit": "dcmconv +ti",
    "no preamble": "dcmconv +ti -F",
    "big endian": "dcmconv +tb",
    "deflated": "dcmconv +td",
    "rle": "dcmcrle",
    "lossless": "dcmcjpeg +e1",
    "lossless 14": "dcmcjpeg +el",
    "jpeg-ls": "dcmcjpls",
    "jpeg 12": "dcmcjpeg +ee +q 100 +bt",
}


def write_dicom(path, stored, bits=12, **tags):
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.update({"SOPClassUID": uid.ComputedRadiographyImageStorage, "Modality": "CR", "BodyPartExamined": "WRIST"})
    dataset.update(
        {"PatientName": "Doe^Jane", "PatientID": "0042", "StudyInstanceUID": "1.2.3", "SeriesInstanceUID": "1.2.3.4"}
    )
    dataset.update({"ImageType": ["ORIGINAL", "PRIMARY"], "ImagerPixelSpacing": [0.144, 0.144], "SeriesNumber": 2})
    dataset.set_pixel_data(stored, "RGB" if stored.ndim == 3 else "MONOCHROME2", bits)
    dataset.private_block(0x0009, "VENDOR", create=True).add_new(1, "LO", "checksum")
    dataset.add_new("LargestImagePixelValue", "SS" if stored.dtype.kind == "i" else "US", int(stored.max()))
    dataset.update(tags)
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def voi_table(values, bits):
    table = Dataset()
    table.add_new("LUTDescriptor", "US", [len(values), 0, bits])
    table.add_new("LUTData", "OW", np.rint(values * (2**bits - 1)).astype("<u2").tobytes())
    return [table]


def write_encodings(folder, grey):
    """One picture in many forms."""

    def scaled(white, offset=0, kind=np.uint16):
        return (np.rint(grey * white) + offset).astype(kind)

    window = {"WindowCenter": [2048, 100], "WindowWidth": [4096, 50]}
    plain = write_dicom(folder / "plain.dcm", scaled(4095), **window)
    for name, command in COMPRESSORS.items():
        subprocess.run([*command.split(), plain, folder / name], check=True)
    write_dicom(folder / "sub" / "1.2.840.5", scaled(4095))
    write_dicom(folder / "sub" / "MONO1.DCM", 4095 - scaled(4095), PhotometricInterpretation="MONOCHROME1", **window)
    write_dicom(
        folder / "inverse",
        1023 - scaled(1023),
        10,
        PhotometricInterpretation="MONOCHROME1",
        PresentationLUTShape="INVERSE",
        **DX,
    )
    write_dicom(folder / "signed", scaled(65535, -32768, np.int16), 16)
    write_dicom(
        folder / "rescaled",
        scaled(2000, -700, np.int16),
        14,
        RescaleSlope=2,
        RescaleIntercept=400,
        WindowCenter=1000,
        WindowWidth=4001,
    )
    write_dicom(
        folder / "table",
        np.rint(4095 * grey**0.5).astype(np.uint16),
        VOILUTSequence=voi_table(np.linspace(0, 1, 4096) ** 2, 16),
    )
    subprocess.run(["dcmconv", "+tb", folder / "table", folder / "table, big endian"], check=True)
    eight = write_dicom(folder / "eight", scaled(255, kind=np.uint8), 8, **SC)
    colour = write_dicom(folder / "rgb", np.dstack([scaled(255, kind=np.uint8)] * 3), 8, **SC)
    for source in (eight, colour):
        subprocess.run(["dcmcjpeg", "+eb", "+sr", "+q", "100", source, f"{source} jpeg"], check=True)
    Image.fromarray(scaled(65535)).save(folder / "wavelet", "JPEG2000", no_jp2=True)
    dataset = pydicom.dcmread(write_dicom(folder / "jpeg 2000", scaled(65535), 16))
    dataset.PixelData = pydicom.encaps.encapsulate([(folder / "wavelet").read_bytes()])
    dataset.file_meta.TransferSyntaxUID = uid.JPEG2000Lossless
    dataset.save_as(folder / "jpeg 2000")
    (folder / "wavelet").unlink()
    return sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())


def rendered(path, scratch):
    dataset = pydicom.dcmread(path, force=True)
    shown = (
        ["+Wl", "1"]
        if "VOILUTSequence" in dataset
        else ["+Wi", "1"]
        if "WindowCenter" in dataset
        else ["+Ww", "128", "256"] * (dataset.BitsStored == 8 and dataset.SamplesPerPixel == 1)
    )
    subprocess.run(["dcm2pnm", *shown, "+G", "+on2", path, scratch / "shown.png"], check=True)
    return read_image(scratch / "shown.png").grey()


def errors(path):
    return {
        line
        for line in subprocess.run(["dciodvfy", path], capture_output=True, text=True).stderr.splitlines()
        if line.startswith("Error")
    }


@pytest.fixture(scope="module")
def suppressed(castgan_process, cast_wrist, tmp_path_factory):
    root = tmp_path_factory.mktemp("dicom")
    names = write_encodings(root / "in", cast_wrist)
    castgan_process("suppress", root / "in", root / "out", "--report")
    return root, names


def test_every_encoding_gives_the_same_picture(suppressed, cast_wrist, tmp_path):
    (root, names), wanted = suppressed, Suppressor()(cast_wrist)
    assert len(names) == 22
    assert psnr_db(wanted, cast_wrist) < 30
    for name in names:
        assert psnr_db(read_image(root / "in" / name).grey(), cast_wrist) > 50, name
        # The model sees what is stored, and these files store the square root of what their table shows.
        expected = Suppressor()(cast_wrist**0.5) ** 2 if name.name.startswith("table") else wanted
        assert psnr_db(rendered(root / "out" / name, tmp_path), expected) > 45, name


def test_a_result_is_a_valid_derived_image(suppressed):
    root, names = suppressed
    for name in names:
        source, result = (pydicom.dcmread(root / side / name, force=True) for side in ("in", "out"))
        readable = "plain.dcm" if name.name == "deflated" else name  # dciodvfy cannot inflate
        assert errors(root / "out" / name) <= errors(root / "in" / readable), name
        for kept in ("PatientID", "StudyInstanceUID", "BitsStored", "PixelRepresentation", "ImagerPixelSpacing"):
            assert result[kept].value == source[kept].value
        assert result.PhotometricInterpretation == source.PhotometricInterpretation.replace("YBR_FULL_422", "RGB")
        assert result.SOPInstanceUID == result.file_meta.MediaStorageSOPInstanceUID != source.SOPInstanceUID
        assert result.SeriesInstanceUID != source.SeriesInstanceUID
        assert result.SourceImageSequence[0].ReferencedSOPInstanceUID == source.SOPInstanceUID
        assert (result.ImageType[0], result.SeriesDescription) == ("DERIVED", "Cast suppressed by castgan")
        assert Suppressor().model.digest in result.DerivationDescription
        assert result.get("LossyImageCompression") == source.get("LossyImageCompression")
        assert not any(element.tag.is_private or element.keyword.startswith("Largest") for element in result)
    assert b"Doe" not in (root / "out" / "report.html").read_bytes()


def test_what_is_not_a_casted_limb_is_copied_refused_or_passed_over(castgan, wrist, cast_wrist, tmp_path):
    folder, stored = tmp_path / "in", np.rint(cast_wrist * 4095).astype(np.uint16)
    write_dicom(
        folder / "FREE",
        np.rint(wrist * 4095).astype(np.uint16),
        StudyID="1",
        StudyDate="20240101",
        StudyTime="1200",
        InstanceNumber=1,
    )
    subprocess.run(["dcmmkdir", "FREE"], cwd=folder, check=True)
    subprocess.run(["dcmpsmk", "FREE", "state.dcm"], cwd=folder, check=True)
    write_dicom(folder / "chest", stored, BodyPartExamined="CHEST")
    write_dicom(folder / "ct", stored, SOPClassUID=uid.CTImageStorage, Modality="CT")
    write_dicom(
        folder / "frames",
        np.stack([stored, stored])[..., :0:-1].reshape(2 * len(stored), -1),
        NumberOfFrames=2,
        Rows=len(stored),
    )
    write_dicom(folder / "huge", stored, Rows=20000, Columns=20000)
    subprocess.run(["dcmcjpeg", folder / "chest", folder / "cut jpeg"], check=True)
    for name, source in {"cut": "chest", "cut jpeg": "cut jpeg"}.items():
        (folder / name).write_bytes((folder / source).read_bytes()[:-3000])
    assert castgan("suppress", folder, tmp_path / "out", "--json", status=1).json["other_files"] == 2
    reasons = pd.read_csv(tmp_path / "out" / "castgan.csv", index_col="image")["reason"]
    words = {
        "FREE": "no cast",
        "chest": "CHEST",
        "ct": "CT",
        "frames": "multi-frame",
        "huge": "megapixels",
        "cut": "damaged",
        "cut jpeg": "damaged",
    }
    assert {name: words[name] in reason for name, reason in reasons.items()} == dict.fromkeys(words, True)
    assert {path.name: path.read_bytes() for path in (tmp_path / "out").glob("[!.]*") if path.suffix != ".csv"} == {
        name: (folder / name).read_bytes() for name in ("FREE", "chest")
    }


def test_a_window_keeps_what_it_hides(castgan, brightener, tmp_path):
    stored = np.tile(np.arange(0, 4000, 40, dtype=np.uint16), (60, 1))
    write_dicom(tmp_path / "a.dcm", stored, WindowCenter=2000, WindowWidth=2000)
    castgan("suppress", tmp_path / "a.dcm", tmp_path / "b.dcm", "--all", "--model", brightener())
    result = pydicom.dcmread(tmp_path / "b.dcm").pixel_array
    np.testing.assert_array_equal(result[stored > 3000], stored[stored > 3000])
    castgan("suppress", tmp_path / "a.dcm", tmp_path / "c.dcm", "--all", "--model", brightener(-0.001))
    np.testing.assert_allclose(pydicom.dcmread(tmp_path / "c.dcm").pixel_array, stored, atol=70)
    np.testing.assert_allclose(np.abs(result.astype(int) - stored)[(stored > 1300) & (stored < 2700)], 200, atol=6)


def test_patients_come_from_the_header(suppressed):
    assert set(Sources((suppressed[0] / "in",)).read()["patient"]) == {"0042"}


def test_castgans_own_result_is_never_suppressed_again(castgan, suppressed, tmp_path):
    root, names = suppressed
    assert castgan("suppress", root / "out", tmp_path, "--all", "--json").json["copied"] == len(names)
    assert all((tmp_path / name).read_bytes() == (root / "out" / name).read_bytes() for name in names)


def test_no_window_or_table_alters_what_the_bundled_model_stores(castgan, cast_wrist, tmp_path):
    stored = np.rint(cast_wrist * 4095).astype(np.uint16)
    choices = {
        "none": {},
        "narrow": {"WindowCenter": 2048, "WindowWidth": 600},
        "beside": {"WindowCenter": 60000, "WindowWidth": 600},
        "table": {"VOILUTSequence": voi_table(np.linspace(0, 1, 4096) ** 3, 16)},
    }
    for name, tags in choices.items():
        write_dicom(tmp_path / "in" / name, stored, **tags)
    assert castgan("suppress", tmp_path / "in", tmp_path / "out").out == "4 suppressed\n"
    assert len({pydicom.dcmread(tmp_path / "out" / name).PixelData for name in choices}) == 1


def test_a_detectors_linear_signal_is_declined(castgan, cast_wrist, tmp_path):
    raw = DX | {"SOPClassUID": uid.DigitalXRayImageStorageForProcessing, "PresentationIntentType": "FOR PROCESSING"}
    for name, signal in {"LIN": np.exp(-5 * cast_wrist), "LOG": 1 - cast_wrist}.items():
        tags = raw | {"PhotometricInterpretation": "MONOCHROME1", "PixelIntensityRelationship": name}
        write_dicom(tmp_path / "in" / name, np.rint(4095 * signal).astype(np.uint16), **tags)
    assert castgan("suppress", tmp_path / "in", tmp_path / "out", "--all").out == "1 declined, 1 suppressed\n"
