"""What this machine's arithmetic costs, found without waiting for PyTorch to load."""

import platform
import shutil
import sys
import time
from functools import cache
from importlib.metadata import version

import numpy as np
from threadpoolctl import threadpool_limits

TIMED_SIZE, TIMINGS = 512, 3


def core_seconds(operations: float) -> float:
    """For so many floating-point operations. With a GPU it is 0, and only a trial will tell."""
    return 0.0 if _has_gpu() else operations / _operations_a_second()


@cache
def _has_gpu() -> bool:
    if sys.platform == "darwin":
        return platform.machine() == "arm64"
    has_driver = shutil.which("nvidia-smi") or shutil.which("rocm-smi")
    return bool(has_driver) and "+cpu" not in version("torch")


@cache
def _operations_a_second() -> float:
    matrix, times = np.ones((TIMED_SIZE, TIMED_SIZE), np.float32), []
    with threadpool_limits(1):
        for _ in range(TIMINGS):
            started = time.thread_time()
            np.dot(matrix, matrix)
            times.append(time.thread_time() - started)
    return 2 * TIMED_SIZE**3 / max(min(times), 1e-4)
