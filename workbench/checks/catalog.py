"""The registry of checks: the `CHECK` of every module in this package, and plug-ins."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Any, Literal, get_args

from workbench import checks as package
from workbench.base import plugins
from workbench.base.findings import Finding

if TYPE_CHECKING:
    from workbench.checks.context import CheckContext

# `table` runs with or without a target, `problem` needs one, and `test` needs a second file.
# `holdout` is for a model whose holdout has been revealed.
Need = Literal["table", "test", "problem", "run", "holdout"]


@dataclass(frozen=True)
class Check:
    """One pitfall. If `again_with_run`, what it finds with a run replaces what it found before."""

    id: str
    detects: str
    needs: Need
    find: Callable[["CheckContext"], Iterable[Finding]]
    again_with_run: bool = False
    costly: bool = False  # it runs last, so that the others need not wait for it
    improves: bool = False  # its fix is meant to raise the score, and not to correct it


@cache
def checks() -> dict[str, Check]:
    """Each check by its id, those that need least first."""
    names = [module.name for module in iter_modules(package.__path__, f"{package.__name__}.")]
    found = [check for name in names if (check := vars(import_module(name)).get("CHECK"))]

    def add(name: str, check: Any) -> None:
        if not (isinstance(check, Check) and check.needs in get_args(Need)):
            raise TypeError(f"It must be a Check that needs one of {', '.join(get_args(Need))}.")
        if check.id in [each.id for each in found]:
            raise ValueError(f"There is a check `{check.id}` already.")
        found.append(check)

    plugins.plugged_in("checks", add)
    ordered = sorted(found, key=lambda c: (c.costly, get_args(Need).index(c.needs)))
    return {check.id: check for check in ordered}
