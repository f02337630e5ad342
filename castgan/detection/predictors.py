"""In the child process: show ultralytics' networks castgan's own reading of each image."""

import copy
import json
import threading
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torchvision.ops import batched_nms
from ultralytics import YOLO

from castgan.detection.loading import load, read_record
from castgan.detection.process import PROGRESS
from castgan.errors import ImageError
from castgan.imaging.files import read_image
from castgan.imaging.geometry import shrunk, squared
from castgan.imaging.radiograph import in_8_bits
from castgan.machine import CORES
from castgan.networks.devices import choose_devices
from castgan.pipeline import overlapped
from castgan.progress import LINE_SECONDS, Interval
from castgan.scoring.boxes import LEAST_CONFIDENCE, MOST_BOXES, NMS_IOU

COLUMNS = {"detect": 6, "classify": 1}
# An IoU of 1 suppresses nothing, so that the models' boxes meet before NMS.
EVERY_BOX = {"conf": LEAST_CONFIDENCE, "iou": 1.0, "max_det": 30000}


class Ensembles(threading.local):
    """Each thread has networks of its own, since a detector keeps the last image's grid."""

    def __init__(self, loaded: list[list[YOLO]], task: str, device: torch.device, cores: int) -> None:
        self.ensembles, self.task, self.device, self.cores = copy.deepcopy(loaded), task, device, cores

    def __call__(self, grey: np.ndarray) -> list[np.ndarray]:
        grey, fuse = (grey, _suppressed) if self.task == "detect" else (squared(grey), _cast_probability)
        return [fuse([self._result(model, grey) for model in models]) for models in self.ensembles]

    def _result(self, model: YOLO, grey: np.ndarray) -> Any:
        # Shrunk by averaging, as for training. ultralytics would interpolate, and a cast's weave would alias.
        pixels = in_8_bits(shrunk(grey, int(np.max(model.overrides.get("imgsz", 640)))))
        result = model.predict(np.dstack([pixels] * 3), device=self.device, **EVERY_BOX)[0]
        torch.set_num_threads(self.cores)  # ultralytics sets its own number
        return result


def predict(job: dict[str, Any]) -> None:
    """Save each ensemble's boxes or probabilities. A row starts with its image's number."""
    files, task, device = job["images"], job["task"], choose_devices(job["device"])[0]
    threads = min(len(files), CORES) if device.type == "cpu" else 1
    loaded = [[load(path, task) for path in paths] for paths in job["ensembles"]]
    ensembles = Ensembles(loaded, task, device, max(torch.get_num_threads() // threads, 1))
    found: list[list[np.ndarray]] = [[np.empty((0, 1 + COLUMNS[task]))] for _ in loaded]
    faults, silence = [], Interval(LINE_SECONDS)
    for number, (file, result) in enumerate(overlapped(files, _grey_in, ensembles, lambda each: each, threads)):
        if silence.is_over():
            print(f"{PROGRESS}predicting: {number}/{len(files)}")
        if isinstance(result, ImageError):
            faults.append((number, f"{file}: {str(result).removeprefix(f'{file}: ')}"))
            continue
        for rows, values in zip(found, result, strict=True):
            rows.append(np.insert(values.astype(float), 0, number, axis=1))
    np.savez(job["out"], *map(np.concatenate, found))
    Path(job["faults"]).write_text(json.dumps(faults))


def describe(job: dict[str, Any]) -> None:
    model = load(job["model"], "detect")
    record, arguments = read_record(model.ckpt, job["model"]), model.ckpt.get("train_args") or {}
    found = {"seen": record["seen"], "classes": list(model.names.values()), "epochs": arguments.get("epochs")}
    Path(job["out"]).write_text(json.dumps(found))


def _grey_in(file: str) -> np.ndarray:
    return read_image(Path(file)).grey()


def _suppressed(results: list[Any]) -> np.ndarray:
    boxes = torch.cat([torch.column_stack([r.boxes.xyxyn, r.boxes.conf, r.boxes.cls]) for r in results])
    return boxes[batched_nms(boxes[:, :4], boxes[:, 4], boxes[:, 5], NMS_IOU)[:MOST_BOXES]].cpu().numpy()


def _cast_probability(results: list[Any]) -> np.ndarray:
    return np.mean([r.probs.data[list(r.names.values()).index("cast")].item() for r in results], keepdims=True)[None]
