"""castgan export"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, arg

from castgan.cli.parsing import parse
from castgan.errors import UsageError, require_extra
from castgan.networks.portable import Portable, as_onnx
from castgan.networks.weights import BUNDLED_MODEL, load_weights
from castgan.runs import write_bytes


@dataclass(frozen=True)
class Flags:
    paths: Annotated[Positional[tuple[Path, ...]], arg(metavar="[MODEL] OUT.onnx")]
    """A weights file or run folder, which is the bundled model if it is left out; then the file to write."""


def export(arguments: list[str]) -> int:
    paths = parse("export", Flags, arguments).paths
    if len(paths) not in (1, 2) or paths[-1].suffix.lower() != ".onnx":
        raise UsageError("give the model, and then a file name that ends in .onnx")
    require_extra("onnx", "onnxscript")
    portable = Portable(load_weights(paths[0] if paths[1:] else BUNDLED_MODEL))
    write_bytes(paths[-1], as_onnx(portable, portable.side, any_size=True))
    print(paths[-1])
    return 0
