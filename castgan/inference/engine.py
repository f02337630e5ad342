"""A trained network, on whichever engine will finish the job sooner."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from castgan.errors import ImageError, UsageError
from castgan.extras import is_installed, needing
from castgan.imaging.geometry import Placement
from castgan.inference.on_onnx import OnnxRunner, graph_for
from castgan.machine import CORES, HAS_BFLOAT16, has_cuda_driver
from castgan.networks.stored import UPSTREAM_SUFFIXES, Role, read_stored, upstream_side, weights_digest, weights_file
from castgan.settings import Precision

if TYPE_CHECKING:
    from castgan.inference.on_torch import TorchRunner

# Starting torch takes as long as its bfloat16 then saves on so many images for each core, or a GPU on so many.
BFLOAT16_PAYS_FROM, GPU_PAYS_FROM = 48, 16
ENDLESS = sys.maxsize  # as a number of images: so many that start-up does not count


class Engine:
    def __init__(
        self,
        path: Path,
        role: Role,
        device: str = "auto",
        precision: Precision = "auto",
        size: int | None = None,
        images: int | None = None,
    ) -> None:
        """`images` is the size of the job, if that is known."""
        self.runner = runner = _runner(weights_file(path), role, device, precision, images)
        weights, self.digest, self.threads = runner.weights, weights_digest(path), runner.threads
        self.precision = precision
        self.seen, self.view, self.is_checked = weights.seen, weights.view, weights.is_checked
        self.method, self.size = weights.provenance.get("settings", {}).get("method"), size or weights.size
        if size is not None and (size <= 0 or size % runner.size_step):
            raise UsageError(f"this network needs a size that is a multiple of {runner.size_step}")

    @property
    def recipe(self) -> str:
        """Text that changes whenever the results would, by more than an engine's rounding."""
        return f"{self.digest} {self.size} {self.precision}"

    def placement(self, shape: tuple[int, ...]) -> Placement:
        fit, stride = self.runner.fit, self.runner.stride
        return Placement(shape, self.size or upstream_side(stride, shape), fit, stride)

    def predict(self, canvas: np.ndarray) -> np.ndarray:
        values = self.runner(canvas)
        if not np.isfinite(values.sum()):
            raise ImageError("the network's result is not finite: try --precision float32, or other weights")
        return values


def _runner(
    path: Path, role: Role, device: str, precision: Precision, images: int | None
) -> "OnnxRunner | TorchRunner":
    at_once = min(images or 1, CORES)
    if path.suffix.lower() not in UPSTREAM_SUFFIXES and not _prefers_torch(role, device, precision, images):
        weights = read_stored(path)
        if graph := graph_for(weights, role):
            return OnnxRunner(path, weights, role, graph, at_once)
    with needing("train"):
        from castgan.inference.on_torch import TorchRunner
    return TorchRunner(path, role, device, precision, at_once)


def _prefers_torch(role: Role, device: str, precision: Precision, images: int | None) -> bool:
    if device not in ("auto", "cpu") or precision not in ("auto", "float32"):
        return True
    if not is_installed("torch"):
        return False
    if device == "auto" and (images is None or images >= GPU_PAYS_FROM * CORES) and _has_usable_gpu():
        return True
    allows_bfloat16 = HAS_BFLOAT16 and precision == "auto" and role != "detect"
    return allows_bfloat16 and (images or 0) >= BFLOAT16_PAYS_FROM * CORES


def _has_usable_gpu() -> bool:
    if not has_cuda_driver():
        return False
    from castgan.networks.devices import choose_device

    return choose_device("auto").type == "cuda"
