"""Workbench from Python. docs/python.md describes these names."""

from workbench.api.model import Model, load, run

__all__ = ["Model", "load", "run"]
