"""The paper's figures that belong to no one study."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from tensorboard.backend.event_processing.event_accumulator import SCALARS, EventAccumulator

from castgan.detection.labelled import with_boxes
from castgan.detection.settings import DetectorSettings
from castgan.imaging.files import read_image
from castgan.inference.suppressor import Suppressor
from castgan.manifests.layouts import MANIFEST
from castgan.manifests.manifest import read_manifest
from castgan.manifests.rows import read_greys, with_fingerprints
from castgan.reports import figures
from castgan.reports.figures import Curve, Picture
from castgan.reports.page import Section
from castgan.runs import read_json
from castgan.studies.architectures.settings import GENERATORS
from castgan.studies.cohort import was_seen
from castgan.studies.experiments.plan import CHOSEN, SORTED, Plan
from castgan.studies.study import RESULTS

PAIRS, PAIRS_IN_A_ROW, CLOSE_UPS = 6, 3, 2
CANDIDATES = 50  # casts that are read to find those whose patients no generator has seen
POINTS_IN_A_CURVE = 200


def pairs(plan: Plan) -> Section:
    table = read_manifest(plan.stages["synthesize"].folder / MANIFEST)
    rows = table.sample(frac=1, random_state=0).head(PAIRS).to_dict("records")
    cells = [cell for row in rows for cell in zip(("Synthetic cast", "Original"), read_greys(row), strict=True)]
    return Section(
        "Synthetic pairs",
        "Chosen at random. The CycleGAN painted each cast on the cast-free image to its right.",
        figure=figures.pictures(figures.in_rows(cells, 2 * PAIRS_IN_A_ROW)),
        counterpart="Figure 1",
    )


def close_ups(plan: Plan, device: str) -> Iterator[Section]:
    """There is none if the generators have seen every fractured test cast."""
    models = {name: Suppressor(path, device=device) for name, path in _generators(plan, with_pix2pix=False).items()}
    everything = read_manifest(plan.detector_manifest)
    casts = everything[(everything["split"] == "test") & (everything["cast"] == "1") & (everything["labels"] != "")]
    if casts.empty:
        return
    fracture_class = read_json(plan.stages["composition"].folder / RESULTS)["settings"]["fracture_class"]
    casts, _ = with_boxes(casts, DetectorSettings(fracture_class=fracture_class))
    casts = with_fingerprints(casts[casts["boxes"].map(len) > 0].sample(frac=1, random_state=0).head(CANDIDATES))
    casts = casts[~was_seen(casts, frozenset().union(*(model.seen for model in models.values())), everything)]
    sheet = []
    for file, boxes in casts[["image", "boxes"]].head(CLOSE_UPS).values:
        image = read_image(Path(file))
        greys = {"Original": image.grey()} | {name: model.without_cast(image) for name, model in models.items()}
        sheet.append([Picture(name, grey, around=boxes[0]) for name, grey in greys.items()])
        sheet.append([Picture("", grey, boxes[:1]) for grey in greys.values()])
    if sheet:
        yield Section(
            "Fractures in close-up",
            "Test casts chosen at random, under each generator. A close-up is of the green box in the image below.",
            figure=figures.pictures(sheet, cell_inches=2.2),
            counterpart="Figure 6",
        )


def cast_probabilities(plan: Plan) -> Section:
    every, chosen = (read_manifest(plan.stages["sort"].folder / name) for name in (SORTED, CHOSEN))
    kinds = pd.Series("Cast-free, not kept", every.index).mask(every["image"].isin(chosen["image"]), "Kept for pairs")
    table = every.assign(kind=kinds.mask(every["cast"] == "1", "Cast")).pivot(columns="kind", values="cast_probability")
    return Section(
        "The cleanest images",
        "The number of images at each probability of a cast, with each median dashed. The lowest were kept.",
        figure=figures.distributions({"Probability of a cast": table.astype(float)}),
        counterpart="Supplement",
    )


def losses(plan: Plan) -> Section:
    panels = {name: _loss_curves(folder) for name, folder in _generators(plan, with_pix2pix=True).items()}
    return Section(
        "The generators' training losses",
        "Each term as it is weighted in training. Adversarial terms need not fall, since two networks pull at them.",
        figure=figures.curves(panels, "Step", "Loss", in_unit_square=False),
        counterpart="Supplement",
    )


def _generators(plan: Plan, with_pix2pix: bool) -> dict[str, Path]:
    folders = {"CycleGAN": plan.stages["cyclegan"].folder}
    folders |= {name: plan.stages["architectures"].folder / generator for name, generator in GENERATORS.items()}
    return folders | ({"Pix2Pix": plan.stages["pix2pix"].folder} if with_pix2pix else {})


def _loss_curves(run: Path) -> dict[str, Curve]:
    events, curves = EventAccumulator(str(run / "tensorboard"), size_guidance={SCALARS: 0}).Reload(), {}
    for tag in (tag for tag in events.Tags()[SCALARS] if tag.startswith("train/") and tag != "train/learning_rate"):
        points = np.array([(event.step, event.value) for event in events.Scalars(tag)])
        means = np.array([part.mean(axis=0) for part in np.array_split(points, min(len(points), POINTS_IN_A_CURVE))])
        curves[tag.removeprefix("train/")] = means[:, 0], means[:, 1]
    return curves
