"""The paper's third experiment: does suppression help a detector? Two more conditions try to remove its cost."""

from castgan.studies.preprocessing import report, run
from castgan.studies.preprocessing.settings import PreprocessingPaths, PreprocessingSettings
from castgan.studies.study import Study

STUDY = Study(
    "Does suppression help a detector?",
    PreprocessingSettings,
    run.run,
    report.report,
    answer=report.answer,
    basis=report.basis,
    methods=report.methods,
    describe=run.stages,
    idle=PreprocessingPaths.idle,
    recipe_tables=("detector", "composition"),
    paths=PreprocessingPaths,
)
