"""Messages and progress. They go to stderr, which leaves stdout to results."""

from collections.abc import Iterable, Iterator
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

# Without markup, a file name such as "[left].png" is printed as it is.
console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def tracked(items: Iterable[Item], count: int | None = None, description: str = "images") -> Iterator[Item]:
    with progress_bar() as progress:
        yield from progress.track(items, count, description=description)


def download_bar() -> Progress:
    return progress_bar(DownloadColumn)


def progress_bar(amount: type[ProgressColumn] = MofNCompleteColumn) -> Progress:
    columns = TextColumn("{task.description}"), BarColumn(), amount(), TimeRemainingColumn()
    return Progress(
        *columns, console=console, transient=True, speed_estimate_period=600, disable=not console.is_terminal
    )
