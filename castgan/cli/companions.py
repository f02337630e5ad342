"""The three companion studies."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from castgan import runs
from castgan.cli.parsing import print_mapping, show
from castgan.cli.recipes import RecipeFlags, parse_with_settings, recipe_in
from castgan.data.phantoms import or_phantoms
from castgan.data.planted import write_planted
from castgan.detection.process import require_ultralytics
from castgan.detection.yolo import Hardware
from castgan.networks.devices import keep_freed_memory
from castgan.networks.weights import BUNDLED_MODEL
from castgan.reports.page import publish
from castgan.settings import PRESETS
from castgan.studies.companion import CompanionSettings, Study
from castgan.studies.modalities import Modalities, ModalitySettings
from castgan.studies.test_sets import TestSets, TestSetSettings
from castgan.studies.two_stage import TwoStage, TwoStageSettings
from castgan.studies.workbench import Workbench
from castgan.translation.suppressor import Suppressor


@dataclass(frozen=True)
class Flags(RecipeFlags):
    model: Path | None = None
    """The weights that suppress casts, in place of the bundled model."""


def _run(name: str, study: type[Study], kind: type[CompanionSettings], arguments: list[str]) -> int:
    defaults = kind.from_recipe(recipe_in(arguments) or PRESETS["paper"], name)
    flags, settings = parse_with_settings(f"study {name}", Flags, defaults, arguments)
    if flags.dry_run:
        nested = {key: getattr(settings, key).model_dump(mode="json") for key in ("classifier", "detector")}
        print_mapping({"settings": settings.model_dump(mode="json", exclude=set(nested))} | nested, flags.json)
        return 0

    if getattr(settings, "detectors", True):
        require_ultralytics()
    keep_freed_memory()
    out, suppressor = flags.folder("outputs", name), Suppressor(flags.model or BUNDLED_MODEL, device=flags.device)
    bench = Workbench(out / "models", Hardware(flags.device, flags.workers, flags.backbone))
    with or_phantoms(flags, settings.phantoms, paired=False, write=write_planted) as sources, runs.locked(out):
        found, report = study(settings, sources.read(), bench, suppressor).run()
        results, sections = runs.results_of(name, settings.model_dump(mode="json")) | found, list(report)
        publish(out, results, study.title, sections)
    return show(results, {f"{each.title}. {each.text}": each.table for each in sections if each.table}, out, flags.json)


test_sets = partial(_run, "test-sets", TestSets, TestSetSettings)
two_stage = partial(_run, "two-stage", TwoStage, TwoStageSettings)
modalities = partial(_run, "modalities", Modalities, ModalitySettings)
