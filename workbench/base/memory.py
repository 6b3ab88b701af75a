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
IN_APP = "WORKBENCH_IN_APP"  # a variable that the app and its jobs have
APP_COST, APP_COPIES = 350 * 10**6, 2.5  # more, for its own process and a second job
CHECKED_COPIES, CHECKED_BYTES, FEWEST_CHECKED, MOST_CHECKED = 9, 80 * 10**6, 10_000, 100_000
LEAST_WORK = 120 * 10**6  # for the checks, or for a fit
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
    return max(memory_limit() - fixed_cost(), LEAST)


def fixed_cost() -> int:
    return FIXED_COST + APP_COST if IN_APP in os.environ else FIXED_COST


def _held(table_bytes: float) -> float:
    return (TABLE_COPIES + APP_COPIES if IN_APP in os.environ else TABLE_COPIES) * table_bytes


def spare(table_bytes: int) -> float:
    """What it leaves for work on a table of this size."""
    return room() - _held(table_bytes)


def for_checks(rows: int, table_bytes: float) -> float:
    """What the checks take: they work on a sample, of more rows if those are narrow."""
    each = table_bytes / max(rows, 1)
    sampled = min(max(CHECKED_BYTES, FEWEST_CHECKED * each), MOST_CHECKED * each, table_bytes)
    return max(CHECKED_COPIES * sampled, LEAST_WORK)


def least_room(rows: int, table_bytes: float) -> float:
    """For a run on a table of this size, which then does one thing at a time."""
    return _held(table_bytes) + max(for_checks(rows, table_bytes), table_bytes)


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
