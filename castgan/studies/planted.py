"""Phantoms with planted effects, so that the companion studies have a known answer."""

from pathlib import Path

import numpy as np
import pandas as pd

from castgan.imaging.files import write_image
from castgan.imaging.radiograph import Radiograph, in_8_bits
from castgan.manifests.labels import format_boxes
from castgan.manifests.layouts import MANIFEST
from castgan.manifests.manifest import write_table
from castgan.runs import write_bytes
from castgan.simulation.casts import add_cast
from castgan.simulation.phantom import Break, draw_phantom

HEIGHT_PX = 128
BREAKS = {"easy": (3.5, 1.0), "difficult": (0.8, 0.15)}  # half the gap in millimetres, and the share of bone lost
AO_CODES = ("23r-M/2.1", "23r-M/3.1", "23-M/3.1", "23r-E/2.1")
WORDS = ("buckle", "complete", "both", "epiphysis")


def write_planted(folder: Path, count: int) -> None:
    """Difficult fractures are faint. `oblique` shows only in a fracture's slope, and the AO code only in the report.

    The masks are noise.
    """
    rows = []
    for number in range(count):
        random, name = np.random.default_rng([1, number]), f"{number:04d}"
        difficulty = random.choice(["", "easy", "difficult"], p=[0.35, 0.5, 0.15])
        is_oblique, code, has_cast = random.random() < 0.5, random.integers(len(AO_CODES)), random.random() < 0.15
        fracture = Break(*BREAKS[difficulty], (0.45, 0.6) if is_oblique else (-0.1, 0.05)) if difficulty else None
        phantom = draw_phantom(random, HEIGHT_PX, fracture)
        image = add_cast(phantom.image, random, kind="plaster") if has_cast else phantom.image
        files = {"image": f"images/{name}.png", "masks": f"masks/{name}.png", "labels": f"labels/{name}.txt"}
        write_image(folder / files["image"], Radiograph(in_8_bits(image)))
        write_image(
            folder / files["masks"],
            Radiograph(np.eye(2, dtype=np.uint8) * random.integers(2, size=(2, 2), dtype=np.uint8)),
        )
        write_bytes(folder / files["labels"], format_boxes(phantom.fracture, with_confidence=False).encode())
        row = {
            "patient": number,
            "cast": int(has_cast),
            "age": random.integers(5, 16),
            "source": "phantoms",
            "report": "normal",
        }
        if fracture:
            row |= {
                "difficulty": difficulty,
                "oblique": str(int(is_oblique)),
                "ao_classification": AO_CODES[code],
                "report": WORDS[code],
            }
        rows.append(files | row)
    write_table(folder / MANIFEST, pd.DataFrame(rows))
