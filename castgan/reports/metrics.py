"""What each metric is called, what it means, and which way is better."""

from collections.abc import Iterable
from typing import NamedTuple


class Metric(NamedTuple):
    label: str
    meaning: str
    better: str = "higher"
    form: str = ".3f"


METRICS = {
    "ssim": Metric("SSIM", "Structural similarity to the cast-free target. 1 is identical.", form=".3g"),
    "psnr": Metric("PSNR, dB", "Peak signal-to-noise ratio against the target. 3 dB halves the MSE.", form=".3g"),
    "mse": Metric("MSE", "Mean squared error against the target, in 8-bit grey levels.", "lower", ".3g"),
    "lpips": Metric("LPIPS", "Distance from the target in VGG16's features. 0 is identical.", "lower", ".3g"),
    "ap50": Metric(
        "mAP50",
        "Average precision: the area under the curve of precision against recall. A box is right if it overlaps a "
        "fracture's by an IoU of 0.5. A perfect detector scores 0.995.",
    ),
    "ap50_95": Metric("mAP50-95", "Average precision over IoUs from 0.5 to 0.95, so it also rewards exact boxes."),
    "sensitivity": Metric(
        "Sensitivity", "The share of fractures found, at the lowest confidence that keeps to the stated false alarms."
    ),
    "iou": Metric("IoU", "The area that two boxes share, over the area that they cover. 1 is the same box."),
    "auc": Metric("AUC", "The chance that a positive case is scored above a negative one. 0.5 is guessing."),
    "accuracy": Metric("Accuracy", "The share of all answers that are right."),
    "precision": Metric("Precision", "The share of the reported findings that are real."),
    "recall": Metric("Recall", "The share of the real findings that are reported."),
    "specificity": Metric("Specificity", "The share of the negative cases that are called negative."),
    "f1": Metric("F1", "The harmonic mean of precision and recall."),
}
METRICS |= {
    f"padded_{name}": METRICS[name]._replace(
        label=f"{METRICS[name].label}, padded", meaning="The same with the black padding, which flatters it."
    )
    for name in ("ssim", "psnr", "mse")
}
LABELS = {name: metric.label for name, metric in METRICS.items()}


def glossary(names: Iterable[str]) -> list[list[str]]:
    rows = [[METRICS[name].label, METRICS[name].better.capitalize(), METRICS[name].meaning] for name in names]
    return [["Score", "Better", "Meaning"], *rows]
