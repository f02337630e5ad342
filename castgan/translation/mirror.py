"""Turn input files into output files: resumable, atomic, and never over anything that castgan did not write."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from castgan import __version__, runs
from castgan.errors import ImageError, UsageError
from castgan.imaging.files import decode, encode
from castgan.imaging.radiograph import Radiograph
from castgan.reports.progress import console, progress_bar
from castgan.translation.journal import TABLE, Entry, Journal, sha256
from castgan.translation.pipeline import overlapped


@dataclass(frozen=True)
class Outcome:
    status: str
    reason: str
    change: np.ndarray | None = None
    """None copies the file byte for byte."""
    cast_probability: float | None = None
    model: str = ""


@dataclass(frozen=True)
class Job:
    source: Path
    name: str
    """The output's path within its folder."""
    treat: Callable[[np.ndarray], Outcome]
    recipe: str
    """Text that changes whenever `treat` would give another result."""


@dataclass
class Summary:
    entries: list[Entry] = field(default_factory=list)
    already_done: int = 0
    other_files: int = 0

    @property
    def failures(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.status == "failed"]


class _UnreadableError(ImageError):
    """The fault may be the disk's or the network's, so an earlier result may still be right."""


@dataclass(frozen=True)
class _Loaded:
    job: Job
    content: bytes
    image: Radiograph
    grey: np.ndarray

    @classmethod
    def from_content(cls, job: Job, content: bytes) -> "_Loaded":
        image = decode(content)
        return cls(job, content, image, image.grey())

    def result(self, outcome: Outcome) -> tuple[Entry, bytes]:
        suffix = Path(self.job.name).suffix
        if outcome.change is not None:
            output = encode(self.image.changed_by(outcome.change), suffix)
        else:
            output = self.content if suffix.lower() == self.job.source.suffix.lower() else encode(self.image, suffix)
        described = outcome.status, outcome.reason, outcome.cast_probability, outcome.model
        return Entry(self.job.name, *described, sha256(self.content), sha256(output), _recipe(self.job)), output


def mirror_file(job: Job, folder: Path, overwrite: bool) -> Summary:
    """One file, with no journal beside it."""
    _protect_inputs([job], folder)
    destination = folder / job.name
    try:
        loaded = _Loaded.from_content(job, _read(job))
        entry, output = loaded.result(job.treat(loaded.grey))
    except ImageError as error:
        return Summary([_failure(job, error)])
    if destination.exists() and not overwrite and destination.read_bytes() != output:
        raise UsageError(f"{destination} exists, and is not this result: give --overwrite to replace it")
    runs.write_bytes(destination, output)
    return Summary([entry])


def mirror_folder(jobs: list[Job], folder: Path, overwrite: bool, outdated: tuple[str, ...] = ()) -> Summary:
    """`outdated` names tables that stop being true once the first file is replaced."""
    _protect_inputs(jobs, folder)
    summary = Summary()
    with runs.locked(folder), progress_bar() as progress:
        journal = Journal(folder)
        for name in (TABLE, *outdated):
            (folder / name).unlink(missing_ok=True)

        def read(job: Job) -> _Loaded | Entry:
            content, earlier = _read(job), journal.maker_of(job.name)
            if earlier and not overwrite and (earlier.input_sha256, earlier.recipe) == (sha256(content), _recipe(job)):
                return earlier
            if not earlier and not overwrite and (folder / job.name).exists():
                raise ImageError("its output exists, and is not as castgan left it: give --overwrite to replace it")
            return _Loaded.from_content(job, content)

        def compute(loaded: _Loaded | Entry) -> tuple[_Loaded, Outcome] | Entry:
            summary.already_done += isinstance(loaded, Entry)
            return loaded if isinstance(loaded, Entry) else (loaded, loaded.job.treat(loaded.grey))

        def write(computed: tuple[_Loaded, Outcome] | Entry) -> Entry:
            if isinstance(computed, Entry):
                return computed
            entry, output = computed[0].result(computed[1])
            journal.add(entry)
            runs.write_bytes(folder / entry.image, output)
            return entry

        for job, result in progress.track(overlapped(jobs, read, compute, write), len(jobs), description="images"):
            if (
                isinstance(result, ImageError)
                and not isinstance(result, _UnreadableError)
                and journal.maker_of(job.name)
            ):
                (folder / job.name).unlink()  # or an earlier result would pass for this input's
            summary.entries.append(_failure(job, result) if isinstance(result, ImageError) else result)
        journal.close(summary.entries)
    return summary


def _protect_inputs(jobs: list[Job], folder: Path) -> None:
    sources = {job.source.resolve() for job in jobs}
    for job in jobs:
        if (folder / job.name).resolve() in sources:
            raise UsageError(f"writing {folder / job.name} would overwrite an input: choose another OUT")


def _read(job: Job) -> bytes:
    try:
        return job.source.read_bytes()
    except OSError as error:
        raise _UnreadableError(f"cannot be read ({error.strerror})") from None


def _recipe(job: Job) -> str:
    return f"castgan {__version__}: {job.recipe}"


def _failure(job: Job, error: ImageError) -> Entry:
    console.print(f"{job.source}: {error}")
    return Entry(job.name, "failed", str(error))
