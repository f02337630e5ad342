"""Verdicts in plain sentences."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from castgan.reports.metrics import METRICS
from castgan.reports.tables import Differences, corrected_p, difference
from castgan.scoring.permutation import HIGHER, IDENTICAL, LOWER, NOT_SHOWN, TOO_FEW

BETTER, WORSE, MIXED = "better", "worse", "mixed"
MOST_LISTED = 2  # with more pairs, those without a finding are only counted
CLAIMS = {
    BETTER: "“{second}” is better than “{first}”",
    WORSE: "“{second}” is worse than “{first}”",
    MIXED: "“{second}” is better than “{first}” by one score, and worse by another",
    NOT_SHOWN: "No difference is shown between “{second}” and “{first}”",
    TOO_FEW: "There are too few patients to tell “{second}” from “{first}”",
    IDENTICAL: "“{second}” and “{first}” give the same results",
}
COUNTED = {
    NOT_SHOWN: "For {}, no difference is shown.",
    TOO_FEW: "For {}, there are too few patients to tell.",
    IDENTICAL: "For {}, both sides give the same results.",
}
Claim = Callable[[str, str, str], str]
"""From an outcome, the first condition and the second, to the start of a sentence."""


def plain_claim(outcome: str, first: str, second: str) -> str:
    return CLAIMS[outcome].format(first=first, second=second)


def findings(differences: Differences, claim: Claim = plain_claim) -> list[str]:
    """What the primary contrasts show."""
    by_pair: dict[tuple[str, str], dict[str, Any]] = defaultdict(dict)
    for metric, pairs in differences.items():
        for pair in (pair for pair in pairs if pair["verdict"]):
            by_pair[pair["first"], pair["second"]][metric] = pair
    outcomes = {names: _outcome(tested) for names, tested in by_pair.items()}
    sentences, unlisted = [], Counter[str]()
    for names, outcome in outcomes.items():
        if outcome in COUNTED and len(outcomes) > MOST_LISTED:
            unlisted[outcome] += 1
        elif outcome == IDENTICAL:
            sentences.append(f"{claim(outcome, *names)}.")
        else:
            sentences.append(f"{claim(outcome, *names)}: {'; '.join(map(_figure, by_pair[names].items()))}.")
    for outcome, count in unlisted.items():
        share = "all" if count == len(outcomes) else f"{count} of the"
        sentences.append(COUNTED[outcome].format(f"{share} {len(outcomes)} primary pairs"))
    if NOT_SHOWN in outcomes.values():
        sentences.append("A difference that is not shown may still exist, and more patients could show it.")
    return sentences


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def of_patients(count: int, patients: int, noun: str = "image") -> str:
    return f"{counted(count, noun)} of {counted(patients, 'patient')}"


def size_of(group: dict[str, Any], noun: str = "image") -> str:
    """Of a group in `Detections.summary`."""
    return f"{of_patients(group['images'], group['patients'], noun)}, with {counted(group['boxes'], 'fracture')}"


def false_alarms(rate: float) -> str:
    return f"{rate:g} false alarm{'' if rate == 1 else 's'} for each image"


def listed(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def _outcome(tested: dict[str, dict[str, Any]]) -> str:
    shown = {
        BETTER if pair["verdict"] == METRICS[metric].better else WORSE
        for metric, pair in tested.items()
        if pair["verdict"] in (HIGHER, LOWER)
    }
    if shown:
        return shown.pop() if len(shown) == 1 else MIXED
    verdicts = {pair["verdict"] for pair in tested.values()}
    return next(verdict for verdict in (NOT_SHOWN, TOO_FEW, IDENTICAL) if verdict in verdicts)


def _figure(tested: tuple[str, dict[str, Any]]) -> str:
    metric, pair = tested
    figure = difference(metric, pair) if pair["ci"] else format(pair["difference"], f"+{METRICS[metric].form}")
    if pair["p_holm"] is None:
        return f"{METRICS[metric].label} {figure}"
    return f"{METRICS[metric].label} {figure}, p {'' if pair['p_is_bound'] else '= '}{corrected_p(pair)}"
