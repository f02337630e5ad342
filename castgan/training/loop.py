"""The training loop, for every method, on one device or many."""

import copy
import math
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd

from castgan import runs
from castgan.errors import CastganError, UsageError
from castgan.keys import backbone_key, key
from castgan.manifests.rows import pixels_digest, with_fingerprints
from castgan.manifests.splits import hold_out_validation, without_test_part
from castgan.networks.families import FAMILIES
from castgan.networks.stored import BEST, LAST, weights_digest
from castgan.networks.weights import Weights, load_weights
from castgan.progress import Interval, console
from castgan.training.agreement import pooled, require_same_start
from castgan.training.batches import training_batches
from castgan.training.clock import Deadline
from castgan.training.interrupts import deferred_signals, raise_for
from castgan.training.method import Method
from castgan.training.monitor import Monitor
from castgan.training.state import TrainingState, start_accelerator
from castgan.training.validation import validate

CHECKPOINT = "checkpoint.pt"
CODE = ("imaging", "networks", "simulation", "training")
CHECKPOINT_SECONDS = 600
LOG_EVERY_STEPS = 10  # reading a loss makes the host wait for the GPU


@dataclass(frozen=True)
class Run:
    """The files and hardware of one run. None of this is stored in the weights."""

    out: Path
    init: Path | None = None
    backbone: Path | None = None
    device: str = "auto"
    workers: int | None = None
    seconds: float | None = None
    """For one process: end sooner than the settings say, with the learning rate's fall, to be done in this time."""


def train(
    method: Method, table: pd.DataFrame, run: Run, inherited: frozenset[int] = frozenset(), warn: bool = True
) -> TrainingState:
    """Train on `table`, or go on from the checkpoint in `run.out`. `inherited` is what the pairs' makers saw."""
    settings = method.settings
    accelerator = start_accelerator(run.device, settings.precision)
    is_main = accelerator.is_main_process

    table = without_test_part(hold_out_validation(table, settings.seed), warn and is_main)
    table = with_fingerprints(method.usable(table))
    training = method.examples(table[table["split"] == "train"], training=True)
    validation = method.examples(table[table["split"] == "val"], training=False)
    if training is None:
        raise UsageError(f"the training part of the data must hold {method.needs}")
    if validation is None and is_main:
        console.print("The data has no validation part, so the last weights will count as the best.")

    seen = inherited | frozenset(fingerprint for row in table["fingerprints"] for fingerprint in row)
    method.load_backbones(run.backbone)
    if not run.init:
        method.pretrain(run.backbone)
    start = load_weights(run.init) if run.init else None
    if start:
        seen |= _start_from(start, method)
    method.begin()
    images_per_step = settings.batch_size * settings.accumulate * accelerator.num_processes
    total_steps = settings.steps or math.ceil(settings.epochs * training.epoch_length / images_per_step)
    identity = settings.model_dump(mode="json") | {"method": method.name, "processes": accelerator.num_processes}
    provenance = {"settings": identity, "versions": runs.versions()}
    weights = Weights(
        method.architecture,
        settings.size,
        {},
        provenance,
        seen | method.seen_by_teachers,
        method.details,
        settings.view,
        bool(start and start.is_checked),
    )
    validate_every = settings.validate_every or math.ceil(training.epoch_length / images_per_step)

    inputs, is_over = identity | inputs_of(table, run), has_ended(run.out)

    with ExitStack() as stack:
        if is_main:
            if not is_over:  # a run that has ended is only read, which any number of processes may do at once
                stack.enter_context(runs.locked(run.out))
            has_progress = any((run.out / name).exists() for name in (CHECKPOINT, LAST, BEST))
            runs.claim(run.out, inputs, key(code=CODE), has_progress)
        state = TrainingState(method, accelerator, total_steps)
        if (run.out / CHECKPOINT).exists():
            state.load(run.out / CHECKPOINT)
        require_same_start(inputs, state.step, is_over)
        if is_main:
            end = f"for {run.seconds / 60:.3g} minutes" if run.seconds else f"to {total_steps}"
            console.print(
                f"{method.name}: from step {state.step} {end}, {images_per_step} images each, in "
                f"{accelerator.num_processes} {accelerator.device.type} process(es), into {run.out}"
            )
        if is_over:
            accelerator.free_memory()
            return state
        if is_main:
            (run.out / runs.FINISHED).unlink(missing_ok=True)  # left from a run whose checkpoint was deleted
        monitor = stack.enter_context(Monitor(run.out, method.name, state.step, total_steps)) if is_main else None
        deadline = Deadline(run.seconds, state.step) if run.seconds else None
        numbers = range(state.step * settings.accumulate, total_steps * settings.accumulate)
        loading = training_batches(training, numbers, settings.batch_size, accelerator, run.workers, method.echoes)
        first = list(islice(loading, 1))  # filling the cache takes minutes, in which a signal should act at once
        noted = stack.enter_context(deferred_signals())
        batches, unsaved = chain(first, stack.enter_context(closing(loading))), Interval(CHECKPOINT_SECONDS)

        while state.step < state.total_steps:
            learning_rate = state.learning_rate
            losses = state.advance(list(islice(batches, settings.accumulate)))
            if deadline:
                state.total_steps = deadline.last_step(state.step, total_steps)
            signals, is_time = pooled(accelerator, noted, unsaved.is_over())
            validation_due = state.step % validate_every == 0 or state.step == state.total_steps
            checkpoint_due = validation_due or is_time or bool(signals)
            if state.step % LOG_EVERY_STEPS and not checkpoint_due:
                continue

            figures = {name: loss.item() for name, loss in accelerator.reduce(losses, "mean").items()}
            if not math.isfinite(sum(figures.values())) or (checkpoint_due and not state.is_finite()):
                raise CastganError(
                    f"the loss is not finite at step {state.step}. Any earlier checkpoint and weights in {run.out} "
                    "are untouched; try a new --out with a lower --learning-rate"
                )
            if monitor:
                last_step = deadline.likely_last_step(state.step, total_steps) if deadline else total_steps
                monitor.trained(state.step, last_step, figures | {"learning_rate": learning_rate})
            if validation_due:
                _keep_weights(
                    state, weights, validate(state, validation or training, scored=validation is not None), monitor
                )
            if checkpoint_due:
                state.save(run.out / CHECKPOINT)  # after the weights: if killed between, a run writes the same again
                accelerator.wait_for_everyone()  # a launcher kills all processes once one has left
            if signals:
                break
        if is_main and state.step >= state.total_steps:
            runs.finish(run.out)
        raise_for(pooled(accelerator, noted)[0])
    accelerator.wait_for_everyone()
    accelerator.free_memory()
    return state


def has_ended(folder: Path) -> bool:
    return runs.is_finished(folder) and (folder / CHECKPOINT).exists()


def inputs_of(table: pd.DataFrame, run: Run) -> dict[str, str | None]:
    """What decides a run besides its settings and code, by content. Sources count by which rows share one."""
    return {
        "data": pixels_digest(table),
        "sources": key(pd.factorize(table["source"])[0].tolist(), list(table.get("body_part", ()))),
        "start": weights_digest(run.init) if run.init else None,
        "backbone": backbone_key(run.backbone),
    }


def _start_from(weights: Weights, method: Method) -> frozenset[int]:
    """Load the networks that `weights` has, and return what they have seen."""
    theirs, ours = vars(weights.architecture), vars(method.architecture)
    if weights.is_checked and weights.view != method.settings.view:
        raise UsageError(f"--init has results that castgan checks in the {weights.view} view, so that view must stay")
    their_kind, our_kind = FAMILIES.get(theirs["family"]), FAMILIES.get(ours["family"])
    only_gains_maps = bool(their_kind and our_kind and our_kind is not their_kind and issubclass(our_kind, their_kind))
    ours = ours | {"family": theirs["family"]} if only_gains_maps else ours
    if differences := [f"{name} is {theirs[name]}, not {ours[name]}" for name in ours if theirs[name] != ours[name]]:
        raise UsageError(f"--init has another architecture than these settings: its {'; its '.join(differences)}")
    for role in method.networks.keys() & weights.networks.keys():
        method.networks[role].load_state_dict(weights.networks[role], strict=not only_gains_maps)
    return weights.seen


def _keep_weights(
    state: TrainingState, weights: Weights, validated: tuple[dict[str, float], np.ndarray], monitor: Monitor | None
) -> None:
    figures, sheet = validated
    is_best = not figures or figures["error"] < state.best_error
    if is_best and state.step > state.settings.settle_share * state.total_steps:
        state.best_error = figures.get("error", math.inf)
    if monitor:
        stored = copy.deepcopy(state.averaged).half() if state.settings.store_float16 else state.averaged
        networks = {role: network.state_dict() for role, network in stored.items()}
        snapshot = replace(
            weights, networks=networks, provenance=weights.provenance | {"step": state.step, "validation": figures}
        )
        for name in (BEST, LAST) if is_best else (LAST,):
            snapshot.save(monitor.folder / name)
        monitor.validated(state.step, figures, sheet, is_best)
