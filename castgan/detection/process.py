"""Run ultralytics in child processes, where it can patch libraries and can reach nothing of the user's."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from importlib.metadata import distribution, packages_distributions, version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import psutil

from castgan.errors import CastganError, UsageError
from castgan.extras import require_extra
from castgan.progress import console

JOB, PARENT = "CASTGAN_JOB", "CASTGAN_PARENT"
PROGRESS, FAILURE = "castgan: ", "castgan failed: "  # how a worker's lines for the user begin
WORKER = "-m", "castgan.detection.worker"
NOT_INHERITED = "ULTRALYTICS_", "YOLO_", "RANK", "LOCAL_RANK", "WORLD_SIZE", "TORCHELASTIC_"
POLL_SECONDS = 0.03


def require_ultralytics() -> None:
    require_extra("detect", "ultralytics", ", which is AGPL-licensed")


def ultralytics_version() -> str:
    """Two distributions carry the package."""
    return version(packages_distributions()["ultralytics"][0])


def run_worker(action: str, job: dict[str, Any], processes: int = 1, log: Path | None = None) -> None:
    """All that the workers print is added to `log`.

    ultralytics would leave several devices to torchrun, whose processes outlive it, hide their errors from it, and
    lack castgan's set-up. Given their ranks, it starts none.
    """
    require_ultralytics()
    with ExitStack() as stack:
        private = Path(stack.enter_context(TemporaryDirectory()))
        output = stack.enter_context((log or private / "log").open("ab"))
        lines = stack.enter_context(Path(output.name).open("rb"))
        lines.seek(0, os.SEEK_END)
        workers = []
        for number, rank in enumerate(_ranks(processes)):
            environment = _environment(private / str(number), job) | rank
            command = [sys.executable, "-uP", *WORKER, action]
            worker = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=environment)
            stack.callback(_end, worker)
            workers.append(worker)
        status, cause = _follow(workers, lines)
    if status:
        kind = UsageError if status == UsageError.exit_status else CastganError
        raise kind(f"ultralytics stopped: {cause}" + (f". Its log is {log}" if log else ""))


def kill_all(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def _ranks(processes: int) -> list[dict[str, str]]:
    """The variables by which torch's processes find each other."""
    if processes == 1:
        return [{}]
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address, port = probe.getsockname()
    shared = {"MASTER_ADDR": address, "MASTER_PORT": str(port), "WORLD_SIZE": str(processes), "OMP_NUM_THREADS": "1"}
    return [shared | {"RANK": str(rank), "LOCAL_RANK": str(rank)} for rank in range(processes)]


def private_environment(folder: Path) -> dict[str, str]:
    """Variables that keep ultralytics offline, and its settings in `folder`."""
    (folder / "Ultralytics").mkdir(parents=True)
    # Any font under this name stops a download.
    font = distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf")  # importing is slow
    shutil.copyfile(str(font), folder / "Ultralytics/Arial.ttf")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(NOT_INHERITED)}
    environment |= {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_VERBOSE": "false"}
    return environment | {"YOLO_CONFIG_DIR": str(folder), "ULTRALYTICS_SAFE_LOAD": "true", "PYTHONUTF8": "1"}


def _environment(private: Path, job: dict[str, Any]) -> dict[str, str]:
    """Fill one worker's private folder, and point the worker to it."""
    environment = private_environment(private)
    (private / "job.json").write_text(json.dumps(job, default=str))
    return environment | {JOB: str(private / "job.json"), PARENT: str(os.getpid())}


def _follow(workers: list[subprocess.Popen[bytes]], lines: BinaryIO) -> tuple[int, str]:
    """Pass their progress on until all have ended or one has failed. Return the exit status and its cause."""
    causes, last_words = [], "it gave no reason"
    while True:
        time.sleep(POLL_SECONDS)
        statuses = [worker.poll() for worker in workers]
        for line in lines.read().decode(errors="replace").splitlines():
            if line.startswith(PROGRESS):
                console.print(line.removeprefix(PROGRESS))
            elif line.startswith(FAILURE):
                causes.append(line.removeprefix(FAILURE))
            else:
                last_words = line.strip() or last_words
        failed = [status for status in statuses if status]
        if failed and min(failed) < 0:
            return min(failed), f"signal {-min(failed)} ended it, as can happen when memory runs out"
        if failed:  # the first failure is the cause, and the others only lost their peer
            return max(failed), causes[0] if causes else last_words
        if None not in statuses:
            return 0, ""


def _end(worker: subprocess.Popen[bytes]) -> None:
    if worker.poll() is None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(worker.pid)
            kill_all([process, *process.children(recursive=True)])
    worker.wait()
