"""The architecture study's report."""

from collections.abc import Iterator

from castgan.reports import figures, tables
from castgan.reports.page import Section
from castgan.studies.study import Results


def report(found: Results) -> Iterator[Section]:
    results, scores, examples = found.numbers, found.figures["scores"], found.figures["examples"]
    yield Section(
        "Test set",
        "{pairs} pairs of {patients} patients. {seen_patients_left_out} more patients were left out, because a network "
        "had seen them. Scores cover the image and not its padding, unless they say so. They show how well synthetic "
        "casts come off, which says little about real ones.".format(**results["test"]),
    )
    for kind, pairs in results["pairs"].items():
        unpadded = {tables.LABELS[name]: table for name, table in scores[kind].items() if "padded" not in name}
        title = f"The {pairs['count']} {kind} pairs"
        yield Section(title, "", tables.medians_table(pairs["summary"]), figures.distributions(unpadded))
    yield Section("Examples", png=figures.gallery(examples))
    differences, tests = (results["pairs"]["given"][key] for key in ("differences", "rank_tests"))
    yield Section(
        "Differences",
        "Medians over the given pairs; 2,000 resamples of patients.",
        tables.differences_table(differences),
        in_terminal=False,
    )
    yield Section(
        "The paper's tests",
        "These take a patient's images as independent.",
        tables.rank_tests_table(tests),
        in_terminal=False,
    )
