"""castgan data"""

from dataclasses import dataclass
from pathlib import Path

from castgan.cli.parsing import parse, print_json, print_table
from castgan.data.manifest import write_table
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
    if flags.out.exists() and not flags.overwrite:
        raise UsageError(f"{flags.out} exists, and results may rest on it: give --overwrite to replace it")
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
        print_table(list(counts), counts.astype(str).to_numpy().tolist())
    return 0
