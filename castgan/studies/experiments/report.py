"""One report with the counterpart of each of the paper's tables and figures, gathered from the finished stages."""

from collections.abc import Iterator
from dataclasses import replace

from castgan.manifests.manifest import read_manifest
from castgan.reports.metrics import METRICS
from castgan.reports.page import Report, Section
from castgan.reports.publishing import read_report
from castgan.reports.references import cited_in
from castgan.reports.sentences import counted
from castgan.runs import read_json
from castgan.studies import summary
from castgan.studies.experiments import figures
from castgan.studies.experiments.plan import CHOSEN, SORTED, Plan

STUDIES = {"architectures": "Generators", "composition": "Training sets", "preprocessing": "Suppression"}
ORDER = ("Table 1", "Figure 1", "Table 2 and Figure 2", "Figure 3", "Figure 4", "Figure 5", "Figure 6", "Supplement")


def report(plan: Plan, device: str) -> Report:
    studies = {topic: read_report(plan.stages[name].folder) for name, topic in STUDIES.items()}
    own = [
        figures.pairs(plan),
        *figures.close_ups(plan, device),
        figures.cast_probabilities(plan),
        figures.losses(plan),
    ]
    counterparts = sorted([*_counterparts(studies), *own], key=lambda section: ORDER.index(section.counterpart))
    tests = [replace(each.sections[0], title=f"{topic}: primary contrasts") for topic, each in studies.items()]
    explained = {row[0] for each in studies.values() for row in each.sections[-1].table}
    sections = [
        *tests,
        *(replace(section, title=f"{section.counterpart}. {section.title}") for section in counterparts),
        summary.glossary_section(name for name, metric in METRICS.items() if metric.label in explained),
    ]
    methods = _once_each([_pairs_paragraph(plan), *(text for each in studies.values() for text in each.methods[:-1])])
    methods.append(studies["Suppression"].methods[-1])
    title = "The experiments of Norris et al. 2025"
    return Report(title, _answer(studies), _basis(plan, studies), sections, methods, cited_in(methods))


def _answer(studies: dict[str, Report]) -> list[str]:
    caveats = {summary.DRAWN, *summary.BRIEF.values()}
    said = _once_each([sentence for each in studies.values() for sentence in each.answer if sentence in caveats])
    own = {topic: [sentence for sentence in each.answer if sentence not in caveats] for topic, each in studies.items()}
    return [*said, *(f"{topic}. {' '.join(sentences)}" for topic, sentences in own.items())]


def _basis(plan: Plan, studies: dict[str, Report]) -> dict[str, str]:
    rows = {
        "The generators' pairs": studies["Generators"].basis["Data"],
        "The detectors' data": studies["Training sets"].basis["Data"],
        "Preset": studies["Generators"].basis["Preset"],
        "CycleGAN and Pix2Pix": " and ".join(_training_length(plan, name) for name in ("cyclegan", "pix2pix")),
    }
    for (name, topic), each in zip(STUDIES.items(), studies.values(), strict=True):
        whole = f"Its whole report is in {plan.stages[name].folder.name}."
        rows[topic] = f"{each.basis['Patients']} Training: {each.basis[summary.TRAINING]} {whole}"
    return rows


def _counterparts(studies: dict[str, Report]) -> Iterator[Section]:
    """Two studies can share a test set, whose table is then given once."""
    earlier = []
    for topic, each in studies.items():
        for section in (section for section in each.sections if section.counterpart and section not in earlier):
            earlier.append(section)
            yield replace(section, title=f"{topic}: {section.title[0].lower()}{section.title[1:]}")


def _pairs_paragraph(plan: Plan) -> str:
    every, chosen = (read_manifest(plan.stages["sort"].folder / name) for name in (SORTED, CHOSEN))
    if "classifier" in plan.stages:
        classifier = f"{_settings(plan, 'classifier')['network']}, trained on the detectors' data,"
    else:
        classifier = "A cast classifier" if plan.request.cast_classifier else "castgan's cast gate"
    cyclegan, pix2pix = (_settings(plan, name) for name in ("cyclegan", "pix2pix"))
    return (
        f"Following Norris et al. 2025, synthetic pairs were made from {counted(len(every), 'image')} of "
        f"{counted(every['patient'].nunique(), 'patient')}, split by patient. {classifier} scored each. "
        f"The {(chosen['cast'] == '0').sum():,} cast-free ones least likely to have a cast were kept. A CycleGAN "
        f"(generator {cyclegan['generator']}, {cyclegan['size']} pixels, {_training_length(plan, 'cyclegan')}) "
        f"painted a cast on each. Pix2Pix (generator {pix2pix['generator']}, {pix2pix['size']} pixels, "
        f"{_training_length(plan, 'pix2pix')}) then learned from these pairs to remove them."
    )


def _settings(plan: Plan, stage: str) -> dict:
    return read_json(plan.stages[stage].folder / "run.json")["settings"]


def _training_length(plan: Plan, stage: str) -> str:
    return summary.training_length(_settings(plan, stage))


def _once_each(texts: list[str]) -> list[str]:
    return list(dict.fromkeys(texts))
