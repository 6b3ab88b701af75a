"""Lessons."""

from screens.view import Overlay


class Guide(Overlay):
    pass
