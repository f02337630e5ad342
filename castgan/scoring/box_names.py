"""Which label or prediction belongs to which image."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from castgan.errors import UsageError
from castgan.imaging.folders import without_image_suffix

Name = tuple[str, ...]
"""The parts of an image's path, less what differs between systems and programs: case, accents' form and suffix."""
Entry = TypeVar("Entry")


def name_of(path: str) -> Name:
    return without_image_suffix(Path(unicodedata.normalize("NFC", path).casefold())).parts


def shown(name: Name) -> str:
    return "/".join(name)


def by_name(entries: Iterable[tuple[str, Entry]], place: Path) -> dict[Name, Entry]:
    found: dict[Name, Entry] = {}
    for path, entry in entries:
        if (name := name_of(path)) in found:
            raise UsageError(f"{place} has the image {path} twice, if letter case and suffix are set aside")
        found[name] = entry
    return found


def longest_endings(images: Iterable[str], names: Collection[Name], place: Path) -> list[Name | None]:
    """For each image, the longest ending of its path that is among `names`."""
    found: list[Name | None] = []
    owners: dict[Name, str] = {}
    for image in images:
        parts = name_of(image)
        name = next((parts[start:] for start in range(len(parts)) if parts[start:] in names), None)
        if name in owners:
            raise UsageError(f"{owners[name]} and {image} would share {shown(name)} in {place}")
        if name:
            owners[name] = image
        found.append(name)
    return found


def refuse_near_misses(lacking: Iterable[Name], spare: Iterable[Name], place: Path) -> None:
    """A missing file means no boxes, unless a file that nothing uses looks like it: `a_out` or `val/a` for `a`."""
    lacking_by_words = {_words(name): name for name in lacking}
    spare_by_words = {_words(name): name for name in spare}
    pairs = list(_holding(lacking_by_words, spare_by_words))
    pairs += [(image, file) for file, image in _holding(spare_by_words, lacking_by_words)]
    if pairs:
        image, file = map(shown, pairs[0])
        raise UsageError(
            f"{place} has nothing for the image {image}, but has {file}. "
            "If they are one image, name them alike. If not, add an empty entry for the first"
        )


def _words(name: Name) -> tuple[str, ...]:
    return tuple(word.lstrip("0") for word in re.findall(r"\d+|[^\W\d_]+", shown(name)))


def _holding(outer: dict[Name, Name], inner: dict[Name, Name]) -> Iterator[tuple[Name, Name]]:
    """Pairs in which the first one's words hold all of the second one's, in a row, and not in its folders alone."""
    for words, name in outer.items():
        ends = range(len(_words(name[:-1])) + 1, len(words) + 1)
        runs = (words[start:end] for end in ends for start in range(end))
        yield from ((name, inner[run]) for run in runs if run in inner)
