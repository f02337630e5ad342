"""The safety study's report."""

from collections.abc import Iterator
from typing import Any

from castgan.reports.figures import gallery
from castgan.reports.page import Section
from castgan.reports.tables import with_interval
from castgan.studies.safety.measures import MEASURES, WorstCases
from castgan.studies.study import Results


def report(results: Results) -> Iterator[Section]:
    yield _data_section(results.numbers["data"])
    for name, found in results.numbers["models"].items():
        yield Section(name, table=_table(found["measures"], found["feature_distance"]))
        if len(found["by_source"]) > 1:
            for source, figures in found["by_source"].items():
                yield Section(f"{name}, on {source}", table=_table(figures, {}))
        yield from _worst_sections(results.figures[name])


def _data_section(data: dict[str, int]) -> Section:
    return Section(
        "Data",
        "{images} images of {patients} patients; {seen_patients_left_out} more patients were left out, because a "
        "network had seen them. Intervals are from 2,000 resamples of patients; those of shares are Wilson's.".format(
            **data
        ),
    )


def _table(figures: dict[str, Any], distances: dict[str, Any]) -> list[list[str]]:
    def row(label: str, figure: dict[str, Any], form: str) -> list[str]:
        return [label, with_interval(figure["value"], figure["ci"], form), str(figure["n"]), str(figure["patients"])]

    rows = [["Measure", "Result (95% interval)", "Trials", "Patients"]]
    for key, figure in figures.items():
        rows.append(row(f"{MEASURES[key].subject}, {MEASURES[key].statistic}", figure, MEASURES[key].form))
    return rows + [row(f"Feature distance closed, {name}", figure, ".0%") for name, figure in distances.items()]


def _worst_sections(worst: WorstCases) -> Iterator[Section]:
    for kind, cases in worst.cases.items():
        measure = worst.measures[kind]
        cells = [
            (f"{what}, {trial.value:{measure.form}}", image) for _, trial in cases for what, image in trial.pictures
        ]
        if cells:
            width = max(2 * len(cases[0][1].pictures), 4)
            png = gallery([cells[start : start + width] for start in range(0, len(cells), width)])
            yield Section(f"Worst cases. {measure.subject}", ", ".join(name for name, _ in cases), png=png)
