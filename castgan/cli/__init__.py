"""The `castgan` command: parse, call, print."""

import os
import sys
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType

from castgan import __version__
from castgan.cli.commands import COMMANDS, GROUPS
from castgan.errors import CastganError, UsageError
from castgan.extras import needing


def main(arguments: list[str] | None = None) -> int:
    try:
        try:
            return _run(sys.argv[1:] if arguments is None else arguments)
        finally:
            sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has all that it wanted
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (CastganError, OSError) as error:
        named = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error
        print(f"castgan: {named}", file=sys.stderr)
        return getattr(error, "exit_status", 1)
    except KeyboardInterrupt:
        print("castgan: stopped. Run the same command again to go on.", file=sys.stderr)
        return 130


def _run(arguments: list[str]) -> int:
    for name, command in COMMANDS.items():
        words = name.split()
        if arguments[: len(words)] == words:
            module, function = command.function.split(":")
            with needing(command.extra):
                return getattr(_imported(module), function)(name, arguments[len(words) :])
    if "--version" in arguments:
        print(f"castgan {__version__}")
    elif {"-h", "--help"} & set(arguments):
        print(_overview())
    else:
        raise UsageError(_advice([word for word in arguments[:2] if not word.startswith("-")]))
    return 0


def _imported(module: str) -> ModuleType:
    from castgan.machine import importing_for_good  # it needs numpy, which would slow --help

    with importing_for_good():
        return import_module(f"castgan.cli.{module}")


def _overview() -> str:
    lines = ["usage: castgan COMMAND [--help]", "", "Remove casts from wrist radiographs."]
    for title, commands in GROUPS.items():
        lines += ["", f"{title}:", *(f"  {name:22}{command.summary}" for name, command in commands.items())]
    return "\n".join([*lines, "", f"Example: castgan suppress {COMMANDS['suppress'].example}"])


def _advice(words: list[str]) -> str:
    if not words:
        return f"choose a command.\n\n{_overview()}"
    if len(words) == 1 and (longer := [name for name in COMMANDS if name.startswith(f"{words[0]} ")]):
        return f"choose a command: {', '.join(longer)}"
    for typed in (words[0], " ".join(words)):
        alike = [name for name in COMMANDS if name.count(" ") == typed.count(" ")]
        if nearest := get_close_matches(typed, alike, n=1, cutoff=0.7):
            return f"there is no command {typed!r}. Did you mean `castgan {nearest[0]}`?"
    return f"there is no command {' '.join(words)!r}. `castgan --help` lists them"
