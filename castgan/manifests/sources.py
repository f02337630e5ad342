"""Gather a command's data: its rows, their patients and parts, and where synthetic ones came from."""

import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from castgan.errors import UsageError
from castgan.imaging.files import dicom
from castgan.imaging.pictures import PICTURE_SUFFIXES
from castgan.keys import file_digest
from castgan.manifests.layouts import listed_rows
from castgan.manifests.manifest import complete
from castgan.manifests.patients import spelled_once
from castgan.manifests.repeats import refuse_contradictions, without_repeats
from castgan.manifests.splits import recorded_split, refuse_leaks, without_excluded
from castgan.runs import read_json

PROVENANCE = "provenance.json"


@dataclass(frozen=True)
class Sources:
    data: tuple[Path, ...] = ()
    """Manifests, GRAZPEDWRI-DX or FracAtlas folders, or folders laid out for pytorch-CycleGAN-and-pix2pix."""
    split: Path | None = None
    """A table of patients and their parts, as `castgan data split` writes it."""
    patient_pattern: str | None = None
    """Take the patient from the file name: the first group of this regular expression."""
    split_by_image: bool = False
    """Treat each image of an unknown patient as a patient of its own."""

    def read(self, paired: bool = False) -> pd.DataFrame:
        table = self.gather(paired)
        refuse_leaks(table)
        return table

    def gather(self, paired: bool = False, with_absent: bool = False, with_repeats: bool = False) -> pd.DataFrame:
        if not self.data:
            raise UsageError("give the images with --data")
        table = complete(pd.concat([listed_rows(path, paired, with_absent) for path in self.data], ignore_index=True))
        table["patient"] = spelled_once(table["patient"])
        refuse_contradictions(table, "--data")
        if not with_repeats:
            table = without_repeats(table)
        table = without_excluded(self._with_patients(table))
        return without_excluded(table.assign(split=recorded_split(table, self.split))) if self.split else table

    def seen_by_synthesisers(self) -> frozenset[int]:
        """Fingerprints of the images that trained the generators which painted these pairs."""
        records = [(path if path.is_dir() else path.parent) / PROVENANCE for path in self.data]
        return frozenset(int(text, 16) for record in records if record.exists() for text in read_json(record)["seen"])

    def _with_patients(self, table: pd.DataFrame) -> pd.DataFrame:
        patients, unknown = table["patient"].copy(), table["patient"] == ""
        find = self._patient_in if self.patient_pattern else _patient_id
        patients[unknown] = [find(Path(image)) for image in table["image"][unknown]]
        patients = spelled_once(patients)
        if self.split_by_image:
            unknown, sources = patients == "", table["target"].mask(table["target"] == "", table["image"])
            patients[unknown] = [_own_patient(Path(source)) for source in sources[unknown]]
        return table.assign(patient=patients)

    def _patient_in(self, image: Path) -> str:
        try:
            match = re.search(str(self.patient_pattern), image.name)
        except re.error as error:
            raise UsageError(f"--patient-pattern is not a regular expression: {error}") from None
        if not match:
            raise UsageError(f"--patient-pattern finds no patient in {image.name}")
        return match[1 if match.groups() else 0]


def _patient_id(path: Path) -> str:
    if path.suffix.lower() in PICTURE_SUFFIXES:
        return ""
    return str(dicom().read_header(path).get("PatientID") or "").strip()


def _own_patient(path: Path) -> str:
    """Named for the file's content, so that a copy of it and a pair made from it fall on the same side."""
    if not path.is_file():
        raise UsageError(f"--split-by-image knows an image by its content, and there is no file {path}")
    return f"image {file_digest(path)}"
