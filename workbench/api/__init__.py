"""Workbench from Python. docs/python.md describes these names."""

from workbench.api.attempts import runs
from workbench.api.auditing import Audit, audit
from workbench.api.comparing import Compared, compare
from workbench.api.findings import Findings, check
from workbench.api.model import Model, load, run
from workbench.api.preparing import prepare
from workbench.api.saved import Forecast

__all__ = [
    "Audit",
    "Compared",
    "Findings",
    "Forecast",
    "Model",
    "audit",
    "check",
    "compare",
    "load",
    "prepare",
    "run",
    "runs",
]
