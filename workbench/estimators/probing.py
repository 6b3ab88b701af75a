"""Moved. This file goes once its importer follows."""

from workbench.estimators.importance import idle_summaries  # noqa: F401
