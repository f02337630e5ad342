"""Train YOLO networks. Boxes are arrays in the layout of `scoring.boxes`."""

import json
import shutil
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from castgan import runs
from castgan.detection.predicting import Task, describe
from castgan.detection.process import run_worker
from castgan.detection.settings import DetectorSettings
from castgan.detection.stored import BEST
from castgan.errors import UsageError
from castgan.keys import backbone_key, file_digest, key
from castgan.manifests.labels import format_boxes
from castgan.networks.devices import choose_devices, choose_dtype
from castgan.scoring.boxes import CLASS, NMS_IOU

CHECKPOINT, HISTORY, LOG = "checkpoint.pt", "history.json", "ultralytics.log"
AS_RUN = ("ultralytics", "batch_size", "images_per_step")
CODE = ("detection", "simulation")


@dataclass(frozen=True)
class Hardware:
    device: str = "auto"
    workers: int | None = None
    backbone: Path | None = None
    only_training: str | None = None
    """On a cluster, the one training of a study that this hardware was given for."""


def train_detector(settings: DetectorSettings, rows: pd.DataFrame, out: Path, hardware: Hardware) -> Path:
    """`rows` has a `file` from `make_copies`, its `boxes`, `fingerprints` and `split`. The same call resumes."""
    for part in ("train", "val"):
        if not any(
            (boxes[:, CLASS] == settings.fracture_class).any() for boxes in rows["boxes"][rows["split"] == part]
        ):
            raise UsageError(f"the {part} part of the data has no fracture box (class {settings.fracture_class})")
    classes = 1 + int(np.concatenate(rows["boxes"].tolist())[:, CLASS].max())
    names = [f"images/{part}/{number}.png" for number, part in enumerate(rows["split"])]
    texts = {
        f"labels/{part}/{number}.txt": format_boxes(boxes, with_confidence=False)
        for number, (part, boxes) in enumerate(rows[["split", "boxes"]].values)
    }
    known = ["fracture" if index == settings.fracture_class else f"class {index}" for index in range(classes)]
    texts["data.yaml"] = json.dumps({"train": "images/train", "val": "images/val", "names": known})
    overrides = {"data": out.resolve() / "data" / "data.yaml", "iou": NMS_IOU}
    return _train("detect", settings, rows.assign(name=names), texts, overrides, out, hardware)


def train_cast_classifier(settings: DetectorSettings, rows: pd.DataFrame, out: Path, hardware: Hardware) -> Path:
    """`rows` has `cast` in place of `boxes`, and its files are `squared`."""
    if len(rows.groupby(["split", "cast"])) < 4:
        raise UsageError("the training and validation parts must each hold rows with cast = 1 and with cast = 0")
    kinds = rows["cast"].map({"1": "cast", "0": "clean"})
    names = [
        f"{part}/{kind}/{number}.png" for number, (part, kind) in enumerate(zip(rows["split"], kinds, strict=True))
    ]
    overrides = {"data": out.resolve() / "data", "erasing": 0.0}  # an erased patch could be the cast
    return _train("classify", settings, rows.assign(name=names), {}, overrides, out, hardware)


def seen_by(network: str) -> frozenset[int]:
    """The images that a starting network learned from, if castgan trained it."""
    return describe(Path(network)).seen if _is_own_file(network) else frozenset()


def history_of(weights: Path) -> list[dict[str, Any]]:
    """For each epoch of the run that wrote them: its losses, ultralytics' version, and the batch size really used."""
    file = weights.with_name(HISTORY)
    return runs.read_json(file)["epochs"] if file.exists() else []


def as_run(weights: Path) -> dict[str, Any]:
    """The last epoch's version and sizes."""
    return {name: value for epoch in history_of(weights)[-1:] for name, value in epoch.items() if name in AS_RUN}


def identity(settings: DetectorSettings, hardware: Hardware) -> dict[str, Any]:
    """What decides a run's result, besides its data. A file can be replaced under its name."""
    start = {"start": file_digest(Path(settings.network))} if _is_own_file(settings.network) else {}
    if settings.network == "resnet18":
        start["backbone"] = backbone_key(hardware.backbone)
    return settings.model_dump(mode="json") | start


def _is_own_file(network: str) -> bool:
    return network.endswith(".pt") and Path(network).is_file()


def _train(
    task: Task,
    settings: DetectorSettings,
    rows: pd.DataFrame,
    texts: dict[str, str],
    overrides: dict[str, Any],
    out: Path,
    hardware: Hardware,
) -> Path:
    inputs = {"method": task, "images": key(rows["fingerprints"].tolist(), rows["name"].tolist(), texts)}
    is_over = runs.is_finished(out) and (out / BEST).exists()
    with nullcontext() if is_over else runs.locked(out):  # any number of processes may read a run at once
        has_progress = (out / CHECKPOINT).exists() or (out / BEST).exists()
        runs.claim(out, identity(settings, hardware) | inputs, key(code=CODE), has_progress)
        if is_over:
            return out / BEST
        _lay_out(out / "data", dict(rows[["name", "file"]].values), texts)
        devices, imagenet = choose_devices(hardware.device), settings.network == "resnet18"
        overrides |= settings.for_ultralytics() | {
            "model": Path(__file__).with_name("resnet18.yaml") if imagenet else settings.network,
            "device": _for_ultralytics(devices),
            "workers": 8 if hardware.workers is None else hardware.workers,
            # With amp=True, ultralytics would download a network to check it.
            "amp": devices[0].type == "cuda" and choose_dtype("auto", devices[0]) == torch.bfloat16 and "bf16",
            "save_dir": out.resolve() / "ultralytics",
            "augmentations": [],
            "patience": 0,
            "plots": False,
        }
        job: dict[str, Any] = {"task": task, "overrides": overrides, "run": out.resolve(), "imagenet": imagenet}
        job |= {"backbone": hardware.backbone, "seen": sorted({each for row in rows["fingerprints"] for each in row})}
        job |= settings.model_dump(include={"validate_every", "fracture_class", "cast_chance"})
        run_worker("train", job, len(devices), out / LOG)
        runs.finish(out)
        (out / CHECKPOINT).unlink(missing_ok=True)
        shutil.rmtree(out / "data")
    return out / BEST


def _lay_out(folder: Path, images: dict[str, str], texts: dict[str, str]) -> None:
    """Links, so that an image is stored once however many detectors train on it."""
    if folder.exists() and not (folder / ".castgan").exists():
        raise UsageError(f"{folder} exists, and castgan did not make it: choose another --out")
    for path in folder.glob("[!.]*/"):
        shutil.rmtree(path)
    for name in [".castgan", *images, *texts]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if name in images:
            try:
                (folder / name).hardlink_to(images[name])
            except OSError:  # exFAT and some network shares have no links
                shutil.copyfile(images[name], folder / name)
        else:
            (folder / name).write_text(texts.get(name, ""))


def _for_ultralytics(devices: list[torch.device]) -> str:
    if len(devices) > 1 and len({device.index or 0 for device in devices if device.type == "cuda"}) < len(devices):
        raise UsageError("several devices must be different GPUs, such as cuda:0,cuda:1")
    return ",".join(str(device.index or 0) if device.type == "cuda" else device.type for device in devices)
