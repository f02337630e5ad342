"""Share GPUs among threads that each bring one image."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

import torch
from torch import Tensor

Lane = Callable[[list[Tensor]], Tensor]
"""Runs a network on one device, and returns a result for each image."""
Request = tuple[Tensor, Future[Tensor]]

LARGEST_BATCH = 8


class Batcher:
    """Each lane has a thread, which takes the oldest waiting image and others of its size."""

    def __init__(self, lanes: list[Lane]) -> None:
        self.waiting: list[Request] = []
        self.largest_batch, self.lock = LARGEST_BATCH, threading.Lock()
        own, unclaimed = threading.local(), list(lanes)
        self.own = own
        self.threads = ThreadPoolExecutor(len(lanes), initializer=lambda: setattr(own, "lane", unclaimed.pop()))

    def __call__(self, image: Tensor) -> Tensor:
        result: Future[Tensor] = Future()
        with self.lock:
            self.waiting.append((image, result))
        self.threads.submit(self._serve)
        return result.result()

    def _serve(self) -> None:
        with self.lock:
            if not self.waiting:
                return
            alike = [request for request in self.waiting if request[0].shape == self.waiting[0][0].shape]
            # cuDNN plans each new shape at length, so batches come only in powers of two.
            batch = alike[: min(1 << len(alike).bit_length() - 1, self.largest_batch)]
            self.waiting = [request for request in self.waiting if all(request is not taken for taken in batch)]
        self._run(batch)

    def _run(self, batch: list[Request]) -> None:
        try:
            for (_, result), output in zip(batch, self.own.lane([image for image, _ in batch]), strict=True):
                result.set_result(output)
            return
        except Exception as error:
            if len(batch) == 1 or not isinstance(error, torch.OutOfMemoryError):
                for _, result in batch:
                    result.set_exception(error)
                return
        # Outside the handler, whose traceback would keep the failed batch's memory.
        half = self.largest_batch = len(batch) // 2
        self._run(batch[:half])
        self._run(batch[half:])
