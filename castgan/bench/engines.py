"""Networks without files: castgan beside the fastest other engines, and beside the machine's limit."""

import sys
from collections import deque
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from castgan.bench import plain
from castgan.bench.clock import mean_seconds, seconds
from castgan.inference.engine import ENDLESS, Engine
from castgan.inference.portable import as_onnx, with_instance_norms
from castgan.machine import keep_freed_memory
from castgan.networks.devices import choose_device, choose_dtype
from castgan.networks.families import build
from castgan.networks.weights import load_weights
from castgan.pipeline import overlapped

ENGINES = {"ONNX Runtime": "onnxruntime", "OpenVINO": "openvino"}


def installed() -> list[str]:
    return [name for name, module in ENGINES.items() if find_spec(module) and find_spec("onnxscript")]


def plain_network(model: Path, count: int, device_name: str) -> float:
    """Seconds for each square canvas that goes from memory through the network and back."""
    weights, device = load_weights(model), choose_device(device_name)
    network, canvas = weights.network("remove").to(device), _canvas(weights.size or 0)
    network = plain.PlainUNet(network).eval() if weights.architecture.family == "unet" else network
    with torch.no_grad():
        return mean_seconds(lambda: network(torch.from_numpy(canvas)[None, None].to(device)).cpu(), count)


def castgan_network(path: Path, count: int, device_name: str) -> tuple[float, float]:
    """The same, and the share of the device's convolution peak that this is."""
    keep_freed_memory()
    model, architecture = Engine(path, "remove", device_name, images=ENDLESS), load_weights(path).architecture
    canvases = [_canvas(model.size or 0)] * count

    def run() -> None:
        deque(overlapped(canvases, np.asarray, model.predict, len, model.threads), maxlen=0)

    run()  # the first batch of each size is planned at length
    each = seconds(run) / count
    with torch.device("meta"), FlopCounterMode(display=False) as counter:
        build(architecture)(torch.empty(1, 1, *canvases[0].shape))
    return each, counter.get_total_flops() / each / _peak_flops(choose_device(device_name))


def write_onnx(model: Path, file: Path) -> None:
    weights = load_weights(model)
    file.write_bytes(as_onnx(plain.PlainUNet(with_instance_norms(weights.network("remove"))), weights.size or 0, False))


def engine_network(engine: str, file: Path, side: int, count: int) -> float:
    """Each engine at its defaults, which for OpenVINO include bfloat16 where the processor has it."""
    inputs = {"radiograph": _canvas(side)[None, None]}
    if engine == "OpenVINO":
        sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # it would report the import
        import openvino

        compiled = openvino.Core().compile_model(file, "CPU")
        return mean_seconds(lambda: compiled(inputs), count)
    import onnxruntime

    session = onnxruntime.InferenceSession(file, providers=["CPUExecutionProvider"])
    return mean_seconds(lambda: session.run(None, inputs), count)


@torch.inference_mode()
def _peak_flops(device: torch.device) -> float:
    """The best rate of a wide 3 x 3 convolution, in the precision that castgan uses."""
    side, dtype = 64 if device.type == "cpu" else 512, choose_dtype("auto", device)
    image, kernel = (
        torch.randn(shape, device=device).to(dtype, memory_format=torch.channels_last)
        for shape in ((2, 256, side, side), (256, 256, 3, 3))
    )
    fastest = min(seconds(lambda: torch.conv2d(image, kernel, padding=1)) for _ in range(20))
    return 2 * image.numel() * kernel[0].numel() / fastest


def _canvas(side: int) -> np.ndarray:
    return np.random.default_rng(0).random((side, side), np.float32)
