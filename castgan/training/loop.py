"""The training loop, for every method, on one device or many."""

import copy
import math
import os
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from accelerate import Accelerator
from torch.utils.data import DataLoader, Subset

from castgan import runs
from castgan.data.datasets import Example, Examples
from castgan.data.rows import pixels_digest, with_fingerprints
from castgan.data.splits import hold_out_validation
from castgan.errors import CastganError, UsageError
from castgan.networks.weights import BEST, Weights, load_weights
from castgan.reports.progress import console
from castgan.training.method import Method
from castgan.training.monitor import Monitor
from castgan.training.state import TrainingState, start_accelerator

CHECKPOINT, LAST = "checkpoint.pt", "last.safetensors"
LOG_EVERY_STEPS = 10  # reading a loss makes the host wait for the GPU
SHEET_COLUMNS = 8


@dataclass(frozen=True)
class Run:
    """The files and hardware of one run. None of this is stored in the weights."""

    out: Path
    init: Path | None = None
    backbone: Path | None = None
    device: str = "auto"
    workers: int | None = None


def train(method: Method, table: pd.DataFrame, run: Run, inherited: frozenset[int] = frozenset()) -> TrainingState:
    """Train on `table`, or go on from the checkpoint in `run.out`. `inherited` is what the pairs' makers saw."""
    settings = method.settings
    accelerator = start_accelerator(run.device, settings.precision)
    is_main = accelerator.is_main_process

    table = hold_out_validation(table, settings.seed)
    if is_main and not (table["split"] == "test").any():
        console.print("The data has no test part, so no study can test on it later. `castgan data split` makes one.")
    table = with_fingerprints(method.usable(table[table["split"] != "test"]))
    training = method.examples(table[table["split"] == "train"], training=True)
    validation = method.examples(table[table["split"] == "val"], training=False)
    if training is None:
        raise UsageError(f"the training part of the data must hold {method.needs}")
    if validation is None and is_main:
        console.print("The data has no validation part, so the last weights will count as the best.")

    seen = inherited | frozenset(fingerprint for row in table["fingerprints"] for fingerprint in row)
    method.load_backbones(run.backbone)
    if run.init:
        seen |= _start_from(load_weights(run.init), method)
    images_per_step = settings.batch_size * settings.accumulate * accelerator.num_processes
    total_steps = settings.steps or math.ceil(settings.epochs * training.epoch_length / images_per_step)
    identity = settings.model_dump(mode="json") | {"method": method.name, "processes": accelerator.num_processes}
    weights = Weights(
        settings.architecture, settings.size, {}, {"settings": identity, "versions": runs.versions()}, seen
    )

    with ExitStack() as stack:
        if is_main:
            stack.enter_context(runs.locked(run.out))
            inputs = {"data": pixels_digest(table), "init": run.init and str(run.init.resolve())}
            runs.claim(
                run.out,
                identity | inputs,
                has_progress=any((run.out / name).exists() for name in (CHECKPOINT, LAST, BEST)),
            )
        state = TrainingState(method, accelerator, total_steps)
        if (run.out / CHECKPOINT).exists():
            state.load(run.out / CHECKPOINT)
        if is_main:
            console.print(
                f"{method.name}: from step {state.step} to {total_steps}, {images_per_step} images each, in "
                f"{accelerator.num_processes} {accelerator.device.type} process(es), into {run.out}"
            )
        monitor = stack.enter_context(Monitor(run.out, method.name, state.step, total_steps)) if is_main else None
        draws = range(state.step * images_per_step, total_steps * images_per_step)
        batches = iter(load_batches(training, draws, settings.batch_size, accelerator, run.workers))

        while state.step < total_steps:
            learning_rate = state.learning_rate
            losses = state.advance(list(islice(batches, settings.accumulate)))
            checkpoint_due = state.step % settings.validate_every == 0 or state.step == total_steps
            if state.step % LOG_EVERY_STEPS and not checkpoint_due:
                continue

            figures = {name: loss.item() for name, loss in accelerator.reduce(losses, "mean").items()}
            if not math.isfinite(sum(figures.values())) or (checkpoint_due and not state.is_finite()):
                raise CastganError(
                    f"the loss is not finite at step {state.step}. Any earlier checkpoint and weights in {run.out} "
                    "are untouched; try a new --out with a lower --learning-rate"
                )
            if monitor:
                monitor.trained(state.step, figures | {"learning_rate": learning_rate})
            if not checkpoint_due:
                continue

            figures, sheet = _validate(state, validation or training, scored=validation is not None)
            is_best = validation is None or figures["error"] < state.best_error
            if is_best and state.step > settings.settle_share * total_steps:
                state.best_error = figures.get("error", math.inf)
            if monitor:
                # Weights go first: after a kill between the two, the resumed run writes the same ones again.
                for name in (BEST, LAST) if is_best else (LAST,):
                    _snapshot(weights, state, figures).save(run.out / name)
                monitor.validated(state.step, figures, sheet, is_best)
            state.save(run.out / CHECKPOINT)
    accelerator.wait_for_everyone()
    accelerator.free_memory()
    return state


def load_batches(
    examples: Examples, draws: range, batch_size: int, accelerator: Accelerator, workers: int | None = 0
) -> Iterable[Example]:
    """This process's share of `draws`. On a CPU the network needs every core, so no worker is started."""
    on_gpu = accelerator.device.type == "cuda"
    if workers is None:
        workers = min((os.cpu_count() or 1) // accelerator.num_processes, 8) if on_gpu else 0
    loader = DataLoader(Subset(examples, draws), batch_size, num_workers=workers, pin_memory=on_gpu)
    return accelerator.prepare(loader)


@torch.no_grad()
def _validate(state: TrainingState, examples: Examples, scored: bool) -> tuple[dict[str, float], np.ndarray]:
    """The averaged networks' figures, and a sheet with a column for each of the first examples."""
    method, accelerator = state.method, state.accelerator
    count = min(examples.epoch_length, method.settings.validation_images if scored else SHEET_COLUMNS)
    measured = []
    columns: list[torch.Tensor] = []
    state.averaged.eval()
    for batch in load_batches(examples, range(count), 1, accelerator):
        with accelerator.autocast():
            measurements, pictures = method.measure(state.averaged, batch)
        measured.append(accelerator.gather_for_metrics(measurements))
        if len(columns) < SHEET_COLUMNS:
            columns.append(torch.cat(pictures, dim=2)[0, 0])
    state.averaged.train()
    sheet = ((torch.cat(columns, dim=1).clamp(-1, 1) + 1) * 127.5).round().byte().cpu().numpy()
    figures = method.summarise({name: torch.cat([batch[name] for batch in measured]) for name in measured[0]})
    return figures if scored else {}, sheet


def _start_from(weights: Weights, method: Method) -> frozenset[int]:
    """Load the networks that `weights` has, and return what they have seen."""
    theirs, ours = vars(weights.architecture), vars(method.settings.architecture)
    if differences := [f"{key} is {theirs[key]}, not {ours[key]}" for key in ours if theirs[key] != ours[key]]:
        raise UsageError(f"--init has another architecture than these settings: its {'; its '.join(differences)}")
    for role in method.networks.keys() & weights.networks.keys():
        method.networks[role].load_state_dict(weights.networks[role])
    return weights.seen


def _snapshot(weights: Weights, state: TrainingState, figures: dict[str, float]) -> Weights:
    stored = copy.deepcopy(state.averaged).half() if state.settings.store_float16 else state.averaged
    networks = {role: network.state_dict() for role, network in stored.items()}
    provenance = weights.provenance | {"step": state.step, "validation": figures}
    return replace(weights, networks=networks, provenance=provenance)
