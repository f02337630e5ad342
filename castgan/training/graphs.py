"""Record a GPU's work on one batch and replay it, since launching the kernels takes longer than running them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from castgan.training.examples.base import Example

REHEARSALS = 2  # cuDNN must have chosen its algorithms before anything is recorded

Backward = Callable[[Example], dict[str, Tensor]]


@dataclass
class _Recording:
    batch: Example
    losses: dict[str, Tensor] = field(default_factory=dict)
    gradients: list[Tensor | None] = field(default_factory=list)
    graph: torch.cuda.CUDAGraph = field(default_factory=torch.cuda.CUDAGraph)


class Replayed:
    """Calls `backward`, which returns a batch's losses and leaves their gradients in `weights`.

    `backward` must never wait for the GPU. Only batches shaped like the first are replayed.
    """

    def __init__(self, backward: Backward, weights: Iterable[nn.Parameter]) -> None:
        self.backward, self.weights = backward, list(weights)
        self.stream = torch.cuda.Stream()
        self.shapes: dict[str, torch.Size] = {}
        self.rehearsals = 0
        self.recording: _Recording | None = None

    def __call__(self, batch: Example) -> dict[str, Tensor]:
        shapes = {name: images.shape for name, images in batch.items()}
        self.shapes = self.shapes or shapes
        if shapes != self.shapes:
            return self.backward(batch)
        if self.rehearsals < REHEARSALS:
            return self._rehearse(batch)
        self.recording = recording = self.recording or self._record(batch)
        for name, images in batch.items():
            recording.batch[name].copy_(images)
        recording.graph.replay()
        for weight, gradient in zip(self.weights, recording.gradients, strict=True):
            weight.grad = gradient
        return recording.losses

    def _rehearse(self, batch: Example) -> dict[str, Tensor]:
        self.rehearsals += 1
        torch.cuda.synchronize()
        with torch.cuda.stream(self.stream):
            losses = self.backward(batch)
        torch.cuda.synchronize()
        return losses

    def _record(self, batch: Example) -> _Recording:
        recording = _Recording({name: images.clone() for name, images in batch.items()})
        # The loader's thread goes on pinning memory, which by default would spoil the recording.
        with torch.cuda.graph(recording.graph, stream=self.stream, capture_error_mode="thread_local"):
            recording.losses = self.backward(recording.batch)
        recording.gradients = [weight.grad for weight in self.weights]
        return recording
