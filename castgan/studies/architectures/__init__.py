"""The paper's first experiment: U-Net 256, 512 and 1024 on the same pairs."""

from functools import partial

from castgan.manifests.phantoms import write_phantoms
from castgan.studies.architectures import report, run
from castgan.studies.architectures.settings import ArchitecturesSettings
from castgan.studies.study import Study

STUDY = Study(
    "Generator architectures",
    ArchitecturesSettings,
    run.run,
    report.report,
    answer=report.answer,
    basis=report.basis,
    methods=report.methods,
    describe=run.parameter_counts,
    recipe_tables=("pix2pix",),
    write_phantoms=partial(write_phantoms, paired=True),
)
