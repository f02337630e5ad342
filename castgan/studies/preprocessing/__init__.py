"""The paper's third experiment: does suppression help a detector? Two more conditions try to remove its cost."""

from castgan.studies.detectors.settings import DetectorPaths
from castgan.studies.preprocessing import report, run
from castgan.studies.preprocessing.settings import PreprocessingSettings
from castgan.studies.study import Study

STUDY = Study(
    "Does suppression help a detector?",
    PreprocessingSettings,
    run.run,
    report.report,
    describe=run.stages,
    recipe_tables=("detector", "composition"),
    paths=DetectorPaths,
)
