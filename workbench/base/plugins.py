"""What installed packages add through entry points, and which foreign types may be loaded."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any, Literal, TypeVar

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

T = TypeVar("T")
Group = Literal["models", "steps", "checks", "trusted"]

# In the environment, so that jobs and workers, which are other processes, go by it too.
TRUSTED = "WORKBENCH_TRUSTED"

faults: dict[str, str] = {}  # by entry point, why it was left out


@cache
def declared(group: Group) -> list["EntryPoint"]:
    from importlib.metadata import entry_points  # slow to import

    return sorted(entry_points(group=f"workbench.{group}"), key=lambda each: each.name)


def plugged_in(group: Group, accept: Callable[[str, Any], T]) -> list[T]:
    """What `accept` makes of each one's name and object. One that is broken fails alone."""
    found = []
    for entry in declared(group):
        try:
            found.append(accept(entry.name, entry.load()))
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            faults[entry.name] = f"The plug-in `{entry.name}` ({entry.value}) is left out. {cause}"
    return found


def type_name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__name__}"


def vouched_for() -> list[str]:
    """The types that installed plug-ins declare, and those that the user names."""
    named = [name.strip() for name in os.environ.get(TRUSTED, "").split(",")]
    return [*(f"{each.module}.{each.attr}" for each in declared("trusted")), *filter(None, named)]


@contextmanager
def trusting(types: Iterable[type | str]) -> Iterator[None]:
    before = os.environ.get(TRUSTED, "")
    names = [each if isinstance(each, str) else type_name(each) for each in types]
    if not names:
        yield
        return
    os.environ[TRUSTED] = ",".join([before, *names])
    try:
        yield
    finally:
        os.environ[TRUSTED] = before
