"""The page on which people review a suppressed folder."""

import json
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from castgan.imaging.geometry import shrunk
from castgan.imaging.radiograph import in_8_bits
from castgan.reports.page import render
from castgan.review.order import anatomy_removed
from castgan.runs import write_bytes

PAGE, PICTURES = "report.html", ".castgan-review"
SIDE_PX, JPEG_QUALITY = 1600, 90
ORDER = ("suppressed", "declined", "failed", "copied")


class Review:
    """An image's pictures are named by a `key` that changes with its input and its output."""

    def __init__(self, folder: Path) -> None:
        self.page, self.pictures, self.writing = folder / PAGE, folder / PICTURES, threading.Lock()

    def has(self, key: str) -> bool:
        return (self.pictures / f"{key}.json").exists()

    def add(self, key: str, before: np.ndarray, after: np.ndarray | None, is_inverted: bool) -> None:
        greys, score = {"before": shrunk(before, SIDE_PX)}, None
        if after is not None:
            greys["after"] = shrunk(after, SIDE_PX)
            first, second = (1 - grey if is_inverted else grey for grey in greys.values())
            greys["removed"], score = 0.25 + 1.5 * (first - second), anatomy_removed(first, second)
        files = {f"{key}-{name}.jpg": _jpeg(grey) for name, grey in greys.items()}
        with self.writing:  # two files can hold the same image
            self.pictures.mkdir(exist_ok=True)
            for name, content in files.items():
                (self.pictures / name).write_bytes(content)
            write_bytes(self.pictures / f"{key}.json", json.dumps(score).encode())

    def close(self, rows: Sequence[dict[str, Any]]) -> None:
        """`rows` have an `image`, a `status`, a `reason`, a `cast_probability` and a `key`."""
        self.pictures.mkdir(exist_ok=True)
        keys = {row["key"] for row in rows}
        scores = {key: json.loads((self.pictures / f"{key}.json").read_bytes()) for key in keys if self.has(key)}
        listed = [row | {"score": scores.get(row["key"])} for row in rows]
        listed.sort(key=lambda row: (ORDER.index(row["status"]), -(row["score"] or row["cast_probability"] or 0)))
        write_bytes(self.page, render("review/review.html", rows=listed, pictures=PICTURES))
        for path in self.pictures.iterdir():
            if path.stem.partition("-")[0] not in keys:
                path.unlink()

    def withdraw(self) -> None:
        """Remove the page of an earlier run, which would show results that are about to change."""
        if self.pictures.is_dir():
            self.page.unlink(missing_ok=True)


def _jpeg(grey: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", in_8_bits(grey), [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
