"""castgan study composition and preprocessing"""

from dataclasses import dataclass
from pathlib import Path

from castgan.cli.parsing import print_mapping, show
from castgan.cli.recipes import StudyFlags, parse_with_settings, recipe_in
from castgan.data.phantoms import or_phantoms
from castgan.detection.process import require_ultralytics
from castgan.detection.yolo import Hardware
from castgan.errors import UsageError
from castgan.reports.tables import scores_table
from castgan.studies.composition import study_composition
from castgan.studies.preprocessing import RETRAINED, study_preprocessing
from castgan.studies.training_sets import TrainingSetSettings, real_percents, synthetic_percents
from castgan.studies.workbench import Workbench
from castgan.translation.inference import Model
from castgan.translation.suppressor import Suppressor


@dataclass(frozen=True)
class DetectorFlags(StudyFlags):
    detectors: Path | None = None
    """Where detectors are kept and reused. By default in --out, or in the composition study's folder beside it."""


def composition(arguments: list[str]) -> int:
    flags, settings, bench, out = _detector_study("composition", arguments)
    if flags.dry_run:
        return _list_detectors(flags, settings, "composition")
    if len(flags.models) > 1:
        raise UsageError("give one --model, the CycleGAN that paints the synthetic casts")
    painter = Model(flags.models[0], "paint", flags.device) if flags.models else None
    with or_phantoms(flags, settings.phantoms, paired=False) as sources:
        results = study_composition(settings, sources, bench, painter, out)
    return show(results, _ap_tables(results), out, flags.json)


def preprocessing(arguments: list[str]) -> int:
    flags, settings, bench, out = _detector_study("preprocessing", arguments)
    if flags.dry_run:
        return _list_detectors(flags, settings, "preprocessing")
    with or_phantoms(flags, settings.phantoms, paired=False) as sources:
        results = study_preprocessing(settings, sources, bench, _suppressors(flags), out)
    return show(results, _ap_tables(results), out, flags.json)


def _detector_study(name: str, arguments: list[str]) -> tuple[DetectorFlags, TrainingSetSettings, Workbench, Path]:
    defaults = TrainingSetSettings.from_recipe(recipe_in(arguments), "detector", "composition")
    flags, settings = parse_with_settings(f"study {name}", DetectorFlags, defaults, arguments)
    out = flags.folder("outputs", name)
    beside = out.with_name(out.name.replace("preprocessing", "composition")) / "detectors"
    folder = flags.detectors or (beside if beside.is_dir() else out / "detectors")
    if not flags.dry_run:
        require_ultralytics()
    return flags, settings, Workbench(folder, Hardware(flags.device, flags.workers, flags.backbone)), out


def _list_detectors(flags: StudyFlags, settings: TrainingSetSettings, name: str) -> int:
    sets = [*real_percents(settings), *(synthetic_percents(settings) if name == "composition" else [RETRAINED])]
    stages = ["export the images", *(f"train and apply the {each} detector" for each in sets), "score and report"]
    print_mapping(
        {"settings": settings.model_dump(mode="json"), "stages": dict(enumerate(stages, start=1))}, flags.json
    )
    return 0


def _suppressors(flags: StudyFlags) -> dict[str, Suppressor]:
    """The user's models, by method where that tells them apart, and last the bundled one."""
    models = [Suppressor(path, device=flags.device) for path in flags.models]
    methods = [{"cyclegan": "CycleGAN", "pix2pix": "Pix2Pix"}.get(model.model.method) for model in models]
    names = [
        method if method and methods.count(method) == 1 else str(path)
        for method, path in zip(methods, flags.models, strict=True)
    ]
    return dict(zip(names, models, strict=True)) | {"Bundled": Suppressor(device=flags.device)}


def _ap_tables(results: dict) -> dict[str, list[list[str]]]:
    return {
        f"{found['images']} {group} images": scores_table(found["scores"]) for group, found in results["images"].items()
    }
