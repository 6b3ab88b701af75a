"""The engine: everything Workbench does, with no terminal attached.

The names in `__all__` are its Python API. They load on first use, so that the app starts at once.
"""

from typing import TYPE_CHECKING, Any

from workbench.base.collector import importing
from workbench.base.errors import WorkbenchError

if TYPE_CHECKING:
    from workbench.api import (
        Audit,
        Compared,
        Findings,
        Forecast,
        Model,
        audit,
        check,
        compare,
        load,
        prepare,
        run,
        runs,
    )

__all__ = [
    "Audit",
    "Compared",
    "Findings",
    "Forecast",
    "Model",
    "WorkbenchError",
    "audit",
    "check",
    "compare",
    "load",
    "prepare",
    "run",
    "runs",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'workbench' has no attribute {name!r}")
    with importing():
        from workbench import api
    globals()[name] = getattr(api, name)  # so that this runs once
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
