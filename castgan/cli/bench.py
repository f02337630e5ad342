"""castgan bench"""

from dataclasses import asdict
from typing import Annotated

from tyro.conf import arg

from castgan.bench.suite import BenchSettings, run_bench
from castgan.cli.parsing import parse, print_json, print_table
from castgan.progress import console


class Flags(BenchSettings):
    as_json: Annotated[bool, arg(name="json")] = False
    """Print the timings as JSON."""


def run(command: str, arguments: list[str]) -> int:
    flags, results = parse(command, Flags, arguments), []
    for found in run_bench(flags):
        results.append(asdict(found) | {"speed_up": found.baseline_seconds / found.castgan_seconds})
        console.print(f"{found.work}: {results[-1]['speed_up']:.2f}x")
    if flags.as_json:
        print_json(results)
    else:
        rows = [
            [str(work), str(baseline), *("" if value is None else f"{value:.3g}" for value in rest)]
            for work, baseline, *rest in map(dict.values, results)
        ]
        print_table(
            [
                [
                    "Work",
                    "Baseline",
                    "Baseline, s",
                    "castgan, s",
                    "Peak, GB",
                    "Against float32, dB",
                    "Of peak",
                    "Speed-up",
                ],
                *rows,
            ]
        )
    return 0
