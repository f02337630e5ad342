"""Results as rows of text, for the terminal and for reports. The first row is the header."""

import math
from typing import Any, Self

from castgan.reports.metrics import LABELS, METRICS
from castgan.scoring.statistics import Interval

Table = list[list[str]]
Differences = dict[str, list[dict[str, Any]]]


class Estimate(str):
    """A cell that remembers its value and its two ends, so that a spreadsheet can have them as numbers."""

    numbers: tuple[float | None, ...]

    @classmethod
    def of(cls, text: str, *numbers: float | None) -> Self:
        cell = cls(text)
        cell.numbers = numbers
        return cell


def with_interval(value: float | None, ci: Interval, form: str = ".3g") -> Estimate:
    if value is None:
        return Estimate.of("not defined", None, None, None)
    if ci is None:
        return Estimate.of(f"{value:{form}} (no interval)", value, None, None)
    return Estimate.of(f"{value:{form}} ({ci[0]:{form}} to {ci[1]:{form}})", value, *ci)


def medians_table(summary: dict[str, dict[str, dict[str, float]]]) -> Table:
    """From each method's quartiles of each metric."""
    metrics = next(iter(summary.values()))
    rows: Table = [["Median (IQR)", *(LABELS[metric] for metric in metrics)]]
    for method, scores in summary.items():
        rows.append(
            [method, *(with_interval(each["median"], [each["q1"], each["q3"]], ".4g") for each in scores.values())]
        )
    return rows


def scores_table(scores: dict[str, dict[str, Any]]) -> Table:
    """From each condition's scores, their intervals, and perhaps its numbers of images and patients."""
    first = next(iter(scores.values()))
    metrics = [name for name in first if f"{name}_ci" in first]
    counts = [name for name in ("images", "patients") if name in first]
    rows: Table = [["Score (95% interval)", *map(str.capitalize, counts), *(LABELS[metric] for metric in metrics)]]
    for name, found in scores.items():
        cells = [score(found, metric) for metric in metrics]
        rows.append([name, *(str(found[count]) for count in counts), *cells])
    return rows


def tests_table(differences: Differences) -> Table:
    """The primary contrasts."""
    rows: Table = [["Score", "Of", "Against", "Difference (95% interval)", "p, Holm", "Verdict"]]
    for metric, pairs in differences.items():
        for pair in (pair for pair in pairs if pair["verdict"]):
            names = LABELS[metric], pair["second"], pair["first"]
            rows.append([*names, difference(metric, pair), corrected_p(pair), pair["verdict"]])
    return rows


def differences_table(differences: Differences) -> Table:
    """Every contrast, with a column for each metric."""
    rows: Table = [["Difference (95% interval) of", "Against", *(LABELS[metric] for metric in differences)]]
    for pairs in zip(*differences.values(), strict=True):
        rows.append([pairs[0]["second"], pairs[0]["first"], *map(difference, differences, pairs)])
    return rows


def fractures_table(changes: list[dict[str, Any]]) -> Table:
    counts = ("gained", "lost", "both", "neither")
    rows = [[pair["second"], pair["first"], *(str(pair[count]) for count in counts)] for pair in changes]
    return [["Fractures of", "Against", "Gained", "Lost", "Found by both", "Found by neither"], *rows]


def rank_tests_table(*families: dict[str, dict[str, Any]]) -> Table:
    rows = [["Score", "Test", "Of", "p", "p, Bonferroni", "p, Holm"]]
    for metric, found in (each for family in families for each in family.items()):
        label = LABELS[metric]
        rows += [[label, "Shapiro-Wilk", name, _p(p), "", ""] for name, p in found["shapiro_wilk_p"].items()]
        rows.append([label, "Friedman", "all of the above", _p(found["friedman"]["p"]), "", ""])
        for pair in found["wilcoxon"]:
            p_values = (_p(pair[name]) for name in ("p", "p_bonferroni", "p_holm"))
            rows.append([label, "Wilcoxon", "{second} - {first}".format(**pair), *p_values])
    return rows


def score(scores: dict[str, Any], metric: str) -> Estimate:
    return with_interval(scores[metric], scores[f"{metric}_ci"], METRICS[metric].form)


def difference(metric: str, pair: dict[str, Any]) -> Estimate:
    return with_interval(pair["difference"], pair["ci"], f"+{METRICS[metric].form}")


def corrected_p(pair: dict[str, Any]) -> str:
    if pair["p_holm"] is None:
        return "withheld"
    if not pair["p_is_bound"]:
        return _p(pair["p_holm"])
    step = 10.0 ** math.floor(math.log10(pair["p_holm"]))
    return f"< {(math.floor(pair['p_holm'] / step) + 1) * step:.1g}"  # a bound is rounded up


def _p(value: float | None) -> str:
    if value is None:
        return "cannot be computed"
    if value < 1e-16:  # the far tail of an approximation, or a float that has run out
        return "< 1e-16"
    rounded = f"{value:.2g}"
    return f"{value:.4g}" if rounded == "0.05" else rounded  # so that it shows which side it is on
