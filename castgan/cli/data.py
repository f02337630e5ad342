"""castgan data"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
from tyro.conf import Positional, arg

from castgan.cli.parsing import keep_existing, parse, print_json, print_mapping, print_table
from castgan.errors import UsageError
from castgan.manifests import checks
from castgan.manifests.download import ARTICLE
from castgan.manifests.download import download as fetch
from castgan.manifests.layouts import absent_images
from castgan.manifests.manifest import write_manifest, write_table
from castgan.manifests.sources import Sources
from castgan.manifests.splits import PAPER_SEED, PAPER_SHARES, Shares, draw_split, refuse_one_part
from castgan.progress import console

FAULTS_SHOWN = 5


@dataclass(frozen=True)
class SplitFlags(Sources):
    out: Path = Path("split.csv")
    """The table of patients and their parts, for other commands' --split."""
    shares: Shares = PAPER_SHARES
    """Shares of patients for training, validation and test."""
    cast_shares: Shares | None = None
    """Other shares for the patients who have a cast."""
    seed: int = PAPER_SEED
    """Decides which patient goes where."""
    present_only: bool = False
    """Split only the patients of a partial download, and not all of dataset.csv."""
    overwrite: bool = False
    """Replace the table if it exists."""
    json: bool = False
    """Print the counts as JSON."""


def split(command: str, arguments: list[str]) -> int:
    flags = parse(command, SplitFlags, _data_first(arguments))
    keep_existing(flags.out, flags.overwrite)
    table = flags.gather(with_absent=not flags.present_only)
    table["split"] = draw_split(table, flags.shares, flags.seed, flags.cast_shares)
    if np.count_nonzero(np.add(flags.shares, flags.cast_shares or 0)) > 1:
        refuse_one_part(table)
    if absent := absent_images(table):
        console.print(
            f"{len(absent):,} of the {len(table):,} rows match no file, such as {absent[0]}. They are split too."
        )
    write_table(flags.out, table[["source", "patient", "split"]].drop_duplicates())
    if flags.json:
        print_json(checks.counts(table).to_dict("records"))
    else:
        _print_counts(table)
    return 0


@dataclass(frozen=True)
class CheckFlags(Sources):
    decode: bool = True
    """Read every image, to find damaged ones, and copies in several parts."""
    json: bool = False
    """Print the counts and every fault as JSON."""


def check(command: str, arguments: list[str]) -> int:
    flags = parse(command, CheckFlags, _data_first(arguments))
    table = flags.gather(with_absent=not flags.split, with_repeats=True)
    faults = checks.faults(table, flags.decode)
    if flags.json:
        print_json({"counts": checks.counts(table).to_dict("records")} | faults)
    else:
        _print_counts(table)
        for kind, found in faults.items():
            print(f"{kind.replace('_', ' ')}: {len(found):,}", *found[:FAULTS_SHOWN], sep="\n  ")
    return 1 if any(faults.values()) else 0


@dataclass(frozen=True)
class DownloadFlags:
    out: Annotated[Positional[Path], arg(metavar="OUT")] = Path("data/grazpedwri")
    """The folder for the 16 GB. The same command resumes."""
    only: tuple[str, ...] = ()
    """Fetch only these files, such as dataset.csv or images_part1.zip."""
    article: str = ARTICLE
    """The article's address in figshare's API, or in a mirror of it."""


def download(command: str, arguments: list[str]) -> int:
    flags = parse(command, DownloadFlags, arguments)
    print(f"{flags.out}: fetched {', '.join(fetch(flags.out, flags.only, flags.article)) or 'nothing new'}")
    return 0


@dataclass(frozen=True)
class SortFlags:
    source: Annotated[Positional[Path], arg(metavar="IN")]
    """A folder of images, or a manifest with gaps in its cast column."""
    out: Annotated[Positional[Path], arg(metavar="OUT.csv")]
    """The manifest to write."""
    model: Path | None = None
    """A gate, or a YOLO cast classifier, in place of the bundled gate."""
    keep: int | None = None
    """Keep only this many images: those least likely to have a cast."""
    patient_pattern: str | None = None
    """Take the patient from the file name: the first group of this regular expression."""
    overwrite: bool = False
    """Replace the table if it exists."""
    device: str = "auto"
    """cpu or cuda. By default, a GPU if there is one."""
    json: bool = False
    """Print the counts as JSON."""


def sort(command: str, arguments: list[str]) -> int:
    # Here, so that splitting does not wait for the networks.
    from castgan.bundled import BUNDLED_GATE, or_bundled
    from castgan.detection.stored import is_yolo
    from castgan.inference.gate import Gate
    from castgan.inference.sorting import gate_probabilities, sort_by_cast

    flags = parse(command, SortFlags, arguments)
    keep_existing(flags.out, flags.overwrite)
    if flags.keep is not None and flags.keep < 1:
        raise UsageError("--keep must be at least 1")
    table = Sources((flags.source,), patient_pattern=flags.patient_pattern).read()
    model = or_bundled(flags.model, BUNDLED_GATE)
    if is_yolo(model):
        from castgan.detection import folders

        readable = sort_by_cast(table, folders.cast_probabilities(table, model, flags.device))
    else:
        readable = sort_by_cast(table, gate_probabilities(table, Gate(model, flags.device, len(table))))
    kept = readable.nsmallest(flags.keep, "cast_probability") if flags.keep else readable
    write_manifest(flags.out, kept)
    casts, failed = int((kept["cast"] == "1").sum()), len(table) - len(readable)
    print_mapping({"images": {"cast": casts, "cast_free": len(kept) - casts, "failed": failed}}, flags.json)
    return 1 if failed else 0


def _data_first(arguments: list[str]) -> list[str]:
    """Let `--data` be left out before the first path."""
    return ["--data", *arguments] if arguments and not arguments[0].startswith("-") else arguments


def _print_counts(table: pd.DataFrame) -> None:
    counts = checks.counts(table)
    print_table([list(counts), *counts.astype(str).to_numpy().tolist()])
