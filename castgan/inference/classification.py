"""Apply classifiers, alone or as an ensemble."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.utils.data import default_collate

from castgan.errors import ImageError, UsageError
from castgan.imaging.files import read_image, write_image
from castgan.imaging.geometry import shrunk
from castgan.imaging.preparation import as_channel
from castgan.imaging.radiograph import Radiograph, in_8_bits
from castgan.inference.on_torch import share_cores
from castgan.machine import CORES
from castgan.networks.classifier import Classifier, inputs_of
from castgan.networks.devices import choose_device
from castgan.networks.weights import load_weights
from castgan.pipeline import each_image
from castgan.reports.overlays import overlay

BATCH, PICTURE_SIDE_PX = 32, 768


class Ensemble:
    def __init__(self, models: Sequence[Path], device: str = "auto") -> None:
        """A run folder with folds stands for all of them."""
        members = [load_weights(path) for model in models for path in sorted(model.glob("fold-*/")) or [model]]
        if any(member.architecture.family != "timm" for member in members) or not members:
            raise UsageError(
                "give classifiers from `castgan train classifier --network`. A gate serves `castgan data sort`"
            )
        first, self.device = members[0], choose_device(device)
        if any((member.details, member.size) != (first.details, first.size) for member in members):
            raise UsageError("the models of an ensemble must share their classes, size and preprocessing")
        self.architecture, self.details = first.architecture, first.details
        self.shape = first.size or 0, int(first.details["width"] or first.size or 0)
        self.networks = [
            member.network("classify").to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
            for member in members
        ]

    def probabilities(self, rows: pd.DataFrame) -> np.ndarray:
        """(models, rows, classes), for rows as in `inputs_of` takes them."""
        with torch.inference_mode():
            return self.each(rows, lambda network, *inputs: network(*inputs).sigmoid())

    def grad_cam(self, rows: pd.DataFrame) -> np.ndarray:
        """(rows, classes, H, W), averaged over the models."""
        return self.each(rows, Classifier.grad_cam).mean(axis=0)

    def each(self, rows: pd.DataFrame, apply: Callable[..., Tensor]) -> np.ndarray:
        return np.stack(
            [apply_to_rows(network, rows, self.architecture.in_channels, apply) for network in self.networks]
        )


def apply_to_rows(
    network: torch.nn.Module, rows: pd.DataFrame, channels: int, apply: Callable[..., Tensor]
) -> np.ndarray:
    device, records, outputs = next(network.parameters()).device, rows.to_dict("records"), []
    for start in range(0, len(records), BATCH):
        batch = {
            name: tensor.to(device)
            for name, tensor in default_collate(
                [inputs_of(row, channels) for row in records[start : start + BATCH]]
            ).items()
        }
        outputs.append(apply(network, batch["images"] / 255, batch.get("text")).detach().cpu())
    return torch.cat(outputs).numpy()


def classify_files(ensemble: Ensemble, names: dict[Path, str], pictures: Path | None) -> list[list[object]]:
    """For each file: its name, each class's probability, and any fault. `pictures` is a folder for Grad-CAM."""
    if ensemble.architecture.in_channels > 1 or ensemble.architecture.width:
        raise UsageError("this classifier also needs masks, heatmaps or reports, so only its study can apply it")

    at_once = min(len(names), CORES) if ensemble.device.type == "cpu" else 1

    def read(path: Path) -> tuple[str, np.ndarray, pd.DataFrame]:
        grey = read_image(path).grey()
        pixels = as_channel(grey, ensemble.shape, ensemble.details["equalise"])
        return names[path], shrunk(grey, PICTURE_SIDE_PX) if pictures else grey, pd.DataFrame({"pixels": [pixels]})

    def classify(loaded: tuple[str, np.ndarray, pd.DataFrame]) -> list[float]:
        name, grey, row = loaded
        share_cores(at_once)
        probabilities = ensemble.probabilities(row).mean(axis=0)[0]
        if pictures:
            picture = overlay(grey, ensemble.grad_cam(row)[0, probabilities.argmax()])
            write_image(pictures / f"{name}.grad-cam.png", Radiograph(in_8_bits(picture)))
        return probabilities.astype(float).round(6).tolist()

    rows: list[list[object]] = []
    for path, result in each_image(names, read, classify, at_once=at_once):
        if isinstance(result, ImageError):
            rows.append(
                [names[path], *[None] * len(ensemble.details["classes"]), str(result).removeprefix(f"{path}: ")]
            )
        else:
            rows.append([names[path], *result, ""])
    return rows
