"""The registry of checks: the `CHECK` of every module in this package that has one."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Literal, get_args

from workbench import checks as package
from workbench.base.findings import Finding

if TYPE_CHECKING:
    from workbench.checks.context import CheckContext

# `table` runs with or without a target, `problem` needs one, and `test` needs a second file.
Need = Literal["table", "test", "problem", "run"]


@dataclass(frozen=True)
class Check:
    """One pitfall. If `again_with_run`, what it finds with a run replaces what it found before."""

    id: str
    detects: str
    needs: Need
    find: Callable[["CheckContext"], Iterable[Finding]]
    again_with_run: bool = False
    costly: bool = False  # it runs last, so that the others need not wait for it
    improves: bool = False  # its fix is meant to raise the score, and not to make it honest


@cache
def checks() -> dict[str, Check]:
    """Each check by its id, those that need least first."""
    names = [module.name for module in iter_modules(package.__path__, f"{package.__name__}.")]
    found = [vars(import_module(name)).get("CHECK") for name in names]
    ordered = sorted(filter(None, found), key=lambda c: (c.costly, get_args(Need).index(c.needs)))
    return {check.id: check for check in ordered}
