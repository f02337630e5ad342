"""What this machine offers, found without importing torch."""

import ctypes
import gc
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from numpy._core._multiarray_umath import __cpu_features__

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
"""Those that this process may use, which on a cluster are not all."""
HAS_BFLOAT16 = __cpu_features__.get("AVX512BF16", False)


def has_cuda_driver() -> bool:
    with suppress(OSError):
        return bool(ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1"))
    return False


@contextmanager
def importing_for_good() -> Iterator[None]:
    """Spare the garbage collector its searches through libraries, which take a second with torch, mostly at exit."""
    modules = len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) > modules:
            gc.freeze()
        gc.enable()


def keep_freed_memory() -> None:
    """Have glibc reuse large blocks. By default it unmaps each feature map, and the next one faults in page by page.

    This holds for the whole process, so only castgan's own commands call it.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max, arena_max = -1, -4, -8  # from malloc.h
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(mmap_max, 0)
        mallopt(arena_max, 1)  # a thread's own arena would still unmap what passes 64 MB
        mallopt(trim_threshold, 2**31 - 1)
