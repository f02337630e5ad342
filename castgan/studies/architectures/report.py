"""The architecture study's report."""

from collections.abc import Iterator

from castgan.reports import figures, tables
from castgan.reports.metrics import LABELS
from castgan.reports.page import Section
from castgan.reports.sentences import counted, findings, listed, of_patients
from castgan.scoring.images import DO_NOTHING
from castgan.scoring.statistics import FEWEST_PATIENTS
from castgan.studies.architectures.run import GIVEN, SIMULATED
from castgan.studies.architectures.settings import GENERATORS
from castgan.studies.study import Results
from castgan.studies.summary import TRAINING, glossary_section, how_tests_are_made, left_out_as_seen, primary_section

KINDS = {
    GIVEN: "The pairs of the data, whose casts are of the kind that the generators trained on.",
    SIMULATED: "The same targets under simulated casts, since a model can learn its own synthesiser's habits.",
}


def answer(found: Results) -> Iterator[str]:
    given = found.numbers["pairs"][GIVEN]
    medians = {name: f"{scores['psnr']['median']:.1f} dB" for name, scores in given["summary"].items()}
    generators = listed(f"{medians[name]} for {name}" for name in GENERATORS)
    yield f"The median PSNR is {generators}. Doing nothing gives {medians[DO_NOTHING]}."
    yield from findings(given["differences"])
    yield "These scores show how well synthetic casts come off, which says little about real ones."


def basis(found: Results) -> dict[str, str]:
    test, training, settings = (found.numbers[name] for name in ("test", "training", "settings"))
    tested = f"{of_patients(test['pairs'], test['patients'], 'pair')} were tested."
    return {
        "Patients": tested + left_out_as_seen(test["seen_patients_left_out"]),
        TRAINING: f"{counted(training['steps'], 'step')} of {counted(training['images_per_step'], 'image')}, at width "
        f"{settings['width']}, with one seed. Intervals and tests leave out how another seed would have turned out.",
    }


def report(found: Results) -> Iterator[Section]:
    results, scores = found.numbers["pairs"], found.figures["scores"]
    yield primary_section(results[GIVEN]["differences"], "Medians over the given pairs")
    for kind, pairs in results.items():
        unpadded = {LABELS[name]: table for name, table in scores[kind].items() if "padded" not in name}
        yield Section(
            f"Scores on the {pairs['count']} {kind} pairs",
            f"{KINDS[kind]} Brackets hold the quartiles. The gain and offset are fitted to each image's own target. "
            "The figure counts the images at each score, with each median dashed.",
            tables.medians_table(pairs["summary"]),
            figures.distributions(unpadded),
            counterpart="Table 2 and Figure 2" if kind == GIVEN else "",
        )
    yield Section(
        "Examples",
        "Test pairs chosen at random: the synthetic cast, each model's result, and the cast-free image to match.",
        figure=figures.pictures(found.figures["examples"]),
        counterpart="Figure 3",
    )
    yield Section(
        "Differences",
        "Medians over the given pairs. These intervals are not corrected for their number, so only the primary "
        "contrasts give a verdict.",
        tables.differences_table(results[GIVEN]["differences"]),
        in_terminal=False,
    )
    yield Section(
        "The paper's tests",
        "These take a patient's images as independent, so they overstate certainty and decide nothing here.",
        tables.rank_tests_table(results[GIVEN]["rank_tests"]),
        in_terminal=False,
    )
    yield glossary_section(scores[GIVEN])


def methods(found: Results) -> Iterator[str]:
    test, training, settings = (found.numbers[name] for name in ("test", "training", "settings"))
    metrics = ["SSIM (Wang et al. 2004)", "PSNR", "MSE", *(["LPIPS (Zhang et al. 2018)"] if settings["lpips"] else [])]
    yield (
        f"Following Norris et al. 2025, Pix2Pix was trained with each of the generators {listed(GENERATORS)}, at "
        f"{settings['size']} pixels and a width of {settings['width']}. Each took {counted(training['steps'], 'step')} "
        f"of {counted(training['images_per_step'], 'image')}, by {settings['optimizer'].capitalize()} at a learning "
        f"rate of {settings['learning_rate']:g}, with {counted(training['pairs'], 'pair')} to train and validate on. "
        f"They were tested on {counted(test['pairs'], 'pair')} of {counted(test['patients'], 'other patient')}, by "
        f"{listed(metrics)}, over the image without its padding."
    )
    primary = "the three pairs of generators, in the sign of each image's difference in SSIM and in PSNR"
    yield (
        "A difference is the median over the images. Its 95% interval is that of Woodruff 1952, with the bounds of "
        "Korn and Graubard 1998 and a variance from leaving out each patient in turn. Intervals are not corrected for "
        f"multiplicity, and none is given for fewer than {FEWEST_PATIENTS} patients. "
        + how_tests_are_made(primary, on_ranks=False)
    )
