"""The child process. `process.run_worker` sets up its environment."""

import json
import os
import sys
import threading
import time
import traceback
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import PIL.Image
import psutil

from castgan.detection.process import FAILURE, JOB, PARENT, kill_all
from castgan.errors import CastganError
from castgan.machine import importing_for_good, keep_freed_memory

MODULES = {"train": "trainers", "predict": "predictors", "describe": "predictors"}
TRACKERS = ("sync", "clearml", "comet", "dvc", "mlflow", "raytune", "tensorboard", "wandb")
WATCH_SECONDS = 0.5


def main(action: str) -> int:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    keep_freed_memory()
    with importing_for_good():
        _start_ultralytics()
        act = getattr(import_module(f"castgan.detection.{MODULES[action]}"), action)
    try:
        act(json.loads(Path(os.environ[JOB]).read_text()))
    except Exception as error:
        words = str(error) if isinstance(error, CastganError) else f"{type(error).__name__}: {error}"
        # In one write, since all ranks share the log.
        sys.stdout.write(f"{traceback.format_exc()}{FAILURE}{' '.join(words.split())}\n")
        return getattr(error, "exit_status", 1)
    return 0


def _start_ultralytics() -> None:
    import torch
    from torchvision.models.resnet import BasicBlock

    threads, open_picture = torch.get_num_threads(), PIL.Image.open
    from ultralytics import settings

    torch.set_num_threads(threads)  # it asks for one
    PIL.Image.open = open_picture  # its own answers a damaged file by asking for another package
    settings.update(dict.fromkeys(TRACKERS, False))
    torch.serialization.add_safe_globals([BasicBlock])


def _end_with_parent() -> None:
    """A killed parent cannot end its workers. This polls, since on Windows a blocked read stalls other threads."""
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(int(os.environ[PARENT]))
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(WATCH_SECONDS)
    kill_all([*psutil.Process().children(recursive=True), psutil.Process()])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
