"""Moved. This file goes once its importers follow."""

from workbench.checks.decay import Decay  # noqa: F401
from workbench.checks.drift import ColumnDrift  # noqa: F401
