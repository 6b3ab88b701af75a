"""Findings."""

from screens.view import Overlay


class Findings(Overlay):
    pass
