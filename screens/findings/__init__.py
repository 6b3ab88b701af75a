"""The checks in the app: a badge, a line under the view, and the list behind `!`."""

from screens.findings.overlay import Findings

__all__ = ["Findings"]
