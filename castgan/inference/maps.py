"""The folder of `--maps`: each suppressed image's removed layer and doubt, as float TIFFs of its own size."""

import os
from dataclasses import replace
from pathlib import Path

from castgan.errors import ImageError
from castgan.imaging.pictures import encode
from castgan.imaging.radiograph import Radiograph
from castgan.inference.journal import Entry, Journal, sha256
from castgan.inference.outcome import Outcome
from castgan.runs import write_bytes

KINDS = ("removed", "doubt")


class MapFolder:
    """It keeps a journal too, so that no map outlives its result, and no other file is replaced."""

    def __init__(self, folder: Path, overwrite: bool) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.journal, self.overwrite = Journal(folder), overwrite

    def is_current(self, entry: Entry) -> bool:
        wanted = (entry.status == "suppressed", entry.doubt is not None)
        makers = (self.journal.maker_of(_name(entry.image, kind)) for kind in KINDS)
        found = [maker and (maker.input_sha256, maker.recipe) for maker in makers]
        return found == [(entry.input_sha256, entry.recipe) if is_wanted else None for is_wanted in wanted]

    def write(self, entry: Entry, outcome: Outcome) -> None:
        self.remove(entry.image)
        for kind in KINDS:
            if (values := getattr(outcome, kind)) is None:
                continue
            name, content = _name(entry.image, kind), encode(Radiograph(values, stated_white=1), ".tif")
            if os.path.lexists(self.journal.folder / name) and not self.overwrite:
                raise ImageError(f"its map {name} exists, and is not castgan's: give --overwrite to replace it")
            self.journal.add(replace(entry, image=name, status="map", output_sha256=sha256(content)))
            write_bytes(self.journal.folder / name, content)

    def remove(self, image: str) -> None:
        for name in (_name(image, kind) for kind in KINDS):
            if self.journal.maker_of(name):
                (self.journal.folder / name).unlink()


def _name(image: str, kind: str) -> str:
    return f"{image}.{kind}.tif"
