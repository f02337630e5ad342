"""Figures, as PNG bytes."""

import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from castgan.scoring.boxes import CONFIDENCE, NO_BOXES, by_confidence

Curve = tuple[np.ndarray, np.ndarray]
ROC_AXES = "False positive rate", "True positive rate"


class Picture(NamedTuple):
    caption: str
    image: np.ndarray
    """Grey, or RGB, from 0 to 1."""
    true_boxes: np.ndarray = NO_BOXES
    found_boxes: np.ndarray = NO_BOXES


def distributions(scores: dict[str, pd.DataFrame]) -> bytes:
    """A panel for each metric, with a histogram and a dashed median for each of its table's columns."""
    figure = Figure(figsize=(4 * len(scores), 3.6), layout="constrained")
    for axes, (metric, table) in zip(figure.subplots(1, len(scores), squeeze=False)[0], scores.items(), strict=True):
        edges = np.histogram_bin_edges(table, bins=30)
        for index, (name, values) in enumerate(table.items()):
            axes.hist(values, edges, histtype="step", linewidth=1.5, color=f"C{index}", label=name)
            axes.axvline(values.median(), color=f"C{index}", linestyle="--", linewidth=1)
        axes.set(xlabel=metric, ylabel="Images")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=6, frameon=False)
    return _png(figure)


def box_plots(scores: dict[str, pd.DataFrame]) -> bytes:
    """A panel for each metric, with a box for each of its table's columns."""
    names = list(next(iter(scores.values())))
    figure = Figure(figsize=(2.5 + 4 * len(scores), 0.9 + 0.28 * len(names)), layout="constrained")
    panels = figure.subplots(1, len(scores), squeeze=False, sharey=True)[0]
    for axes, (metric, table) in zip(panels, scores.items(), strict=True):
        axes.boxplot(table, orientation="horizontal", showfliers=False, manage_ticks=False)
        axes.set(xlabel=metric, ylim=(len(names) + 0.5, 0.5))
        axes.set_yticks(range(1, len(names) + 1), names, parse_math=False)
        axes.grid(axis="x", alpha=0.3)
    return _png(figure)


def curves(panels: dict[str, dict[str, Curve]], across: str, up: str) -> bytes:
    """Named curves in the unit square, in titled panels."""
    figure, rows = Figure(layout="constrained"), -(-len(panels) // 3)
    figure.set_size_inches(4.2 * min(len(panels), 3), 3.8 * rows)
    for number, (title, lines) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(rows, min(len(panels), 3), number)
        for name, line in lines.items():
            axes.plot(*line, label=name.replace("$", r"\$"))
        axes.set(xlabel=across, ylabel=up, xlim=(0, 1), ylim=(0, 1.02), title=title)
        axes.legend(fontsize=8, frameon=False)
    return _png(figure)


def gallery(table: Sequence[Sequence[Picture | tuple[str, np.ndarray]]], cell_inches: float = 2.6) -> bytes:
    rows = [[Picture(*cell) for cell in row] for row in table]
    columns = max(map(len, rows))
    aspect = float(np.median([image.shape[1] / image.shape[0] for row in rows for _, image, *_ in row]))
    figure = Figure(
        figsize=(cell_inches * max(aspect, 0.7) * columns, (cell_inches + 0.25) * len(rows)), layout="constrained"
    )
    for row, row_axes in zip(rows, figure.subplots(len(rows), columns, squeeze=False), strict=True):
        for axes in row_axes:
            axes.set_axis_off()
        for (caption, image, true_boxes, found_boxes), axes in zip(row, row_axes, strict=False):
            axes.imshow(image, cmap="gray", vmin=0, vmax=1)
            axes.set_title(caption, fontsize=9, parse_math=False)
            for colour, boxes in (("lime", true_boxes), ("orange", by_confidence(found_boxes)[:3])):
                for box in boxes:
                    corner, extent = (sides * image.shape[1::-1] for sides in (box[:2], box[2:4] - box[:2]))
                    axes.add_patch(Rectangle(corner - 0.5, *extent, fill=False, color=colour, linewidth=0.8))
                    if boxes is not true_boxes:
                        axes.text(*corner, f"{box[CONFIDENCE]:.2f}", color=colour, fontsize=6, va="bottom")
    return _png(figure)


def _png(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=110)
    return file.getvalue()
