"""The preprocessing study's report."""

from collections.abc import Iterator

from castgan.reports.page import Section
from castgan.studies.detectors.report import detector_sections
from castgan.studies.study import Results


def report(found: Results) -> Iterator[Section]:
    yield from detector_sections(found)
    yield Section(
        "Suppressors",
        f"The last detector also trained on the results of {found.numbers['retrained_with']}.",
        [["Model", "Digest"], *map(list, found.numbers["models"].items())],
        in_terminal=False,
    )
