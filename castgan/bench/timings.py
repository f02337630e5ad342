"""One timing each. Each runs in a process of its own, so that none inherits another's memory or threads."""

from functools import partial
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from castgan.bench import plain
from castgan.bench.clock import WARMUP_STEPS, mean_seconds, peak_gb, seconds
from castgan.bundled import BUNDLED_MODEL
from castgan.imaging.files import read_image
from castgan.imaging.preparation import as_channel
from castgan.inference.engine import ENDLESS
from castgan.inference.mirror import Outputs
from castgan.inference.suppression import suppress_files
from castgan.inference.suppressor import Suppressor
from castgan.machine import keep_freed_memory
from castgan.manifests.manifest import complete
from castgan.manifests.rows import survey
from castgan.networks.devices import choose_device
from castgan.networks.weights import load_weights
from castgan.scoring.images import psnr_db
from castgan.settings import Precision
from castgan.studies.adaptation.settings import for_model
from castgan.training.batches import load_batches
from castgan.training.methods.classifier import Classification, ClassifierSettings, Task
from castgan.training.methods.cyclegan import CycleGAN, CycleGANSettings
from castgan.training.methods.pix2pix import Pix2Pix
from castgan.training.methods.pix2pix_settings import Pix2PixSettings
from castgan.training.state import TrainingState, start_accelerator

StepSettings = Pix2PixSettings | CycleGANSettings


def plain_folder(folder: Path, model: Path, device_name: str) -> float:
    """Seconds for each image."""
    weights, device, files = load_weights(model), choose_device(device_name), sorted(folder.iterdir())
    network, size = plain.PlainUNet(weights.network("remove")).to(device).eval(), weights.size or 0
    with TemporaryDirectory() as out:
        plain.suppress(network, files[:1], Path(out), size, device)
        return seconds(lambda: plain.suppress(network, files, Path(out), size, device)) / len(files)


def castgan_folder(
    folder: Path, model: Path, gate: Path | None, device_name: str, report: bool = False
) -> tuple[float, float]:
    """Seconds for each image, and the process's peak memory in GB."""
    keep_freed_memory()
    files = sorted(folder.iterdir())
    suppressor = Suppressor(model, gate=gate, device=device_name, images=len(files))
    with TemporaryDirectory() as out:
        suppress_files(lambda images: suppressor, files[0], Path(out, "warm-up"), Outputs(report=report))
        taken = seconds(
            lambda: suppress_files(lambda images: suppressor, folder, Path(out, "timed"), Outputs(report=report))
        )
    return taken / len(files), peak_gb()


def agreement_db(files: list[Path], model: Path, device_name: str) -> float:
    """The lowest PSNR of a result at the device's own precision against the float32 one."""
    fast, exact = (
        Suppressor(model, gate=None, device=device_name, precision=kind, images=ENDLESS).model
        for kind in ("auto", "float32")
    )
    return min(
        psnr_db(fast.translate(grey), exact.translate(grey)) for grey in (read_image(file).grey() for file in files)
    )


def plain_step(files: list[Path], settings: StepSettings, steps: int, backbone: Path | None, device_name: str) -> float:
    """The mean seconds of a step, with the loading of its two files."""
    device, size, paths = choose_device(device_name), settings.size, cycle(files)
    if isinstance(settings, CycleGANSettings):
        step = plain.cyclegan_step(settings.architecture, size, backbone, device)
    else:
        step = plain.pix2pix_step(settings.architecture, device)
    return mean_seconds(lambda: step(*(plain.load(next(paths), size, device)[0] for _ in range(2))), steps)


def castgan_step(
    files: list[Path], settings: StepSettings, steps: int, backbone: Path | None, device_name: str
) -> float:
    """The same through castgan's loop, which also augments and averages the weights."""
    keep_freed_memory()
    method = CycleGAN(settings) if isinstance(settings, CycleGANSettings) else Pix2Pix(settings)
    method.load_backbones(backbone)
    table = _as_table(files)
    return _mean_step(method, table.assign(target=table["image"] if method.paired else ""), steps, device_name, "auto")


def adapt_step(files: list[Path], steps: int, device_name: str, precision: Precision) -> float:
    """The mean seconds of a step of `castgan adapt`, with the simulating of its casts."""
    keep_freed_memory()
    start = load_weights(BUNDLED_MODEL)
    method = Pix2Pix(for_model(start, seed=0))
    method.networks["remove"].load_state_dict(start.networks["remove"])
    method.begin()
    return _mean_step(method, survey(_as_table(files)), steps, device_name, precision)


def plain_epoch(files: list[Path], settings: ClassifierSettings, device_name: str) -> float:
    """The seconds of an epoch over `files`, after the first."""
    epoch = plain.classifier_epoch(
        files, settings.network, settings.size, settings.batch_size, choose_device(device_name)
    )
    return [seconds(epoch) for _ in range(2)][-1]


def castgan_epoch(files: list[Path], settings: ClassifierSettings, device_name: str) -> float:
    """The same, with its share of decoding each file once for all epochs."""
    keep_freed_memory()
    table, method = complete(pd.DataFrame({"image": list(map(str, files))})), Classification(settings, Task(("cast",)))
    decoding = seconds(
        lambda: table.insert(0, "pixels", survey(table, partial(as_channel, shape=settings.shape))["pixels"])
    )
    examples = method.examples(table.assign(answers=[np.ones(1, np.float32)] * len(table)), training=True)
    assert examples
    state = TrainingState(method, start_accelerator(device_name, "auto"), total_steps=1000)

    def epoch() -> None:
        for batch in load_batches(examples, range(len(files)), settings.batch_size, state.accelerator):
            state.advance([batch])

    return [seconds(epoch) for _ in range(2)][-1] + decoding / settings.epochs


def _as_table(files: list[Path]) -> pd.DataFrame:
    """Each file stands for a cast and for a cast-free image."""
    return complete(pd.DataFrame([{"image": str(file), "cast": flag} for file in files for flag in "01"]))


def _mean_step(
    method: Pix2Pix | CycleGAN, table: pd.DataFrame, steps: int, device_name: str, precision: Precision
) -> float:
    examples, size = method.examples(table, training=True), method.settings.batch_size
    assert examples
    accelerator = start_accelerator(device_name, precision)
    state = TrainingState(method, accelerator, total_steps=1000)
    batches = iter(load_batches(examples, range(size * (WARMUP_STEPS + steps)), size, accelerator, workers=None))
    return mean_seconds(lambda: state.advance([next(batches)]), steps)
