"""castgan detect"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, UseAppendAction, arg

from castgan.cli.parsing import parse, print_mapping
from castgan.detection.folders import detect_files


@dataclass(frozen=True)
class Flags:
    source: Annotated[Positional[Path], arg(metavar="IN")]
    """An image, a folder of them, or a manifest."""
    out: Annotated[Positional[Path], arg(metavar="OUT")]
    """The folder for a YOLO text file for each image, with the confidence as a sixth column."""
    model: Annotated[tuple[Path, ...], UseAppendAction]
    """An ultralytics .pt file or a run folder. Give several to fuse their boxes before NMS."""
    overwrite: bool = False
    """Replace text files in OUT that castgan did not write."""
    device: str = "auto"
    """cpu or cuda. By default, a GPU if there is one."""
    json: bool = False
    """Print the counts as JSON."""


def run(command: str, arguments: list[str]) -> int:
    flags = parse(command, Flags, arguments)
    counts = detect_files(flags.source, flags.out, list(flags.model), flags.device, flags.overwrite)
    print_mapping({"images": counts}, flags.json)
    return 1 if counts["failed"] else 0
