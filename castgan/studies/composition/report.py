"""The composition study's report."""

from collections.abc import Iterator

from castgan.reports.page import Section
from castgan.studies.detectors.report import detector_sections
from castgan.studies.study import Results


def report(found: Results) -> Iterator[Section]:
    yield from detector_sections(found)
    yield Section("Synthetic casts", f"They were painted by: {found.numbers['synthetic_casts']}.")
