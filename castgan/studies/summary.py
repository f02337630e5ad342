"""What every report says around its own sections: the answer's caveats, what it rests on, and the methods."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from castgan.manifests.sources import Sources
from castgan.reports.metrics import glossary
from castgan.reports.page import Report, Section
from castgan.reports.references import cited_in
from castgan.reports.sentences import counted, listed
from castgan.reports.tables import Differences, tests_table
from castgan.scoring.statistics import FEWEST_PATIENTS, RESAMPLES
from castgan.settings import PRESETS, Settings, own_tables
from castgan.studies.study import Results, Study

PHANTOMS = "phantoms"
TRAINING = "Training"
"""In a study's basis, the length of the training that the study itself did."""
DRAWN = "These results are of drawn phantoms, not radiographs. They show only that the code runs."
BRIEF = {
    "smoke": "The smoke preset trains for seconds, so any network that it trained says nothing of the method.",
    "small": "The small preset trains small networks briefly, so the published ones may rank otherwise.",
}


def basis_of(sources: Sources, recipe: Path | None, settings: Settings, from_recipe: Settings) -> dict[str, Any]:
    """For `results.json`. It names the data's sources, and no path."""
    before, after = (
        pd.json_normalize(each.model_dump(mode="json")).iloc[0].to_dict() for each in (from_recipe, settings)
    )
    images = sources.read(paired=True)["source"].value_counts(sort=False)
    is_preset = recipe in PRESETS.values()
    return {
        "sources": {str(name): int(count) for name, count in images.items()},
        "phantoms": PHANTOMS in images,
        "preset": recipe and (recipe.stem if is_preset else own_tables(recipe)[0]),
        "recipe": recipe.name if recipe and not is_preset else None,
        "changed": [name for name in after if after[name] != before[name]],
    }


def report_of(study: Study, results: Results) -> Report:
    basis, versions = results.numbers["basis"], results.numbers["versions"]
    own, caveats = study.basis(results), [DRAWN] if basis["phantoms"] else []
    endings = [BRIEF[basis["preset"]]] if basis["preset"] in BRIEF and TRAINING in own else []
    software = listed(f"{name} {versions[name]}" for name in ("castgan", "torch", "ultralytics") if name in versions)
    methods = [*study.methods(results), f"The software was {software}. A study's results.json holds all its settings."]
    return Report(
        study.title,
        [*caveats, *study.answer(results), *endings],
        {"Data": _data(basis), "Preset": _preset(results.numbers)} | own,
        list(study.report(results)),
        methods,
        cited_in(methods),
    )


def primary_section(differences: Differences, where: str) -> Section:
    return Section(
        "Primary contrasts",
        f"{where}. These are fixed by the study's design, and only they are tested. A p below 0.05 gives a verdict. "
        "One with “<” is a bound, set by the number of permutations. A test can find the direction of a difference "
        "while its interval, which allows for an unlike patient, still holds zero.",
        tests_table(differences),
    )


def glossary_section(metrics: Iterable[str]) -> Section:
    text = (
        "Unless a table says otherwise, brackets hold a 95% interval: where the score for all such patients is likely "
        f"to lie. With fewer than {FEWEST_PATIENTS} patients behind a score, there is no interval."
    )
    return Section("How to read the scores", text, glossary(metrics), in_terminal=False)


def left_out_as_seen(patients: int) -> str:
    return (
        f" A network had seen {counted(patients, 'more patient')} in training, who had to be left out."
        if patients
        else ""
    )


def training_length(settings: dict[str, Any]) -> str:
    return counted(settings["steps"], "step") if settings.get("steps") else counted(settings["epochs"], "epoch")


def really_run(detectors: list[dict[str, Any]]) -> str:
    """From the records of `Store.detectors`."""
    asked, used, steps = (
        listed(map(str, sorted({run[name] for run in detectors})))
        for name in ("batch_size_asked", "batch_size", "images_per_step")
    )
    instead = "" if asked == used else f", in place of {asked}"
    return f"ultralytics used batches of {used} images{instead}, and {steps} in each optimiser step."


def how_intervals_are_made(resamples: int = RESAMPLES) -> str:
    return (
        f"Variances came from {resamples:,} bootstrap resamples of whole patients. A score's 95% interval is that of "
        "Korn and Graubard 1998, with one patient as its continuity term. A difference's is a t interval, widened by "
        "one discordant patient after Agresti and Min 2005. Intervals are not corrected for multiplicity, and none is "
        f"given for fewer than {FEWEST_PATIENTS} patients."
    )


def how_tests_are_made(primary: str, on_ranks: bool = True) -> str:
    ranks = ", with confidences replaced by their ranks (Venkatraman and Begg 1996)" if on_ranks else ""
    return (
        f"The primary contrasts were {primary}. Each had a two-sided permutation test that swaps the two results of "
        f"whole patients{ranks}, over all possible swaps or a random sample of them (Phipson and Smyth 2010). "
        "The p-values were corrected together (Holm 1979), and read at 0.05. Other contrasts were not tested."
    )


def _data(basis: dict[str, Any]) -> str:
    names = {PHANTOMS: "Drawn phantoms"}
    return listed(f"{names.get(name, name)} ({counted(count, 'image')})" for name, count in basis["sources"].items())


def _preset(numbers: dict[str, Any]) -> str:
    basis, settings = numbers["basis"], pd.json_normalize(numbers["settings"]).iloc[0]
    changes = [f"the recipe {basis['recipe']}"] if basis["recipe"] else []
    changes += [f"{name} = {settings[name]}" for name in basis["changed"]]
    return (basis["preset"] or "None: castgan's defaults") + (f", with {listed(changes)}" if changes else "")
