"""castgan study architectures and safety"""

from dataclasses import dataclass
from pathlib import Path

import torch

from castgan.cli.parsing import print_mapping, show
from castgan.cli.recipes import StudyFlags, parse_with_settings, recipe_in
from castgan.data.phantoms import or_phantoms
from castgan.networks.devices import keep_freed_memory
from castgan.networks.layers import count_parameters
from castgan.networks.weights import BUNDLED_GATE, BUNDLED_MODEL
from castgan.reports.safety import safety_tables
from castgan.reports.tables import medians_table
from castgan.studies.architectures import GENERATORS, ArchitecturesSettings, compare_architectures
from castgan.studies.safety import SafetySettings, study_safety
from castgan.training.loop import Run
from castgan.translation.suppressor import Suppressor


@dataclass(frozen=True)
class SafetyFlags(StudyFlags):
    gate: Path | None = None
    """A cast classifier, in place of the bundled one."""


def architectures(arguments: list[str]) -> int:
    defaults = ArchitecturesSettings.from_recipe(recipe_in(arguments), "pix2pix", "architectures")
    flags, settings = parse_with_settings("study architectures", StudyFlags, defaults, arguments)
    with torch.device("meta"):
        networks = {
            name: settings.for_generator(generator).architecture.build() for name, generator in GENERATORS.items()
        }
    if flags.dry_run:
        counts = {name: count_parameters(network) for name, network in networks.items()}
        print_mapping(
            {"settings": settings.model_dump(mode="json", exclude={"generator"}), "parameters": counts}, flags.json
        )
        return 0

    keep_freed_memory()
    run = Run(flags.folder("outputs", "architectures"), None, flags.backbone, flags.device, flags.workers)
    with or_phantoms(flags, settings.phantoms, paired=True) as sources:
        results = compare_architectures(settings, sources, run, flags.models)
    if results is None:
        return 0
    tables = {
        f"{found['count']} {kind} pairs": medians_table(found["summary"]) for kind, found in results["pairs"].items()
    }
    return show(results, tables, run.out, flags.json)


def safety(arguments: list[str]) -> int:
    defaults = SafetySettings.from_recipe(recipe_in(arguments), "safety")
    flags, settings = parse_with_settings("study safety", SafetyFlags, defaults, arguments)
    if flags.dry_run:
        print_mapping({"settings": settings.model_dump(mode="json")}, flags.json)
        return 0

    keep_freed_memory()
    paths = {str(path): path for path in flags.models} or {"The bundled model": BUNDLED_MODEL}
    models = {
        name: Suppressor(path, gate=flags.gate or BUNDLED_GATE, device=flags.device) for name, path in paths.items()
    }
    out = flags.folder("outputs", "safety")
    with or_phantoms(flags, settings.phantoms, paired=False) as sources:
        results = study_safety(settings, sources, models, out, flags.backbone)
    return show(results, safety_tables(results), out, flags.json)
