"""Messages and progress. They go to stderr, which leaves stdout to results."""

import threading
import time
from collections.abc import Iterable, Iterator
from operator import length_hint
from typing import TypeVar

from rich.console import Console
from rich.progress import (
    BarColumn,
    DownloadColumn,
    MofNCompleteColumn,
    Progress,
    ProgressColumn,
    TextColumn,
    TimeRemainingColumn,
)

Item = TypeVar("Item")

FIRST_LINE_SECONDS, LINE_SECONDS = 15, 60

# Without markup, a file name such as "[left].png" is printed as it is.
console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def tracked(items: Iterable[Item], count: int | None = None, description: str = "images") -> Iterator[Item]:
    with progress_bar() as progress:
        task = progress.add_task(description, total=count or length_hint(items) or None)
        for item in items:  # `progress.track` counts only while a bar is shown
            yield item
            progress.advance(task)


def download_bar() -> Progress:
    return progress_bar(DownloadColumn)


def progress_bar(amount: type[ProgressColumn] = MofNCompleteColumn) -> Progress:
    """Without a terminal, as in a job's log, a line now and then stands in for the bar."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), amount(), TimeRemainingColumn()
    kind = Progress if console.is_interactive else _Lines
    return kind(*columns, console=console, transient=True, speed_estimate_period=600)


class Interval:
    """Tells when `seconds` have passed since it last said so."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self.started = seconds, time.monotonic()

    def is_over(self) -> bool:
        if time.monotonic() - self.started < self.seconds:
            return False
        self.started = time.monotonic()
        return True


class _Lines(Progress):
    def start(self) -> None:
        self.stopped = threading.Event()
        threading.Thread(target=self._print_lines, daemon=True).start()

    def stop(self) -> None:
        self.stopped.set()

    def _print_lines(self) -> None:
        seconds = FIRST_LINE_SECONDS
        while not self.stopped.wait(seconds):
            seconds = LINE_SECONDS
            amount, time_left = (column for column in self.columns[-2:] if isinstance(column, ProgressColumn))
            for task in self.tasks:
                left = f", {time_left.render(task)} left" if task.time_remaining else ""
                self.console.print(f"{task.description}: {str(amount.render(task)).strip()}{left}")
