"""The paper's stages as commands. A stage's folder is named for the key of all that decides it, so none is stale."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from castgan import inference
from castgan.bundled import BUNDLED_GATE, BUNDLED_MODEL
from castgan.keys import backbone_key, key
from castgan.manifests.labels import label_file, require_labels
from castgan.manifests.sources import Sources
from castgan.manifests.splits import with_three_parts
from castgan.settings import SIMULATION, Settings, read_recipe
from castgan.studies.architectures.settings import ArchitecturesSettings
from castgan.training import loop
from castgan.training.methods.cyclegan import CycleGANSettings
from castgan.training.methods.pix2pix_settings import Pix2PixSettings

STUDY_CODE = (*loop.CODE, *inference.CODE, "detection", "scoring", "studies")
GENERATOR_STAGES: dict[str, type[Settings]] = {
    "cyclegan": CycleGANSettings,
    "pix2pix": Pix2PixSettings,
    "architectures": ArchitecturesSettings,
}
MANIFEST = ".castgan-manifest.csv"


@dataclass(frozen=True)
class Stage:
    name: str
    arguments: list[str]
    folder: Path
    trains_generators: bool
    """It then runs under torchrun."""
    uses_vgg: bool


def smoke_phantoms(recipe: Path | None) -> int:
    return read_recipe(recipe).get("detector", {}).get("phantoms", 0) if recipe else 0


def plan_experiments(
    sources: Sources, recipe: Path | None, out: Path, gpus: int, backbone: Path | None
) -> tuple[pd.DataFrame, list[Stage]]:
    """The rows with their parts, which every stage reads from `out / MANIFEST`, and the stages in order."""
    table, tables = with_three_parts(sources.read()), read_recipe(recipe) if recipe else {}
    require_labels(table)
    images = key(list(map(Path, table["image"])), table.drop(columns=["image", "labels"]).to_dict("list"))
    labels = key([path and label_file(Path(path)).read_bytes() for path in table["labels"]])
    manifest, stages = out / MANIFEST, []

    def add(command: str, sections: list[str], inputs: list[object], *options: object) -> Path:
        kind, name = command.split()[0], command.split()[-1]
        code = {"train": loop.CODE, "synthesize": inference.CODE, "study": STUDY_CODE}[kind]
        folder = out / f"{name}-{key(images, inputs, [tables.get(section) for section in sections], code=code)[:8]}"
        settings = ["--recipe", recipe] if recipe and sections else []
        arguments = [*command.split(), *options, *settings, *(["--out"] if sections else []), folder]
        own = GENERATOR_STAGES.get(name)
        uses_vgg = bool(own and "backbone" not in own.from_recipe(recipe, *sections).without_effect())
        stages.append(Stage(name, list(map(str, arguments)), folder, bool(own), uses_vgg))
        return folder

    cyclegan = add("train cyclegan", ["cyclegan"], [gpus, backbone_key(backbone)], "--data", manifest)
    pairs = add("synthesize", [], [cyclegan.name], "--model", cyclegan, manifest)
    pix2pix = add("train pix2pix", ["pix2pix", SIMULATION], [pairs.name], "--data", pairs)
    add("study architectures", ["pix2pix", "architectures", SIMULATION], [pairs.name], "--data", pairs)
    sections = ["detector", "composition"]
    shared = "--data", manifest, "--detectors", out / "detectors", "--model", cyclegan
    add("study composition", sections, [labels, cyclegan.name], *shared)
    suppressors = [pix2pix.name, BUNDLED_MODEL, BUNDLED_GATE]
    add("study preprocessing", [*sections, "preprocessing"], [labels, suppressors], *shared, pix2pix)
    return table, stages
