"""What a model erases, invents and removes, on patients that it has not seen."""

from castgan.studies.safety import report, run
from castgan.studies.safety.settings import SafetyPaths, SafetySettings
from castgan.studies.study import Study

STUDY = Study(
    "What suppression keeps and removes",
    SafetySettings,
    run.run,
    report.report,
    report.answer,
    report.basis,
    report.methods,
    paths=SafetyPaths,
)
