"""Overlap reading, computing and writing, with a fixed number of images in memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from castgan.errors import ImageError

Item = TypeVar("Item")
Read = TypeVar("Read")
Computed = TypeVar("Computed")
Result = TypeVar("Result")

THREADS = min(os.cpu_count() or 1, 8)


def overlapped(
    items: Iterable[Item],
    read: Callable[[Item], Read],
    compute: Callable[[Read], Computed],
    write: Callable[[Computed], Result],
) -> Iterator[tuple[Item, Result | ImageError]]:
    """Each item in order, with its result or its fault. `compute` runs in this thread, and the others in a pool."""
    with ThreadPoolExecutor(THREADS) as pool:

        def finish(reading: Future[Read]) -> Future[Result]:
            try:
                return pool.submit(write, compute(reading.result()))
            except ImageError as error:
                failed: Future[Result] = Future()
                failed.set_exception(error)
                return failed

        reads = _ahead((item, pool.submit(read, item)) for item in items)
        for item, writing in _ahead((item, finish(reading)) for item, reading in reads):
            try:
                yield item, writing.result()
            except ImageError as error:
                yield item, error


def _ahead(items: Iterable[Item]) -> Iterator[Item]:
    waiting: deque[Item] = deque()
    for item in items:
        waiting.append(item)
        if len(waiting) > THREADS:
            yield waiting.popleft()
    yield from waiting
