"""ultralytics' trainers, with atomic files, an exact resume, and weights that hold no path."""

import copy
import json
import os
import random
from functools import partial
from pathlib import Path
from typing import Any

import torch
import ultralytics
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only
from ultralytics.engine.trainer import BaseTrainer
from ultralytics.models.yolo.classify import ClassificationTrainer
from ultralytics.models.yolo.detect import DetectionTrainer
from ultralytics.utils import LOCAL_RANK, RANK
from ultralytics.utils.downloads import GITHUB_ASSETS_NAMES
from ultralytics.utils.torch_utils import init_seeds, torch_distributed_zero_first, unwrap_model

from castgan.detection.loading import FORMAT_VERSION, plainly_named, read_record
from castgan.detection.process import JOB, PROGRESS
from castgan.detection.stored import BEST
from castgan.detection.yolo import CHECKPOINT, HISTORY
from castgan.errors import CastganError
from castgan.networks.backbones import pretrained
from castgan.networks.devices import choose_dtype
from castgan.progress import LINE_SECONDS, Interval
from castgan.runs import atomic, require_known_format, write_json
from castgan.simulation.augmenting import add_cast

RESNET18 = "resnet18.tv_in1k"
HOLD_PATHS = ("model", "data", "project", "name", "save_dir", "pretrained")


class Resumable(BaseTrainer):
    """On several GPUs, each process has a trainer of its own."""

    best_fitness: float | None

    def __init__(self, *arguments: Any, **options: Any) -> None:
        self.job = json.loads(Path(os.environ[JOB]).read_text())
        self.run = Path(self.job["run"])
        self.history: list[dict[str, Any]] = []
        self.silence = Interval(LINE_SECONDS)
        super().__init__(*arguments, **options)
        self.add_callback("on_train_epoch_start", Resumable.reseed)
        self.add_callback("on_train_batch_end", Resumable.report_progress)

    def setup_model(self) -> dict[str, Any] | None:
        with torch_distributed_zero_first(LOCAL_RANK):  # so that only one process downloads the weights
            start = super().setup_model()
        self.job["seen"] = sorted({*self.job["seen"], *read_record(start, self.job["overrides"]["model"])["seen"]})
        return start

    def reseed(self) -> None:
        """Make an epoch's order and augmentation follow from its number alone."""
        seed = hash((self.args.seed, self.epoch, RANK)) % 2**31
        init_seeds(seed, self.args.deterministic)
        dataset = self.train_loader.dataset
        for index in getattr(dataset, "buffer", ()):  # the recent images, from which mosaics are made
            dataset.ims[index] = None
        getattr(dataset, "buffer", []).clear()
        self.train_loader.generator.manual_seed(seed)
        self.train_loader.reset()
        self.batches_done = 0

    def report_progress(self) -> None:
        self.batches_done += 1
        if RANK <= 0 and self.silence.is_over():
            batches = f"batch {self.batches_done} of {len(self.train_loader)}"
            print(f"{PROGRESS}epoch {self.epoch + 1} of {self.epochs}, {batches}")

    def validate(self) -> tuple[dict[str, float] | None, float | None]:
        self.improved = False
        if (self.epochs - self.epoch - 1) % self.job["validate_every"]:
            return self.metrics, self.fitness
        best = self.best_fitness
        metrics, fitness = super().validate()
        if metrics is not None:
            fitness = self.fitness_of(fitness)
            self.improved = best is None or fitness >= best
            self.best_fitness = fitness if self.improved else best
            figures = [
                f"{name[8:].removesuffix('(B)')} {value:.3f}"
                for name, value in metrics.items()
                if name[:8] == "metrics/"
            ]
            print(f"{PROGRESS}epoch {self.epoch + 1} of {self.epochs}, {', '.join(figures)}{' (best)' * self.improved}")
        return metrics, fitness

    def fitness_of(self, over_all_classes: float) -> float:
        return float(over_all_classes)

    def save_model(self) -> bool:
        losses = {name.removeprefix("train/"): value for name, value in self.label_loss_items(self.tloss).items()}
        self.history.append({"epoch": self.epoch + 1, "losses": losses} | self._as_run())
        write_json(self.run / HISTORY, {"epochs": self.history})
        if self.improved:
            self._save_weights()
        if not self.stop:  # ultralytics cannot resume a run with no epoch left
            state = {name: part.state_dict() for name, part in self._parts().items()}
            state |= {
                "epoch": self.epoch,
                "updates": self.ema.updates,
                "best": self.best_fitness,
                "history": self.history,
            }
            with atomic(self.run / CHECKPOINT) as unfinished:
                torch.save(state | {"format_version": FORMAT_VERSION}, unfinished)
        return True

    def resume_training(self, unused: object) -> None:
        if (self.run / CHECKPOINT).exists():
            state = torch.load(self.run / CHECKPOINT, map_location="cpu", weights_only=True)
            require_known_format(self.run / CHECKPOINT, state["format_version"], FORMAT_VERSION)
            for name, part in self._parts().items():
                part.load_state_dict(state[name])
            self.start_epoch, self.ema.updates, self.best_fitness = state["epoch"] + 1, state["updates"], state["best"]
            self.history = state.get("history", [])
            model = unwrap_model(self.model)
            model.criterion = model.init_criterion()
            for _ in range(self.start_epoch * hasattr(model.criterion, "update")):  # an end-to-end head's schedule
                model.criterion.update()

    def _handle_nan_recovery(self, epoch: int) -> bool:
        """A second try would meet the same seeds."""
        if not self.loss.isfinite():
            raise CastganError(f"the loss is not finite in epoch {epoch + 1}; try a lower --learning-rate")
        return False

    def final_eval(self) -> None:
        """castgan scores the weights itself."""

    def _as_run(self) -> dict[str, Any]:
        """ultralytics halves a batch that does not fit in memory, and cuts one that is larger than the data."""
        batch_size = self.train_loader.batch_size * max(self.world_size, 1)
        sizes = {"batch_size": batch_size, "images_per_step": batch_size * self.accumulate}
        return {"ultralytics": ultralytics.__version__} | sizes

    def _parts(self) -> dict[str, Any]:
        model = unwrap_model(self.model)
        return {"model": model, "ema": self.ema.ema, "optimizer": self.optimizer, "scaler": self.scaler}

    def _save_weights(self) -> None:
        network = copy.deepcopy(self.ema.ema).half().to(memory_format=torch.contiguous_format)
        arguments = {name: value for name, value in vars(self.args).items() if name not in HOLD_PATHS}
        network.args, network.criterion = arguments, None
        network.yaml.pop("yaml_file", None)
        record = {"format_version": FORMAT_VERSION, "epoch": self.epoch + 1, "seen": self.job["seen"]} | self._as_run()
        with atomic(self.run / BEST) as unfinished:
            torch.save({"model": network, "train_args": arguments, "epoch": -1, "castgan": record}, unfinished)


def _at_times_in_cast(dataset: Any, chance: float, index: int) -> dict[str, Any]:
    example = type(dataset).get_image_and_label(dataset, index)
    if random.random() < chance:  # ultralytics seeds this generator
        example["img"] = add_cast(example["img"], random.getrandbits(62))
    return example


class Detector(Resumable, DetectionTrainer):
    def get_model(self, cfg: Any = None, weights: nn.Module | None = None, verbose: bool = True) -> nn.Module:
        model = super().get_model(cfg, weights, verbose)
        if self.job["imagenet"]:
            file = self.job["backbone"]
            layers = pretrained(RESNET18, file and Path(file)).children()
            for ours, theirs in zip(model.model[0].m, layers, strict=False):
                ours.load_state_dict(theirs.state_dict())
        return model

    def build_dataset(self, img_path: str, mode: str = "train", batch: int | None = None) -> Any:
        dataset = super().build_dataset(img_path, mode, batch)
        if mode == "train" and self.job["cast_chance"]:  # its own augmentations come after a mosaic has joined limbs
            dataset.get_image_and_label = partial(_at_times_in_cast, dataset, self.job["cast_chance"])
        return dataset

    def _setup_train(self) -> None:
        super()._setup_train()
        if self.device.type == "cpu" and choose_dtype("auto", self.device) == torch.bfloat16:
            # ultralytics mixes precisions only on GPUs. The loss stays in float32.
            halved = torch.autocast("cpu", torch.bfloat16)(self.model.to(memory_format=torch.channels_last).predict)
            self.model.predict = lambda images: tree_map_only(Tensor, Tensor.float, halved(images))

    def fitness_of(self, over_all_classes: float) -> float:
        boxes = self.validator.metrics.box
        return float(dict(zip(boxes.ap_class_index, boxes.ap, strict=True)).get(self.job["fracture_class"], 0))


class Classifier(Resumable, ClassificationTrainer):
    pass


TRAINERS = {"detect": Detector, "classify": Classifier}


def train(job: dict[str, Any]) -> None:
    network, threads = job["overrides"]["model"], torch.get_num_threads()
    if network in GITHUB_ASSETS_NAMES and not Path(network).exists():
        network = str(Path(torch.hub.get_dir(), "ultralytics", network))  # or it would land in the current folder
    elif network.endswith(".pt"):
        network = plainly_named(network)
    trainer = TRAINERS[job["task"]](overrides=job["overrides"] | {"model": network})
    torch.set_num_threads(threads)  # ultralytics has set its own number
    trainer.train()
