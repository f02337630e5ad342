"""The modalities paper: do bone masks, the fracture's place or the report help to classify a fracture?"""

from castgan.studies.companion import companion_study
from castgan.studies.modalities import report, run
from castgan.studies.modalities.settings import ModalitySettings

STUDY = companion_study("Inputs beside the radiograph", ModalitySettings, run.run, report)
