"""Results as rows of text, for the terminal and for reports. The first row is the header."""

from typing import Any

LABELS = {"ssim": "SSIM", "psnr": "PSNR, dB", "mse": "MSE", "lpips": "LPIPS"}
LABELS |= {f"padded_{metric}": f"{label}, padded" for metric, label in LABELS.items()}


def medians_table(summary: dict[str, dict[str, dict[str, float]]]) -> list[list[str]]:
    """From each method's quartiles of each metric."""
    metrics = next(iter(summary.values()))
    rows = [
        [method, *("{median:.4g} ({q1:.4g} to {q3:.4g})".format(**scores[metric]) for metric in metrics)]
        for method, scores in summary.items()
    ]
    return [["Median (IQR)", *(LABELS[metric] for metric in metrics)], *rows]


def with_interval(value: float, ci: list[float], form: str = ".3g") -> str:
    return f"{value:{form}} ({ci[0]:{form}} to {ci[1]:{form}})"


def differences_table(differences: dict[str, list[dict[str, Any]]]) -> list[list[str]]:
    rows = [
        [
            LABELS[metric],
            "{second} - {first}".format(**pair),
            with_interval(pair["difference"], pair["ci"]),
            _p(pair["p_holm"]),
        ]
        for metric, pairs in differences.items()
        for pair in pairs
    ]
    return [["Metric", "Comparison", "Median difference (95% interval)", "p, Holm"], *rows]


def rank_tests_table(tests: dict[str, dict[str, Any]]) -> list[list[str]]:
    rows = [["Metric", "Test", "Of", "p"]]
    for metric, found in tests.items():
        rows += [[LABELS[metric], "Shapiro-Wilk", name, _p(p)] for name, p in found["shapiro_wilk_p"].items()]
        rows += [[LABELS[metric], "Friedman", "all three", _p(found["friedman"]["p"])]]
        rows += [
            [LABELS[metric], "Wilcoxon, Bonferroni", "{second} - {first}".format(**pair), _p(pair["p_bonferroni"])]
            for pair in found["wilcoxon"]
        ]
    return rows


def _p(value: float | None) -> str:
    return "cannot be computed" if value is None else f"{value:.2g}"
