"""Moved. This file goes once its importers follow."""

from workbench.data.profile import TOTALS, whole_profile  # noqa: F401
