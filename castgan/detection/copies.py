"""8-bit copies for ultralytics, which rewrites damaged JPEGs in place and cannot read 16 bits or DICOM."""

import threading
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock

from castgan import runs
from castgan.errors import ImageError
from castgan.imaging.files import read_image
from castgan.imaging.geometry import shrunk
from castgan.imaging.pictures import encode
from castgan.imaging.radiograph import Radiograph, in_8_bits
from castgan.keys import file_digest, key
from castgan.pipeline import each_image

ORIGINAL = "Original"
CODE = ("imaging",)


@dataclass(frozen=True)
class Version:
    """A changed copy of some of a table's rows."""

    rows: Collection[int]
    recipe: str
    """Text that changes whenever `treat` would give another result."""
    treat: Callable[[Radiograph], np.ndarray]
    """Gives the grey image to copy."""


def make_copies(
    table: pd.DataFrame, folder: Path, size: int, versions: dict[str, Version] | None = None, at_once: int = 1
) -> pd.DataFrame:
    """For each row: `fingerprints`, any `fault`, and the file of each version, or "" where it has none.

    Files are named for their source's bytes and their recipe, so an image is decoded only if one is missing.
    """
    versions = {ORIGINAL: Version(table.index, "", lambda image: image.grey())} | (versions or {})
    keys = {name: key(size, version.recipe, code=CODE) for name, version in versions.items()}
    writing = threading.Lock()
    folder.mkdir(parents=True, exist_ok=True)

    def read(row: int) -> tuple[dict, Radiograph | None]:
        source = Path(table.at[row, "image"])
        digest = _digest(source)
        files = {
            name: folder.resolve() / f"{digest}-{keys[name]}.png"
            for name, version in versions.items()
            if row in version.rows
        }
        record = folder / f"{digest}-{key(code=CODE)}.fingerprint"
        if record.exists() and all(file.exists() for file in files.values()):
            return {"files": files, "fingerprint": int(record.read_text())}, None
        image = read_image(source)
        return {"files": files, "fingerprint": image.fingerprint(), "record": record}, image

    def treat(loaded: tuple[dict, Radiograph | None]) -> tuple[dict, dict[Path, np.ndarray]]:
        found, image = loaded
        missing = {name: file for name, file in found["files"].items() if not file.exists()}
        return found, {file: versions[name].treat(image) for name, file in missing.items() if image}

    def write(treated: tuple[dict, dict[Path, np.ndarray]]) -> dict:
        found, greys = treated
        contents = {file: encode(Radiograph(in_8_bits(shrunk(grey, size))), ".png") for file, grey in greys.items()}
        contents |= {found["record"]: str(found["fingerprint"]).encode()} if "record" in found else {}
        for file, content in contents.items():
            with writing, FileLock(folder / ".writing.lock"):  # two rows, or two studies, can hold the same image
                runs.write_bytes(file, content)
        return {name: str(file) for name, file in found["files"].items()} | {"fingerprints": (found["fingerprint"],)}

    results = each_image(table.index, read, treat, write, at_once, name_faults=False)
    rows = [{"fault": str(result)} if isinstance(result, ImageError) else result for _, result in results]
    return pd.DataFrame(rows, table.index, [*versions, "fingerprints", "fault"], dtype=object).fillna("")


def _digest(path: Path) -> str:
    try:
        return file_digest(path)
    except OSError as error:
        raise ImageError(f"{path}: {error.strerror}") from None
