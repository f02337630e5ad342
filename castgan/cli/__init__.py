"""The `castgan` command: parse, call, print. A command's module is imported only when it runs."""

import argparse
import sys
from importlib import import_module

from castgan import __version__
from castgan.errors import CastganError

# A command's words name its module and, last, its function.
COMMANDS = {
    "suppress": "Remove the casts from an image or a folder",
    "demo": "Draw wrist phantoms with casts, and remove the casts",
    "synthesize": "Paint casts on cast-free images, to make training pairs",
    "train cyclegan": "Learn to paint and remove casts, from unpaired images",
    "train pix2pix": "Learn to remove casts, from pairs",
    "train classifier": "Learn to tell which images have a cast",
    "data sort": "Turn a folder into a manifest that says which images have a cast",
    "data split": "Split data by patient into training, validation and test",
    "score images": "Compare folders of results with their targets",
    "study architectures": "Compare U-Net 256, 512 and 1024, as the paper does",
    "study safety": "Measure what a model erases, invents and removes",
    "bench": "Time castgan beside plain PyTorch",
}


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    for command in COMMANDS:
        words = command.split()
        if arguments[: len(words)] == words:
            return _run(words, arguments[len(words) :])
    parser = argparse.ArgumentParser(
        prog="castgan",
        usage="castgan COMMAND [--help]",
        description="Remove casts from wrist radiographs.\n\ncommands:\n"
        + "\n".join(f"  {command:21}{summary}" for command, summary in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"castgan {__version__}")
    parser.parse_known_args(arguments)
    parser.error(f"choose a command: {', '.join(COMMANDS)}")


def _run(words: list[str], arguments: list[str]) -> int:
    try:
        return getattr(import_module(f"castgan.cli.{words[0]}"), words[-1])(arguments)
    except (CastganError, OSError) as error:
        print(f"castgan: {error}", file=sys.stderr)
        return getattr(error, "exit_status", 1)
    except KeyboardInterrupt:
        print("castgan: stopped. Run the same command again to go on.", file=sys.stderr)
        return 130
