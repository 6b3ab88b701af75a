"""The one exception that reaches a person."""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from workbench.base.address import Origin

NO_MEMORY = (
    "There is not enough memory. Close other programs, or give --memory the amount that is free, "
    "and Workbench works on a sample."
)


class WorkbenchError(ValueError):
    """A mistake in the input. Its message names the cause and, where it can, the fix."""


class SourceMissingError(WorkbenchError):
    """A project whose table is no longer where its recipe says."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.path = path

    def __str__(self) -> str:
        return (
            f"The table is no longer at {self.path}. "
            "Open the project and pick it, or point at it with --data FILE."
        )


class PasswordError(WorkbenchError):
    """A database server wants a password, or another."""


class QueryNotRunError(WorkbenchError):
    """A project whose rows would have to be fetched, which nobody has asked for."""

    def __init__(self, origin: "Origin", table: str = "data") -> None:
        super().__init__(origin, table)
        self.origin, self.table = origin, table  # its dotted key in the recipe

    def __str__(self) -> str:
        asked = self.origin.query or f"the table {self.origin.table or 'that it holds'}"
        return (
            f"No snapshot holds this project's rows, and its query is not run unasked. "
            f"--refresh reads from {self.origin.label}: {asked}"
        )


class ReadOnlyError(WorkbenchError):
    """A place that may not be written. What is only kept to save time can do without it."""


def nearest(name: str, known: Iterable[str]) -> str:
    """A sentence that points from a misspelt name to the right one."""
    names = [str(each) for each in known]
    by_lower = {each.lower(): each for each in names}
    close = get_close_matches(name.lower(), by_lower, n=1, cutoff=0.6)
    if close:
        return f"Did you mean `{by_lower[close[0]]}`?"
    return f"Choose from {listed(names, most=12)}." if names else "There is none to choose."


def listed(names: Iterable[object], most: int = 5) -> str:
    """Names in backticks, for a sentence: `a`, `b` and 3 more."""
    quoted = [f"`{name}`" for name in names]
    if len(quoted) > most:
        quoted = [*quoted[:most], f"{len(quoted) - most:,} more"]
    return f"{', '.join(quoted[:-1])} and {quoted[-1]}" if len(quoted) > 1 else "".join(quoted)


def require_columns(wanted: Iterable[str], present: Iterable[str], where: str) -> None:
    """Refuse, naming the columns that `where` (such as "the table") lacks."""
    names = list(present)
    known = set(names)
    absent = [name for name in wanted if name not in known]
    if len(absent) == 1:
        hint = nearest(absent[0], names)
        raise WorkbenchError(f"There is no column `{absent[0]}` in {where}. {hint}")
    if absent:
        raise WorkbenchError(f"The columns {listed(absent)} are not in {where}.")
