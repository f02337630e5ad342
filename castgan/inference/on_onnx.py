"""Run a network with ONNX Runtime, on the CPU. A graph holds no weights, so it serves any of its architecture."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from onnxruntime.capi.onnxruntime_pybind11_state import Fail

from castgan.bundled import GRAPHS
from castgan.imaging.geometry import Fit
from castgan.machine import CORES
from castgan.networks.stored import Role, Stored, not_weights

INPUT, ONLY_FATAL = "canvas", 4

onnxruntime.disable_telemetry_events()  # for a program that imported it before castgan


@dataclass(frozen=True)
class Graph:
    """What the torch module would be asked. `castgan.inference.graphs` writes it."""

    file: str
    architecture: dict[str, Any]
    fit: Fit
    stride: int
    size_step: int
    tensors: int


def graph_for(weights: Stored, role: Role) -> Graph | None:
    graphs = (Graph(**each) for each in json.loads(GRAPHS.read_bytes())["graphs"])
    return next(
        (each for each in graphs if each.architecture == weights.architecture and role in weights.networks), None
    )


class OnnxRunner:
    threads = CORES

    def __init__(self, path: Path, weights: Stored, role: Role, graph: Graph, at_once: int) -> None:
        self.weights, self.fit, self.stride, self.size_step = weights, graph.fit, graph.stride, graph.size_step
        tensors = {name: values for name, values in weights.networks[role].items() if values.dtype == np.float32}
        if len(tensors) != graph.tensors:
            raise not_weights(path)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = CORES // at_once, ONLY_FATAL
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # other images need the cores
        options.enable_mem_pattern = False  # it would keep a block for each shape of canvas
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(each) for each in tensors.values()]
        options.add_external_initializers(list(tensors), values)
        try:
            self.session = onnxruntime.InferenceSession(GRAPHS.with_name(graph.file), options, ["CPUExecutionProvider"])
        except Fail:
            raise not_weights(path) from None

    def __call__(self, canvas: np.ndarray) -> np.ndarray:
        return self.session.run(None, {INPUT: canvas[None, None]})[0][0]
