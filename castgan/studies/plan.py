"""The paper's stages as commands. A stage's folder is named for all that decides it, so none is ever stale."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from castgan import runs
from castgan.data.labels import label_file, require_labels
from castgan.data.sources import Sources
from castgan.data.splits import with_three_parts
from castgan.networks.weights import BUNDLED_GATE, BUNDLED_MODEL
from castgan.settings import read_recipe

DONE = ".done"


@dataclass(frozen=True)
class Stage:
    name: str
    arguments: list[str]
    folder: Path
    manifest: Path
    uses_vgg: bool
    uses_torchrun: bool

    @property
    def is_done(self) -> bool:
        return (self.folder / DONE).exists()

    def mark_done(self) -> None:
        runs.write_bytes(self.folder / DONE, b"")


def smoke_phantoms(recipe: Path | None) -> int:
    return read_recipe(recipe).get("detector", {}).get("phantoms", 0) if recipe else 0


def plan_experiments(sources: Sources, recipe: Path | None, out: Path, gpus: int) -> tuple[pd.DataFrame, list[Stage]]:
    """The rows with their parts, which every stage reads from `manifest`, and the stages in order."""
    table, tables = with_three_parts(sources.read()), read_recipe(recipe) if recipe else {}
    require_labels(table)
    images = [runs.file_digest(Path(image)) for image in table["image"]]
    images_key = runs.digest([images, table.drop(columns=["image", "labels"]).to_dict("list")])
    labels_key = runs.digest([path and label_file(Path(path)).read_bytes() for path in table["labels"]])
    manifest, stages = out / ".castgan-manifest.csv", []

    def add(command: str, sections: list[str], depends_on: list[object], *options: object) -> Path:
        name = command.split()[-1]
        key = runs.digest([images_key, depends_on, [tables.get(section) for section in sections]])
        folder, is_pix2pix_like = out / f"{name}-{key[:8]}", name in ("cyclegan", "pix2pix", "architectures")
        settings = ["--recipe", recipe] * bool(recipe and sections)
        arguments = [*command.split(), *options, *settings, *["--out"] * bool(sections), folder]
        stages.append(
            Stage(name, list(map(str, arguments)), folder, manifest, is_pix2pix_like, is_pix2pix_like and gpus > 1)
        )
        return folder

    cyclegan = add("train cyclegan", ["cyclegan"], [gpus], "--data", manifest)
    pairs = add("synthesize", [], [cyclegan.name], "--model", cyclegan, manifest)
    pix2pix = add("train pix2pix", ["pix2pix"], [pairs.name], "--data", pairs)
    add("study architectures", ["pix2pix", "architectures"], [pairs.name], "--data", pairs)
    sections, shared = (
        ["detector", "composition"],
        ("--data", manifest, "--detectors", out / "detectors", "--model", cyclegan),
    )
    add("study composition", sections, [labels_key, cyclegan.name], *shared)
    add(
        "study preprocessing",
        sections,
        [labels_key, pix2pix.name, *map(runs.file_digest, (BUNDLED_MODEL, BUNDLED_GATE))],
        *shared,
        pix2pix,
    )
    return table, stages
