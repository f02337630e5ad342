"""castgan with `--device cpu,cpu`, in which two CPU processes stand in for two GPUs. It is also their worker."""

import os
import sys
from functools import partial


def run_castgan():
    from castgan.cli import main
    from castgan.detection import process, yolo

    process.WORKER, yolo._for_ultralytics = (__file__,), lambda _: "cpu"
    return main()


def run_worker():
    import torch

    from castgan.detection import trainers, worker

    def as_on_gpus(trainer):
        trainer.world_size = int(os.environ["WORLD_SIZE"])
        trainer._setup_ddp = partial(torch.distributed.init_process_group, "gloo")
        if os.environ.get("FAILING_RANK") == os.environ["RANK"]:
            trainer.add_callback("on_train_batch_start", lambda _: 1 / 0)
        train(trainer)

    trainer, wrapper = trainers.TRAINERS["detect"], torch.nn.parallel.DistributedDataParallel
    train, parallel = trainer.train, wrapper.__init__
    trainer.train = as_on_gpus
    trainers.choose_dtype = lambda *_: torch.float32  # bfloat16 on a CPU is for one process
    wrapper.__init__ = lambda self, module, device_ids, **options: parallel(self, module, **options)
    return worker.main(sys.argv[1])


if __name__ == "__main__":
    sys.exit(run_worker() if "CASTGAN_JOB" in os.environ else run_castgan())
