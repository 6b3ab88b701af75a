"""How much memory Workbench may use."""

import ctypes
import os
import re
import resource
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from workbench.base.errors import WorkbenchError

VARIABLE = "WORKBENCH_MEMORY"  # which `--memory` sets, so that jobs know it too
FIXED_COST = 400 * 10**6  # of the interpreter and its libraries, in a run with one worker
TABLE_COPIES = 2.5  # that a run holds of its table
LEAST = 50 * 10**6
CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def parse_size(typed: str) -> int:
    """Bytes, from `4GB`, `1.5g` or `512MiB`."""
    found = re.fullmatch(r"(\d{1,15}(?:[.,]\d+)?) ?([kmgt])(i?)b?", typed.strip(), re.I)
    if not found:
        raise WorkbenchError(f"`{typed}` is not an amount of memory, such as 4GB or 800MB.")
    unit = (1024 if found[3] else 1000) ** ("kmgt".index(found[2].lower()) + 1)
    if (size := int(float(found[1].replace(",", ".")) * unit)) < LEAST:
        raise WorkbenchError(f"`{typed}` is too little memory: Workbench itself takes 400 MB.")
    return size


@contextmanager
def limited_to(typed: str) -> Iterator[None]:
    parse_size(typed)
    before, os.environ[VARIABLE] = os.environ.get(VARIABLE, ""), typed
    try:
        yield
    finally:
        os.environ[VARIABLE] = before


def asked_limit() -> int | None:
    return parse_size(typed) if (typed := os.environ.get(VARIABLE)) else None


def memory_limit() -> int:
    """What was asked for, or else the least of the container's limit and the machine's memory."""
    machine = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return asked_limit() or min([machine, *_container_limits()])


def room() -> int:
    """What the limit leaves for rows."""
    return max(memory_limit() - FIXED_COST, LEAST)


def spare(table_bytes: int) -> float:
    """What it leaves for work on a table of this size."""
    return room() - TABLE_COPIES * table_bytes


def peak() -> int:
    """The most that this process has held."""
    most = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return most if sys.platform == "darwin" else 1024 * most


def release() -> None:
    """The allocators would keep what has been freed."""
    if arrow := sys.modules.get("pyarrow"):
        arrow.default_memory_pool().release_unused()
    with suppress(AttributeError, OSError):  # only glibc has it
        ctypes.CDLL(None).malloc_trim(0)


def _container_limits() -> list[int]:
    """Of this process's control group and those above it, in either version of Linux's."""
    files = [CGROUPS / "memory.max", CGROUPS / "memory" / "memory.limit_in_bytes"]
    with suppress(OSError):
        for line in OWN_CGROUPS.read_text().splitlines():
            _, controller, group = line.split(":", 2)
            name = {"": "memory.max", "memory": "memory.limit_in_bytes"}.get(controller)
            own = Path(group.lstrip("/"))
            files += [CGROUPS / controller / each / name for each in (own, *own.parents) if name]
    limits = []
    for file in files:
        with suppress(OSError, ValueError):  # which `max`, for no limit, is
            limits.append(int(file.read_text()))
    return limits
