"""The wording that the three companion studies share."""

from typing import Any

from castgan.reports.page import Section
from castgan.reports.sentences import counted
from castgan.reports.tables import Differences, differences_table
from castgan.studies.summary import really_run, training_length

ONE_TRAINING = "Intervals and tests take the trained networks as given, and leave out how another seed would turn out."


def casts_compared(results: dict[str, Any]) -> str:
    left_out = counted(results["seen_patients_left_out"], "more patient")
    return f"{counted(results['casts'], 'cast')} are compared. The suppressor had seen {left_out} with a cast."


def suppression_section(differences: Differences, title: str = "What suppression changes on casts") -> Section:
    text = "Above zero, suppression helped. This is a side question, so it is not tested."
    return Section(title, text, differences_table(differences), in_terminal=False)


def how_trained(settings: dict[str, Any]) -> str:
    return f"for {training_length(settings)} at a learning rate of {settings['learning_rate']:g}"


def batches_used(results: dict[str, Any]) -> str:
    return f" {really_run(results['detectors'])}" if results["detectors"] else ""
