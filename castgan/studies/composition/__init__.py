"""The paper's second experiment: how much real or synthetic cast data does a detector need?"""

from castgan.studies.composition import report, run
from castgan.studies.composition.settings import CompositionSettings
from castgan.studies.detectors.methods import basis
from castgan.studies.detectors.settings import DetectorPaths
from castgan.studies.study import Study

STUDY = Study(
    "How much cast data does a detector need?",
    CompositionSettings,
    run.run,
    report.report,
    answer=report.answer,
    basis=basis,
    methods=report.methods,
    describe=run.stages,
    recipe_tables=("detector",),
    paths=DetectorPaths,
    most_models=1,
)
