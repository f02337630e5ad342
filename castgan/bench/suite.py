"""What the benchmark times, and on which files."""

import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, TypeVar

import torch
from pydantic import PositiveInt

from castgan.bench import timings
from castgan.data.layouts import read_layout
from castgan.data.phantoms import write_phantoms
from castgan.imaging.files import read_image
from castgan.networks.architecture import LEVELS, Architecture
from castgan.networks.weights import BUNDLED_GATE, BUNDLED_MODEL, Weights
from castgan.settings import Settings
from castgan.training.cyclegan import CycleGANSettings
from castgan.training.pix2pix import Pix2PixSettings

Result = TypeVar("Result")


class BenchSettings(Settings):
    data: Path | None = None
    """Radiographs to time; their 16-bit files if they have any. By default, drawn phantoms."""
    works: tuple[Literal["folder", "pix2pix", "cyclegan"], ...] = ("folder", "pix2pix", "cyclegan")
    images: PositiveInt = 12
    """Files in the folder. castgan also does ten times as many, to show that memory stays flat."""
    steps: PositiveInt = 8
    width: PositiveInt = 64
    """Channels in the first level of each network; 64 is the paper's."""
    backbone: Path | None = None
    """VGG16's ImageNet weights as a local file, in place of a download."""
    device: str = "auto"


@dataclass(frozen=True)
class Comparison:
    work: str
    baseline_seconds: float
    castgan_seconds: float
    peak_gb: float | None = None
    agreement_db: float | None = None


def run_bench(settings: BenchSettings) -> Iterator[Comparison]:
    with TemporaryDirectory() as name:
        scratch = Path(name)
        files = _files(settings, scratch)
        if "folder" in settings.works:
            yield from _folders(settings, files, scratch)
        shape: dict[str, Any] = {
            "width": settings.width,
            "max_width": 8 * settings.width,
            "discriminator_width": settings.width,
        }
        shape |= {"generator": "unet512", "size": 512, "batch_size": 1, "residual": False}
        for work, step in (("pix2pix", Pix2PixSettings(**shape)), ("cyclegan", CycleGANSettings(**shape))):
            if work in settings.works:
                arguments = files, step, settings.steps, settings.backbone, settings.device
                seconds = (_alone(timing, *arguments) for timing in (timings.plain_step, timings.castgan_step))
                yield Comparison(f"A {work} step, U-Net 512", *seconds)


def _folders(settings: BenchSettings, files: list[Path], scratch: Path) -> Iterator[Comparison]:
    # Speed does not depend on what a network has learned.
    torch.manual_seed(0)
    architecture = Architecture("unet", LEVELS["unet1024"], settings.width, 8 * settings.width)
    model, device = scratch / "unet1024.safetensors", settings.device
    Weights(architecture, 1024, {"remove": architecture.build().state_dict()}).save(model)
    few, many = (_folder_of(files, count, scratch) for count in (settings.images, 10 * settings.images))

    baseline = _alone(timings.plain_folder, few, model, device)
    for work, folder, weights, gate in (
        ("U-Net 1024", few, model, None),
        ("U-Net 1024", many, model, None),
        ("the bundled gate and model", many, BUNDLED_MODEL, BUNDLED_GATE),
    ):
        timed = _alone(timings.castgan_folder, folder, weights, gate, device)
        agreement = _alone(timings.agreement_db, files[:3], weights, device) if folder == few or gate else None
        yield Comparison(f"An image of {len(list(folder.iterdir()))}, through {work}", baseline, *timed, agreement)


def _files(settings: BenchSettings, scratch: Path) -> list[Path]:
    """Casts, where the data marks them, so that the gate cannot save time by copying."""
    if settings.data is None:
        write_phantoms(scratch / "phantoms", settings.images, paired=True, height=970)
    table = read_layout(settings.data or scratch / "phantoms")
    casts = table[table["cast"] == "1"]
    files = [Path(image) for image in (table if casts.empty else casts)["image"][: 4 * settings.images]]
    return ([file for file in files if read_image(file).white > 255] or files)[: settings.images]


def _folder_of(files: list[Path], count: int, scratch: Path) -> Path:
    folder = scratch / f"{count} files"
    folder.mkdir()
    for number, file in enumerate(islice(cycle(files), count)):
        shutil.copyfile(file, folder / f"{number}{file.suffix}")
    return folder


def _alone(timing: Callable[..., Result], *arguments: Any) -> Result:
    # A spawned process would report this one's peak memory as its own.
    with ProcessPoolExecutor(1, get_context("forkserver")) as process:
        return process.submit(timing, *arguments).result()
