"""Min et al. 2023: an ensemble of detectors finds a region, and an ensemble of classifiers reads it."""

from castgan.studies.companion import companion_study
from castgan.studies.two_stage import report, run
from castgan.studies.two_stage.settings import TwoStageSettings

STUDY = companion_study("Find the region, then classify it", TwoStageSettings, run.run, report)
