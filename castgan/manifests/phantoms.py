"""A small data set of drawn wrists, for when there is no real one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from castgan.imaging.files import write_image
from castgan.imaging.radiograph import Radiograph
from castgan.manifests.labels import format_boxes
from castgan.manifests.layouts import MANIFEST
from castgan.manifests.manifest import write_table
from castgan.manifests.sources import Sources
from castgan.runs import write_bytes
from castgan.simulation.casts import add_cast
from castgan.simulation.phantom import Break, draw_phantom


def write_phantoms(folder: Path, count: int, paired: bool = False, height: int = 192) -> None:
    """One patient for each wrist. All have a cast and a target if `paired`; otherwise every second one has a cast."""
    rows = []
    for number in range(count):
        random, name = np.random.default_rng([0, number]), f"{number:04d}.png"
        fracture, has_cast = number % 4 != 2, paired or number % 2 == 1
        phantom = draw_phantom(random, height, Break() if fracture else None)
        images, labels = {"clean": phantom.image}, f"labels/{number:04d}.txt"
        write_bytes(folder / labels, format_boxes(phantom.fracture, with_confidence=False).encode())
        if has_cast:
            images = (images if paired else {}) | {"cast": add_cast(images["clean"], random)}
        for kind, image in images.items():
            write_image(folder / kind / name, Radiograph(np.rint(image * 65535).astype(np.uint16)))
        row = {"image": f"{'cast' if has_cast else 'clean'}/{name}", "target": f"clean/{name}" if paired else ""}
        rows.append(
            row
            | {
                "patient": number,
                "cast": int(has_cast),
                "fracture": int(fracture),
                "labels": labels,
                "source": "phantoms",
            }
        )
    write_table(folder / MANIFEST, pd.DataFrame(rows))


@contextmanager
def or_phantoms(sources: Sources, count: int, write: Callable[[Path, int], None] = write_phantoms) -> Iterator[Sources]:
    """`sources`, or if they name no data, `count` phantoms that are the same each time."""
    if sources.data or not count:
        yield sources
        return
    with TemporaryDirectory() as folder:
        write(Path(folder), count)
        yield replace(sources, data=(Path(folder),))
