"""castgan data"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, arg

from castgan.cli.parsing import parse, print_json, print_mapping, print_table
from castgan.data.manifest import write_manifest, write_table
from castgan.data.sources import Sources
from castgan.data.splits import Shares, draw_split
from castgan.errors import UsageError


@dataclass(frozen=True)
class SplitFlags(Sources):
    out: Path = Path("split.csv")
    """The table of patients and their parts, for other commands' --split."""
    shares: Shares = (70, 15, 15)
    """Shares of patients for training, validation and test."""
    cast_shares: Shares | None = None
    """Other shares for the patients who have a cast."""
    seed: int = 42
    overwrite: bool = False
    json: bool = False
    """Print the counts as JSON."""


def split(arguments: list[str]) -> int:
    flags = parse("data split", SplitFlags, arguments)
    _keep_existing(flags.out, flags.overwrite)
    table = flags.read()
    table["split"] = draw_split(table, flags.shares, flags.seed, flags.cast_shares)
    write_table(flags.out, table[["source", "patient", "split"]].drop_duplicates())
    counts = (
        table.assign(casts=table["cast"] == "1")
        .groupby(["source", "split"], as_index=False)
        .agg(patients=("patient", "nunique"), images=("image", "size"), casts=("casts", "sum"))
    )
    if flags.json:
        print_json(counts.to_dict("records"))
    else:
        print_table([list(counts), *counts.astype(str).to_numpy().tolist()])
    return 0


@dataclass(frozen=True)
class SortFlags:
    source: Annotated[Positional[Path], arg(metavar="IN")]
    """A folder of images, or a manifest with gaps in its cast column."""
    out: Annotated[Positional[Path], arg(metavar="OUT.csv")]
    """The manifest to write."""
    model: Path | None = None
    """A cast classifier, in place of the bundled one."""
    keep: int | None = None
    """Keep only this many images: those least likely to have a cast."""
    patient_pattern: str | None = None
    """Take the patient from the file name: the first group of this regular expression."""
    overwrite: bool = False
    device: str = "auto"
    json: bool = False
    """Print the counts as JSON."""


def sort(arguments: list[str]) -> int:
    # Here, so that splitting does not wait for torch.
    from castgan.networks.weights import BUNDLED_GATE
    from castgan.translation.inference import Model
    from castgan.translation.sorting import sort_by_cast

    flags = parse("data sort", SortFlags, arguments)
    _keep_existing(flags.out, flags.overwrite)
    if flags.keep is not None and flags.keep < 1:
        raise UsageError("--keep must be at least 1")
    table = Sources((flags.source,), patient_pattern=flags.patient_pattern).read()
    readable = sort_by_cast(table, Model(flags.model or BUNDLED_GATE, "detect", flags.device))
    kept = readable.nsmallest(flags.keep, "cast_probability") if flags.keep else readable
    write_manifest(flags.out, kept)
    casts, failed = int((kept["cast"] == "1").sum()), len(table) - len(readable)
    print_mapping({"images": {"cast": casts, "cast_free": len(kept) - casts, "failed": failed}}, flags.json)
    return 1 if failed else 0


def _keep_existing(table: Path, overwrite: bool) -> None:
    if table.suffix.lower() != ".csv":
        raise UsageError(f"{table} must be named as a .csv file")
    if table.exists() and not overwrite:
        raise UsageError(f"{table} exists, and results may rest on it: give --overwrite to replace it")
