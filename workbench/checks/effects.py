"""Moved. This file goes once its importers follow."""

from workbench.checks.fixes import tried  # noqa: F401
