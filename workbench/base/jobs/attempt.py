"""One task where it has landed, in a worker or on a cluster: its value, or why it has none."""

import warnings
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

from workbench.base.errors import WorkbenchError


@dataclass(frozen=True)
class Done:
    """A finished task. One whose worker was lost may well succeed another time."""

    tag: Hashable
    value: Any = None
    error: str | None = None
    worker_lost: bool = False
    out_of_memory: bool = False  # so that it may succeed on fewer rows

    @classmethod
    def lost(cls, tag: Hashable, cause: str) -> "Done":
        return cls(tag, error=f"Its worker {cause}.", worker_lost=True)

    @classmethod
    def too_large(cls, tag: Hashable) -> "Done":
        error = "Its worker ran out of memory. Allow more with --memory."
        return cls(tag, error=error, worker_lost=True, out_of_memory=True)


def attempt(tag: Hashable, function: Callable[..., Any], shared: Any, *arguments: Any) -> Done:
    """Run a task, and turn any failure into its reason."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return Done(tag, function(shared, *arguments))
    except WorkbenchError as error:
        return Done(tag, error=str(error))
    except MemoryError:
        return Done.too_large(tag)
    except Exception as error:
        reason = next(iter(str(error).strip().splitlines()), "")
        return Done(tag, error=f"{type(error).__name__}: {reason[:300]}")
