"""The verdict of `castgan adapt`, and the held-out casts side by side."""

from collections.abc import Iterator
from pathlib import Path

from castgan.reports.figures import pictures
from castgan.reports.page import Section
from castgan.reports.sentences import counted
from castgan.studies.adaptation.run import GATE, MODEL
from castgan.studies.safety.comparison import BETTER
from castgan.studies.safety.report import COMPARISON_METHOD, comparison_section, verdict_sentence
from castgan.studies.study import Results
from castgan.studies.summary import TRAINING

CAPTIONS = ("Input", "Starting model", "Adapted model")


def answer(results: Results) -> Iterator[str]:
    yield verdict_sentence(results.numbers["comparison"], "the starting one", "The adapted model")
    kept = "the adapted weights" if results.numbers["verdict"] == BETTER else "copies of the starting weights"
    yield f"So {MODEL} and {GATE} are {kept}."


def basis(results: Results) -> dict[str, str]:
    data, steps = results.numbers["data"], results.numbers["steps"]
    return {
        "Images": "{casts} have a cast, {unsure} may have one, and {unusable} could not be used.".format(**data),
        "Patients": "{training_patients} trained the networks, and {judged_patients} others judged them.".format(
            **data
        ),
        TRAINING: f"{counted(steps['model'], 'step')} for the model, and {steps['gate']:,} for the gate.",
    }


def methods(_: Results) -> Iterator[str]:
    yield (
        "The starting gate sorted the images that had no cast label. Both networks were fine-tuned on the training "
        "patients, with casts simulated over their cast-free images, and judged on held-out patients."
    )
    yield COMPARISON_METHOD


def report(results: Results) -> Iterator[Section]:
    yield comparison_section(results.numbers["comparison"], *CAPTIONS[1:])
    for number, (path, greys) in enumerate(results.figures["casts"].items(), start=1):
        figure = pictures([list(zip(CAPTIONS, greys, strict=True))], cell_inches=5)
        yield Section(f"Held-out cast {number}", Path(path).name, figure=figure)
