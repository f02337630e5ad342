"""Figures, as PNG bytes."""

import io

import numpy as np
import pandas as pd
from matplotlib.figure import Figure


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


def gallery(rows: list[list[tuple[str, np.ndarray]]], cell_inches: float = 2.6) -> bytes:
    """Rows of captioned grey images from 0 to 1."""
    columns = max(map(len, rows))
    aspect = float(np.median([image.shape[1] / image.shape[0] for row in rows for _, image in row]))
    figure = Figure(
        figsize=(cell_inches * max(aspect, 0.7) * columns, (cell_inches + 0.25) * len(rows)), layout="constrained"
    )
    for row, row_axes in zip(rows, figure.subplots(len(rows), columns, squeeze=False), strict=True):
        for axes in row_axes:
            axes.set_axis_off()
        for (caption, image), axes in zip(row, row_axes, strict=False):
            axes.imshow(image, cmap="gray", vmin=0, vmax=1)
            axes.set_title(caption, fontsize=9, parse_math=False)
    return _png(figure)


def _png(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=110)
    return file.getvalue()
