"""Till et al. 2025: how the make-up of a data set changes the scores of fracture classifiers and detectors."""

from castgan.studies.companion import companion_study
from castgan.studies.test_sets import report, run
from castgan.studies.test_sets.settings import TestSetSettings

STUDY = companion_study("Balanced and random sets", TestSetSettings, run.run, report)
