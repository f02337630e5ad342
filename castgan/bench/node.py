"""`castgan serve` between senders and an archive on loopback, beside `castgan suppress` on the same files."""

import re
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil
from pynetdicom import build_context, evt

from castgan.bench import commands
from castgan.bench.clock import seconds
from castgan.errors import CastganError
from castgan.imaging.dicom import RADIOGRAPH_CLASSES
from castgan.inference.engine import ENDLESS
from castgan.inference.mirror import Outputs
from castgan.inference.suppression import suppress_files
from castgan.inference.suppressor import Suppressor
from castgan.machine import keep_freed_memory
from castgan.node.admission import SUCCESS
from castgan.node.connections import application_entity, bounds
from castgan.node.peers import Destination
from castgan.node.sender import Sender
from castgan.node.settings import NodeSettings
from castgan.node.spool import Spool

LOOPBACK = "127.0.0.1"
SENDERS, ROUNDS, ROUND_TRIPS = 4, 3, 9
POLL_S, PATIENCE_S = 0.02, 600
REST_S = 1.0  # lets the node hang up, so that a round trip includes both connections


@dataclass(frozen=True)
class NodeTimings:
    folder_seconds: float
    """For each image of the folder, with labels and on the node's engine. The median of the rounds."""
    node_seconds: float
    """For each image from four senders, until the last result is delivered. The median of the rounds."""
    round_trip_seconds: float
    """From connecting to an idle node, to its result's delivery. The median of the images that came back."""
    first_round_gb: float
    last_round_gb: float
    """The node's memory after the folder's first and last passage."""


def time_node(folder: Path, device: str = "auto") -> NodeTimings:
    """`folder` holds uncompressed DICOM files with casts. The senders and the archive share the node's cores."""
    files = sorted(folder.iterdir())
    arrivals: list[float] = []

    def note_arrival(_: evt.Event) -> int:
        arrivals.append(time.perf_counter())
        return SUCCESS

    with TemporaryDirectory() as scratch, archive(note_arrival) as destination:
        spool = Spool(Path(scratch, "spool"))
        with served(spool, "--send-to", destination, "--device", device) as (process, node):
            round_trips = []
            for file in files[:ROUND_TRIPS]:
                time.sleep(REST_S)
                start = time.perf_counter()
                _pass_through([file], node, spool)
                round_trips += [arrival - start for arrival in arrivals if arrival > start]
            if not round_trips:
                raise CastganError("the node sent nothing back: time it on images with casts")
            rounds, memory_gb = [], []
            for _ in range(ROUNDS):
                rounds.append(_pass_through(files, node, spool) / len(files))
                memory_gb.append(psutil.Process(process.pid).memory_info().rss / 1e9)
    medians = statistics.median(rounds), statistics.median(round_trips)
    return NodeTimings(_folder_seconds(folder, files, device), *medians, memory_gb[0], memory_gb[-1])


@contextmanager
def archive(store: Callable[[evt.Event], int], port: int = 0, **options: Any) -> Iterator[Destination]:
    """A storage server on loopback. `options` are those of pynetdicom's `start_server`."""
    entity = application_entity("ARCHIVE")
    options.setdefault("contexts", [build_context(kind) for kind in RADIOGRAPH_CLASSES])
    handlers = [*bounds(NodeSettings().max_bytes), (evt.EVT_C_STORE, store)]
    server = entity.start_server((LOOPBACK, port), block=False, evt_handlers=handlers, **options)
    assert server
    try:
        yield Destination(entity.ae_title, LOOPBACK, server.server_address[1])
    finally:
        entity.shutdown()


@contextmanager
def served(spool: Spool, *flags: object, port: int = 0) -> Iterator[tuple[subprocess.Popen, Destination]]:
    """`castgan serve` in a process of its own, which is killed at the end. It logs to SPOOL.log."""
    log = spool.folder.with_suffix(".log")
    command = *commands.CASTGAN, "serve", spool.folder, "--port", port, *flags
    with log.open("w") as file, subprocess.Popen(list(map(str, command)), stderr=file) as process:
        try:
            while not (listening := re.search(r"Listening as (\S+),", log.read_text())):
                if process.poll() is not None:
                    raise CastganError(f"castgan serve did not start: {log.read_text()}")
                time.sleep(POLL_S)
            yield process, Destination.parse(listening[1])
        finally:
            process.kill()


def wait_until(is_done: Callable[[], object], patience_s: float = PATIENCE_S) -> None:
    deadline = time.monotonic() + patience_s
    while not is_done():
        if time.monotonic() > deadline:
            raise CastganError(f"the node did not finish within {patience_s:g} s")
        time.sleep(POLL_S)


def _pass_through(files: list[Path], node: Destination, spool: Spool) -> float:
    """The seconds until the spool is empty again."""

    def send(share: list[Path]) -> None:
        sender = Sender("BENCH", node)
        for file in share:
            sender.send(file)
        sender.hang_up()

    start = time.perf_counter()
    with ThreadPoolExecutor(SENDERS) as pool:
        list(pool.map(send, (files[first::SENDERS] for first in range(min(SENDERS, len(files))))))
    wait_until(lambda: not any(spool.received.iterdir()) and not any(spool.results.iterdir()))
    taken = time.perf_counter() - start
    if failures := spool.entries():
        raise CastganError(f"an image failed in the node: {failures[0].cause}")
    return taken


def _folder_seconds(folder: Path, files: list[Path], device: str) -> float:
    keep_freed_memory()
    suppressor = Suppressor(device=device, label=True, images=ENDLESS)

    def one_round() -> float:
        with TemporaryDirectory() as out:
            return seconds(lambda: suppress_files(lambda images: suppressor, folder, Path(out), Outputs()))

    return statistics.median(one_round() for _ in range(ROUNDS)) / len(files)
