"""castgan serve"""

import signal
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, arg

from castgan.cli.parsing import parse, print_json, print_table
from castgan.errors import UsageError
from castgan.inference.engine import ENDLESS
from castgan.inference.suppressor import Suppressor
from castgan.machine import keep_freed_memory
from castgan.node.logs import log, log_to_stderr
from castgan.node.service import Node
from castgan.node.settings import NodeSettings
from castgan.node.spool import Spool
from castgan.progress import console
from castgan.settings import Precision


class Flags(NodeSettings):
    spool: Annotated[Positional[Path], arg(metavar="SPOOL")]
    """The folder that holds each image until it has been dealt with."""
    label: bool = True
    """Burn a notice into a free margin of each result."""
    model: Path | None = None
    """A weights file or a run folder, in place of the bundled model."""
    gate: Path | None = None
    """A cast gate, in place of the bundled one."""
    strength: float = 1.0
    """From 0, which changes nothing, to 1."""
    device: str = "auto"
    """cpu, cuda or cuda:1; or, to share the work among GPUs, cuda:0,cuda:1 or all."""
    precision: Precision = "auto"
    """By default, the fastest that the device has in hardware."""
    size: int | None = None
    """The side at which the network sees an image, if not the one that it was trained at."""
    lists: Annotated[bool, arg(name="list")] = False
    """Only print what waits in SPOOL, and what has failed and why."""
    as_json: Annotated[bool, arg(name="json")] = False
    """Print that list as JSON."""
    retry: bool = False
    """Have the node on SPOOL try its failed images again. Without --send-to, start no node."""


def run(command: str, arguments: list[str]) -> int:
    flags = parse(command, Flags, arguments)
    spool = Spool(flags.spool)
    if flags.as_json and not flags.lists:
        raise UsageError("--json would have no effect without --list")
    if flags.lists:
        _print_entries(spool, flags.as_json)
    if flags.retry:
        failed = sum(entry.state == "failed" for entry in spool.entries())
        spool.request_retry()
        console.print(f"{failed} failed image(s) will be tried again, now or when the node next starts")
    if not flags.lists and not (flags.retry and flags.send_to is None):
        _serve(spool, flags)
    return 0


def _print_entries(spool: Spool, as_json: bool) -> None:
    entries = spool.entries()
    if as_json:
        print_json([asdict(entry) for entry in entries])
    elif entries:
        print_table([["Name", "State", "Cause"], *([entry.name, entry.state, entry.cause] for entry in entries)])
    else:
        print("Nothing waits, and nothing has failed")


def _serve(spool: Spool, flags: Flags) -> None:
    node = Node(spool, flags)
    keep_freed_memory()
    suppressor = Suppressor(
        flags.model or "bundled",
        gate=flags.gate or "bundled",
        strength=flags.strength,
        device=flags.device,
        precision=flags.precision,
        size=flags.size,
        label=flags.label,
        images=ENDLESS,
    )
    log_to_stderr()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a service manager stops it as Ctrl-C does
    with suppress(KeyboardInterrupt), node.running(suppressor):
        while True:
            node.watch()
    log.info("Stopped")
