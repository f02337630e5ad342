"""What a detector study's answer rests on, and its methods paragraphs."""

from collections.abc import Iterator
from typing import Any

from castgan.reports.sentences import counted, listed, size_of
from castgan.scoring.boxes import LEAST_CONFIDENCE, NMS_IOU
from castgan.scoring.detection import ALL, CASTS
from castgan.studies.detectors.report import false_alarm_rate
from castgan.studies.study import Results
from castgan.studies.summary import TRAINING, how_intervals_are_made, how_tests_are_made, left_out_as_seen, really_run


def basis(found: Results) -> dict[str, str]:
    numbers, groups = found.numbers, found.numbers["images"]
    patients = f"The test set has {size_of(groups[ALL])}."
    if CASTS in groups:
        patients += f" Among them are {size_of(groups[CASTS], 'cast')}."
    rows = {"Patients": patients + left_out_as_seen(numbers["seen_patients_left_out"])}
    if "training_sets" in numbers:
        settings = numbers["settings"]
        noise = (
            "" if settings["repeats"] > 1 else " Intervals and tests leave out how another seed would have turned out."
        )
        length = f"{counted(settings['epochs'], 'epoch')} of {settings['network']} at {settings['size']} pixels"
        rows[TRAINING] = f"{length}, with {counted(settings['repeats'], 'seed')}.{noise}"
    return rows


def training(numbers: dict[str, Any]) -> str:
    settings = numbers["settings"]
    sets = listed(f"{name} ({counted(sizes['images'], 'image')})" for name, sizes in numbers["training_sets"].items())
    validation = "all validation images" if settings["validate_on_all"] else "validation images of its own set's kind"
    return (
        f"Following Norris et al. 2025, detectors were trained on these sets, with the data split by patient: {sets}. "
        f"Each was {settings['network']}, trained at {settings['size']} pixels for "
        f"{counted(settings['epochs'], 'epoch')} with {counted(settings['repeats'], 'seed')}, "
        f"by {settings['optimizer']} at a learning rate of {settings['learning_rate']:g}. "
        f"{really_run(numbers['detectors'])} The epoch with the best fracture mAP50-95 on {validation} was kept."
    )


def scoring(numbers: dict[str, Any], primary: str) -> Iterator[str]:
    yield (
        f"The test set had {size_of(numbers['images'][ALL])}. Detections were kept from a confidence of "
        f"{LEAST_CONFIDENCE}, after non-maximum suppression at an IoU of {NMS_IOU}. Average precision was computed as "
        f"in ultralytics, and sensitivity at an IoU of 0.5 and {false_alarm_rate(numbers)}."
    )
    seeds = (
        " The variance between training seeds was added to each interval, under its own t quantile, "
        "and each p-value was at least that of the matching t test."
    )
    has_seeds = numbers["settings"].get("repeats", 1) > 1
    yield how_intervals_are_made()
    yield how_tests_are_made(primary) + (seeds if has_seeds else "")
