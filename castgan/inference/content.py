"""From a file's bytes to its result's bytes. A source of images needs nothing else of castgan."""

from collections.abc import Callable
from dataclasses import replace

from castgan import __version__
from castgan.imaging.files import decode, is_dicom
from castgan.imaging.pictures import encode, suffix_of
from castgan.imaging.radiograph import Radiograph
from castgan.inference.outcome import Outcome


def treated(
    content: bytes, treat: Callable[[Radiograph], Outcome], recipe: str, suffix: str = ""
) -> tuple[Outcome, bytes]:
    """`treat` and `recipe` are a Suppressor's, for one. The format stays unless `suffix` names another."""
    image = decode(content)
    outcome = treat(image)
    return outcome, encoded(content, outcome.applied_to(image), outcome, recipe, suffix)


def encoded(content: bytes, changed: Radiograph, outcome: Outcome, recipe: str, suffix: str = "") -> bytes:
    what = f"Cast {outcome.status}"
    if outcome.change is not None:
        changed = replace(changed, note=f"{what} by castgan {__version__}. Not the original image.")
    if suffix:
        return encode(changed, suffix)
    if outcome.change is None:
        return content
    if is_dicom(content):
        from castgan.imaging.derived import Derivation, encode_derived  # pydicom would slow every start

        return encode_derived(changed, Derivation(what, recipe.strip()))  # type: ignore[arg-type]
    return encode(changed, suffix_of(content))
