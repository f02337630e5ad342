"""The paper's stages as commands. A stage's folder is named for the key of all that decides it, so none is stale."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile
from pathlib import Path

import pandas as pd

from castgan import inference
from castgan.bundled import BUNDLED_GATE, BUNDLED_MODEL, or_bundled
from castgan.detection import yolo
from castgan.detection.stored import is_yolo, yolo_file
from castgan.errors import UsageError
from castgan.keys import backbone_key, key
from castgan.manifests.labels import label_file, require_labels
from castgan.manifests.manifest import read_table, write_manifest
from castgan.manifests.sources import Sources
from castgan.manifests.splits import with_three_parts
from castgan.networks.stored import weights_file
from castgan.settings import SIMULATION, Settings, read_recipe
from castgan.studies.architectures.settings import ArchitecturesSettings
from castgan.training import loop
from castgan.training.methods.cyclegan import CycleGANSettings
from castgan.training.methods.pix2pix_settings import Pix2PixSettings

PAPER_CLEANEST = 10_000
STUDY_CODE = (*loop.CODE, *inference.CODE, *yolo.CODE, "reports", "scoring", "studies")
CODE = {
    "train classifier": (*yolo.CODE, "imaging"),
    "data sort": (*yolo.CODE, *inference.CODE),
    "train cyclegan": loop.CODE,
    "synthesize": inference.CODE,
    "train pix2pix": loop.CODE,
}
GENERATOR_STAGES: dict[str, type[Settings]] = {
    "cyclegan": CycleGANSettings,
    "pix2pix": Pix2PixSettings,
    "architectures": ArchitecturesSettings,
}
DETECTORS_FLAG = "--detectors"
VERDICTS, SORTED, CHOSEN = "verdicts.csv", "sorted.csv", "chosen.csv"


@dataclass(frozen=True)
class Request:
    generator_data: Sources
    detector_data: Sources | None
    """None where one data set serves both."""
    recipe: Path | None
    out: Path
    gpus: int
    backbone: Path | None
    cleanest: int
    cast_classifier: Path | None


@dataclass(frozen=True)
class Stage:
    name: str
    arguments: list[str]
    folder: Path
    trains: bool
    trains_generators: bool
    """It then runs under torchrun."""
    uses_vgg: bool
    afterwards: Callable[[], None] = lambda: None
    """Called in every run, also when the stage was done before."""

    @property
    def is_study(self) -> bool:
        return self.arguments[0] == "study"


@dataclass(frozen=True)
class Data:
    manifest: Path
    digest: str
    """Of all that the manifest says of its images, but their labels."""


@dataclass
class Plan:
    request: Request
    manifests: dict[Path, pd.DataFrame] = field(default_factory=dict)
    """The rows with their parts, to be written before the first stage."""
    stages: dict[str, Stage] = field(default_factory=dict)
    detector_manifest: Path = Path()

    def data(self, name: str, sources: Sources) -> Data:
        table = with_three_parts(sources.read())
        require_labels(table)
        manifest = self.request.out / f".castgan-{name}.csv"
        self.manifests[manifest] = table
        return Data(
            manifest, key(list(map(Path, table["image"])), table.drop(columns=["image", "labels"]).to_dict("list"))
        )

    def labels(self, data: Data) -> str:
        return key([path and label_file(Path(path)).read_bytes() for path in self.manifests[data.manifest]["labels"]])

    def has_unknown_casts(self, data: Data) -> bool:
        return bool((self.manifests[data.manifest]["cast"] == "").any())

    def needed_by(self, stage: Stage) -> frozenset[str]:
        """The earlier stages whose folders it reads, or whose detectors it reuses."""
        paths = [Path(argument) for argument in stage.arguments]
        return frozenset(
            other.name
            for other in takewhile(lambda other: other is not stage, self.stages.values())
            if any(path.is_relative_to(other.folder) for path in paths)
            or (DETECTORS_FLAG in stage.arguments and DETECTORS_FLAG in other.arguments)
        )

    def folder(self, name: str, command: str, inputs: list[object]) -> Path:
        return self.request.out / f"{name}-{key(inputs, code=CODE.get(command, STUDY_CODE))[:8]}"

    def training(self, command: str, sections: list[str], inputs: list[object], *options: object) -> Path:
        """Add a stage that reads these tables of the recipe."""
        recipe, name = self.request.recipe, command.split()[-1]
        tables = read_recipe(recipe) if recipe else {}
        folder = self.folder(name, command, [inputs, [tables.get(section) for section in sections]])
        arguments = [*command.split(), *options, *(["--recipe", recipe] if recipe else []), "--out", folder]
        own = GENERATOR_STAGES.get(name)
        uses_vgg = bool(own and "backbone" not in own.from_recipe(recipe, *sections).without_effect())
        self.stages[name] = Stage(name, list(map(str, arguments)), folder, True, bool(own), uses_vgg)
        return folder

    def applying(self, name: str, folder: Path, *arguments: object, then: Callable[[], None] = lambda: None) -> None:
        self.stages[name] = Stage(name, list(map(str, arguments)), folder, False, False, False, then)


def smoke_phantoms(recipe: Path | None) -> int:
    return read_recipe(recipe).get("detector", {}).get("phantoms", 0) if recipe else 0


def plan_experiments(request: Request) -> Plan:
    plan = Plan(request)
    own = plan.data("manifest", request.generator_data)
    labelled = plan.data("detector-manifest", request.detector_data) if request.detector_data else own
    if not any(plan.manifests[labelled.manifest]["labels"]):
        raise UsageError("the detectors' data names no label files: give labelled images as --detector-data")
    labels, classifier = plan.labels(labelled), _cast_classifier(plan, labelled)

    sorted_own = _sort(plan, "sort", own, *classifier)
    with_casts = sorted_own if plan.has_unknown_casts(own) else own
    if labelled is own:
        labelled = with_casts
    elif plan.has_unknown_casts(labelled):
        labelled = _sort(plan, "sort-detector-data", labelled, *classifier)
    plan.detector_manifest = labelled.manifest

    inputs: list[object] = [with_casts.digest, request.gpus, backbone_key(request.backbone)]
    cyclegan = plan.training("train cyclegan", ["cyclegan"], inputs, "--data", with_casts.manifest)
    pairs = plan.folder("synthesize", "synthesize", [cyclegan.name, sorted_own.digest, request.cleanest])
    plan.applying("synthesize", pairs, "synthesize", "--model", cyclegan, sorted_own.manifest.with_name(CHOSEN), pairs)
    pix2pix = plan.training("train pix2pix", ["pix2pix", SIMULATION], [pairs.name], "--data", pairs)
    plan.training("study architectures", ["pix2pix", "architectures", SIMULATION], [pairs.name], "--data", pairs)

    sections, inputs = ["detector", "composition"], [labelled.digest, labels, cyclegan.name]
    shared = "--data", labelled.manifest, DETECTORS_FLAG, request.out / "detectors", "--model", cyclegan
    plan.training("study composition", sections, inputs, *shared)
    inputs = [*inputs, pix2pix.name, BUNDLED_MODEL, BUNDLED_GATE]
    plan.training("study preprocessing", [*sections, "preprocessing"], inputs, *shared, pix2pix)
    return plan


def _write_sorted(table: pd.DataFrame, folder: Path, cleanest: int) -> None:
    """From the stage's verdicts and today's rows, since the images may have moved since it ran."""
    verdicts = read_table(folder / VERDICTS, required=("cast", "cast_probability"))
    table = table.assign(**{name: verdicts[name].to_numpy() for name in ("cast", "cast_probability")})
    write_manifest(folder / SORTED, table)
    # The casts stay listed. None is painted on, but each tells whether a generator has seen its patient.
    doubts = table["cast_probability"][table["cast"] == "0"].astype(float)
    write_manifest(folder / CHOSEN, table.drop(doubts.sort_values(kind="stable").index[cleanest:]))


def _cast_classifier(plan: Plan, labelled: Data) -> tuple[Path, object]:
    """Its path, and what tells it from another. The paper trains one on the detectors' data."""
    given, recipe = plan.request.cast_classifier, plan.request.recipe
    if given is None and recipe and "yolo_classifier" in read_recipe(recipe):
        options = "--kind", "yolo", "--data", labelled.manifest
        folder = plan.training("train classifier", ["yolo_classifier"], [labelled.digest], *options)
        return folder, folder.name
    model = or_bundled(given, BUNDLED_GATE)
    return model, yolo_file(model) if is_yolo(model) else weights_file(model)


def _sort(plan: Plan, name: str, data: Data, model: Path, identity: object) -> Data:
    folder = plan.folder(name, "data sort", [data.digest, identity])
    arguments = "data", "sort", data.manifest, folder / VERDICTS, "--model", model, "--overwrite"
    then = partial(_write_sorted, plan.manifests[data.manifest], folder, plan.request.cleanest)
    plan.applying(name, folder, *arguments, then=then)
    return Data(folder / SORTED, folder.name)
