"""The running node: a receiver, threads that remove casts and one that sends, joined by the spool."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from threading import Event

from castgan.errors import ImageError
from castgan.inference.suppressor import Suppressor
from castgan.node.backlog import Backlog
from castgan.node.peers import with_port
from castgan.node.receiver import Receiver
from castgan.node.sender import Sender, Unavailable
from castgan.node.settings import NodeSettings
from castgan.node.spool import Spool, attempts_at, images_in, name_of
from castgan.node.treatment import Treatment
from castgan.pipeline import failing_alone

IDLE_S = 0.5  # after which a thread looks up from its queue, and the sender hangs up

log = logging.getLogger(__name__)


class Node:
    def __init__(self, spool: Spool, settings: NodeSettings) -> None:
        self._spool, self._settings = spool, settings
        self._untreated, self._unsent = Backlog(), Backlog()
        self._receiver = Receiver(settings, spool, self._untreated.add)
        self._sender = Sender(settings.title, settings.destination, settings.tls.context("sending"))
        self._stopping = Event()
        self._threads: list[Future[None]] = []

    @contextmanager
    def running(self, suppressor: Suppressor) -> Iterator[int]:
        """Yields the port. At the end, the images in hand are finished, and the others stay in the spool."""
        treat, treaters = Treatment(self._spool, suppressor, self._unsent.add), suppressor.threads
        with self._spool.opened(), ThreadPoolExecutor(treaters + 1) as pool:
            self._queue([*sorted(images_in(self._spool.received), key=attempts_at), *images_in(self._spool.results)])
            try:
                with self._receiver.listening() as port:
                    self._threads = [pool.submit(self._work, self._untreated, treat) for _ in range(treaters)]
                    self._threads.append(pool.submit(self._work, self._unsent, self._send, self._sender.hang_up))
                    own = f"{self._settings.title}@{with_port(self._settings.listen, port)}"
                    log.info("Listening as %s, and sending to %s", own, self._sender.destination)
                    yield port
            finally:
                self._stopping.set()

    def watch(self) -> None:
        """Look after the running node for a moment. A node that has lost a thread must not go on accepting images."""
        self._queue(self._spool.take_back_failed())
        for thread in wait(self._threads, IDLE_S, FIRST_EXCEPTION).done:
            with failing_alone():  # which names the place of a fault, and quotes no data
                thread.result()

    def _queue(self, images: list[Path]) -> None:
        for image in images:
            (self._unsent if image.parent == self._spool.results else self._untreated).add(image)

    def _work(self, backlog: Backlog, step: Callable[[Path], None], rest: Callable[[], None] = lambda: None) -> None:
        try:
            while not self._stopping.is_set():
                if image := backlog.take(IDLE_S):
                    self._attempt(step, image, backlog)
                else:
                    rest()
        finally:
            rest()

    def _attempt(self, step: Callable[[Path], None], image: Path, backlog: Backlog) -> None:
        """A fault of the image's own sets it aside. Any other leaves it waiting."""
        try:
            try:
                step(image)
            except ImageError as error:
                self._spool.keep_as_failed(image, str(error))
                log.error("%s failed, and is kept: %s", name_of(image), error)
        except (Unavailable, OSError) as error:
            if image.exists():
                log.warning("%s waits: %s", name_of(image), getattr(error, "strerror", None) or error)
                backlog.postpone(image)
            else:
                log.warning("%s has been taken out of the spool", name_of(image))

    def _send(self, result: Path) -> None:
        try:
            self._sender.send(result)
        except Unavailable as error:
            raise Unavailable(f"{self._sender.destination} is not available: {error}") from None
        result.unlink(missing_ok=True)
        log.info("%s delivered", name_of(result))
