"""The child process. `process.run_worker` sets up its environment."""

import json
import os
import shutil
import signal
import sys
import threading
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torchvision.models.resnet import BasicBlock
from torchvision.ops import batched_nms

THREADS = torch.get_num_threads()  # before ultralytics changes it

from ultralytics import YOLO, settings  # noqa: E402
from ultralytics.utils.downloads import GITHUB_ASSETS_NAMES  # noqa: E402

from castgan.detection.process import JOB  # noqa: E402
from castgan.detection.trainers import TRAINERS, read_record  # noqa: E402
from castgan.errors import UsageError  # noqa: E402
from castgan.imaging.geometry import shrunk  # noqa: E402
from castgan.scoring.boxes import LEAST_CONFIDENCE, MOST_BOXES, NMS_IOU  # noqa: E402

TRACKERS = ("sync", "clearml", "comet", "dvc", "mlflow", "raytune", "tensorboard", "wandb")


def train(job: dict[str, Any]) -> None:
    network = job["overrides"]["model"]
    if network in GITHUB_ASSETS_NAMES and not Path(network).exists():
        network = str(Path(torch.hub.get_dir(), "ultralytics", network))  # or it would land in the current folder
    elif network.endswith(".pt"):
        network = _plainly_named(network)
    trainer = TRAINERS[job["task"]](overrides=job["overrides"] | {"model": network})
    torch.set_num_threads(THREADS)
    trainer.train()


def predict(job: dict[str, Any]) -> None:
    """Save each ensemble's boxes or probabilities. A row starts with its image's number."""
    ensembles = [[_load(path, job["task"]) for path in paths] for paths in job["ensembles"]]
    found: list[list[np.ndarray]] = [[] for _ in ensembles]
    for number, path in enumerate(job["images"]):
        image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_GRAYSCALE)
        for rows, models in zip(found, ensembles, strict=True):
            # An IoU of 1 suppresses nothing, so that the models' boxes meet before NMS.
            options = {"conf": LEAST_CONFIDENCE, "iou": 1.0, "max_det": 30000, "device": job["device"]}
            results = [model.predict(_fitted(image, model), **options)[0] for model in models]
            torch.set_num_threads(THREADS)
            values = _suppressed(results) if job["task"] == "detect" else _cast_probability(results)
            rows.append(np.insert(values.astype(float), 0, number, axis=1))
    np.savez(job["out"], *map(np.concatenate, found))


def describe(job: dict[str, Any]) -> None:
    model = _load(job["model"], "detect")
    record, arguments = read_record(model.ckpt, job["model"]), model.ckpt.get("train_args") or {}
    found = {"seen": record["seen"], "classes": list(model.names.values()), "epochs": arguments.get("epochs")}
    Path(job["out"]).write_text(json.dumps(found))


def _load(path: str, task: str) -> YOLO:
    try:
        model = YOLO(_plainly_named(path))
    except TypeError:
        raise UsageError(f"{path} is damaged, or does not hold only an ultralytics network") from None
    read_record(model.ckpt, path)
    if model.task != task or (task == "classify" and "cast" not in model.names.values()):
        raise UsageError(f"{path} is not a {'detector' if task == 'detect' else 'classifier with a class named cast'}")
    return model


def _plainly_named(path: str) -> str:
    """ultralytics drops apostrophes from a path, and then looks for the file on GitHub."""
    if not Path(path).is_file():
        raise UsageError(f"there are no weights at {path}")
    return str(shutil.copyfile(path, Path(os.environ[JOB]).with_name("weights.pt")))


def _fitted(image: np.ndarray, model: YOLO) -> np.ndarray:
    """Shrunk by averaging, as for training. ultralytics would interpolate, and a cast's weave would alias."""
    return np.dstack([shrunk(image, int(np.max(model.overrides.get("imgsz", 640))))] * 3)


def _suppressed(results: list[Any]) -> np.ndarray:
    boxes = torch.cat([torch.column_stack([r.boxes.xyxyn, r.boxes.conf, r.boxes.cls]) for r in results])
    return boxes[batched_nms(boxes[:, :4], boxes[:, 4], boxes[:, 5], NMS_IOU)[:MOST_BOXES]].cpu().numpy()


def _cast_probability(results: list[Any]) -> np.ndarray:
    return np.mean([r.probs.data[list(r.names.values()).index("cast")].item() for r in results], keepdims=True)[None]


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    settings.update(dict.fromkeys(TRACKERS, False))
    torch.serialization.add_safe_globals([BasicBlock])
    try:
        action = {"train": train, "predict": predict, "describe": describe}[sys.argv[1]]
        action(json.loads(Path(os.environ[JOB]).read_text()))
    except UsageError as error:
        print(error)
        sys.exit(error.exit_status)
