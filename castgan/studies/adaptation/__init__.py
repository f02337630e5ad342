"""Fine-tune the model and the gate to one hospital's images, and keep the result only if it proves better."""

from castgan.studies.adaptation import report, run
from castgan.studies.adaptation.settings import AdaptSettings
from castgan.studies.study import Study

STUDY = Study(
    "castgan, adapted to your images",
    AdaptSettings,
    run.run,
    report.report,
    report.answer,
    report.basis,
    report.methods,
)
