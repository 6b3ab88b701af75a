"""Workbench from Python. docs/python.md describes these names."""

from workbench.api.auditing import Audit, audit
from workbench.api.findings import Findings, check
from workbench.api.forecast import Forecast
from workbench.api.model import Model, load, run

__all__ = ["Audit", "Findings", "Forecast", "Model", "audit", "check", "load", "run"]
