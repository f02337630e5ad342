"""Turn input files into output files: resumable, atomic, and never over anything that castgan did not write."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from castgan import runs
from castgan.errors import ImageError, PassingError, UsageError
from castgan.imaging.files import DICOM_SUFFIXES, decode, is_dicom, read_content, read_image
from castgan.imaging.folders import real
from castgan.imaging.pairs import on_one_scale
from castgan.imaging.radiograph import Radiograph
from castgan.inference import CODE
from castgan.inference.content import encoded, treated
from castgan.inference.journal import TABLE, Entry, Journal, sha256
from castgan.inference.maps import MapFolder
from castgan.inference.outcome import Outcome
from castgan.keys import key
from castgan.pipeline import each_image, failing_alone
from castgan.progress import console
from castgan.review.page import Review

ON_PAGE = ("image", "status", "reason", "cast_probability", "doubt", "key")


@dataclass(frozen=True)
class Job:
    source: Path
    name: str
    """The output's path within its folder."""
    treat: Callable[[Radiograph], Outcome]
    recipe: str
    """Text that changes whenever `treat` would give another result, other than through its code."""
    code: tuple[str, ...] = CODE

    @property
    def key(self) -> str:
        return key(self.recipe, code=self.code)

    def conversion(self, content: bytes) -> str:
        """The output's suffix, if its name asks for another format than the input's."""
        suffix = Path(self.name).suffix.lower()
        is_same = suffix == self.source.suffix.lower() or (is_dicom(content) and suffix in DICOM_SUFFIXES)
        return "" if is_same else suffix

    def entry(self, content: bytes, outcome: Outcome, output: bytes) -> Entry:
        described = outcome.status, outcome.reason, outcome.cast_probability, outcome.model
        digests = sha256(content), sha256(output), self.key
        return Entry(self.name, *described, *digests, outcome.is_inverted, outcome.doubt_score)


@dataclass
class Summary:
    entries: list[Entry] = field(default_factory=list)
    already_done: int = 0
    other_files: int = 0

    @property
    def failures(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.status == "failed"]


@dataclass(frozen=True)
class _Loaded:
    job: Job
    content: bytes
    image: Radiograph

    def result(self, outcome: Outcome, review: Review | None) -> tuple[Entry, bytes]:
        changed = outcome.applied_to(self.image)
        output = encoded(self.content, changed, outcome, self.job.recipe, self.job.conversion(self.content))
        entry = self.job.entry(self.content, outcome, output)
        if review:
            review.add(
                entry.key, self.image.grey(), None if outcome.change is None else changed.grey(), entry.is_inverted
            )
        return entry, output


def mirror_file(job: Job, folder: Path, overwrite: bool, maps: MapFolder | None = None) -> Summary:
    """One file, with no journal beside it."""
    _protect_inputs([job], folder)
    destination = folder / job.name
    try:
        with failing_alone():
            content = _read(job)
            outcome, output = treated(content, job.treat, job.recipe, job.conversion(content))
    except ImageError as error:
        return Summary([_failure(job, error)])
    if destination.exists() and not overwrite and destination.read_bytes() != output:
        raise UsageError(f"{destination} exists, and is not this result: give --overwrite to replace it")
    entry = job.entry(content, outcome, output)
    if maps:
        maps.write(entry, outcome)
    runs.write_bytes(destination, output)
    return Summary([entry])


def mirror_folder(
    jobs: list[Job],
    folder: Path,
    overwrite: bool,
    on_gpu: bool,
    outdated: tuple[str, ...] = (),
    report: bool = False,
    maps: MapFolder | None = None,
) -> Summary:
    """`outdated` names tables that stop being true once the first file is replaced."""
    _protect_inputs(jobs, folder)
    entries: list[Entry] = []
    current: list[Entry] = []
    with runs.locked(folder):
        journal, review = Journal(folder), Review(folder)
        review.withdraw()
        if report and review.page.exists() and not overwrite:
            raise UsageError(f"{review.page} exists, and is not a review page: give --overwrite to replace it")
        for name in (TABLE, *outdated):
            (folder / name).unlink(missing_ok=True)

        def read(job: Job) -> _Loaded | Entry:
            content, earlier = _read(job), journal.maker_of(job.name)
            is_current = earlier and (earlier.input_sha256, earlier.recipe) == (sha256(content), job.key)
            if earlier and is_current and not overwrite and (not maps or maps.is_current(earlier)):
                if report and not review.has(earlier.key):
                    before, after = decode(content), None
                    if earlier.output_sha256 != earlier.input_sha256:
                        after = on_one_scale(before, read_image(folder / job.name), first_decides=True)[1].grey()
                    review.add(earlier.key, before.grey(), after, earlier.is_inverted)
                current.append(earlier)
                return earlier
            if not earlier and not overwrite and (folder / job.name).exists():
                raise ImageError("its output exists, and is not as castgan left it: give --overwrite to replace it")
            return _Loaded(job, content, decode(content))

        def compute(loaded: _Loaded | Entry) -> tuple[_Loaded, Outcome] | Entry:
            return loaded if isinstance(loaded, Entry) else (loaded, loaded.job.treat(loaded.image))

        def write(computed: tuple[_Loaded, Outcome] | Entry) -> Entry:
            if isinstance(computed, Entry):
                return computed
            entry, output = computed[0].result(computed[1], review if report else None)
            if maps:
                maps.write(entry, computed[1])
            journal.add(entry)
            runs.write_bytes(folder / entry.image, output)
            return entry

        for job, result in each_image(jobs, read, compute, write, on_gpu, name_faults=False):
            is_wrong = isinstance(result, ImageError) and not isinstance(result, PassingError)
            if is_wrong and journal.maker_of(job.name):
                (folder / job.name).unlink()  # or an earlier result would pass for this input's
            if is_wrong and maps:
                maps.remove(job.name)
            entries.append(_failure(job, result) if isinstance(result, ImageError) else result)
        journal.close(entries)
        if report:
            review.close([{name: getattr(entry, name) for name in ON_PAGE} for entry in entries])
    return Summary(entries, already_done=len(current))


def _protect_inputs(jobs: list[Job], folder: Path) -> None:
    sources = {real(job.source) for job in jobs}
    for job in jobs:
        if real(folder / job.name) in sources:
            raise UsageError(f"writing {folder / job.name} would overwrite an input: choose another OUT")


def _read(job: Job) -> bytes:
    try:
        return read_content(job.source)
    except OSError as error:
        raise PassingError(f"cannot be read ({error.strerror})") from None


def _failure(job: Job, error: ImageError) -> Entry:
    console.print(f"{job.source}: {error}")
    return Entry(job.name, "failed", str(error))
