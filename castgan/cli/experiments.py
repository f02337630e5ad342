"""castgan experiments"""

import subprocess
import sys
from dataclasses import dataclass

from castgan import runs
from castgan.cli.parsing import parse, print_json, print_table
from castgan.cli.recipes import RecipeFlags, recipe_in
from castgan.detection.process import require_ultralytics
from castgan.manifests.manifest import write_manifest
from castgan.manifests.phantoms import or_phantoms
from castgan.progress import console
from castgan.studies.experiments import MANIFEST, Stage, plan_experiments, smoke_phantoms


@dataclass(frozen=True)
class Flags(RecipeFlags):
    gpus: int = 1
    """Train on this many GPUs."""
    dry_run: bool = False
    """List the stages, and which of them are done."""


def run(command: str, arguments: list[str]) -> int:
    flags, recipe = parse(command, Flags, arguments), recipe_in(arguments)
    out = flags.folder("outputs", "experiments")
    with or_phantoms(flags, smoke_phantoms(recipe)) as sources:
        table, stages = plan_experiments(sources, recipe, out, flags.gpus, flags.backbone)
        if not flags.dry_run:
            require_ultralytics()
            with runs.locked(out):
                write_manifest(out / MANIFEST, table)
                for stage in stages:
                    if not runs.is_finished(stage.folder) and (status := _run(stage, flags)):
                        return status
    rows = [
        {"stage": stage.name, "done": runs.is_finished(stage.folder), "folder": str(stage.folder)} for stage in stages
    ]
    if flags.json:
        print_json(rows)
    else:
        print_table([["Stage", "Done", "Folder"], *([str(value) for value in row.values()] for row in rows)])
    return 0


def _run(stage: Stage, flags: Flags) -> int:
    launcher: list[str] = []
    options = ["--device", flags.device]
    if flags.gpus > 1 and stage.trains_generators:
        launcher = ["torch.distributed.run", "--standalone", f"--nproc-per-node={flags.gpus}", "-m"]
    elif flags.gpus > 1:
        options = ["--device", ",".join(f"cuda:{index}" for index in range(flags.gpus))]
    if flags.backbone and stage.uses_vgg:
        options += ["--backbone", str(flags.backbone)]
    if flags.workers is not None and stage.name != "synthesize":
        options += ["--workers", str(flags.workers)]
    console.print(f"castgan {' '.join(stage.arguments)}")
    command = [sys.executable, "-m", *launcher, "castgan", *stage.arguments, *options]
    if not (status := subprocess.run(command, stdout=sys.__stderr__, check=False).returncode):
        runs.finish(stage.folder)
    return status
