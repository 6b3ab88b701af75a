"""The base of the app's widgets: it knows the app, and shows its own widgets from top to bottom."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from rich.text import Text
from textual.app import ComposeResult
from textual.widget import Widget

if TYPE_CHECKING:
    from screens.app import WorkbenchApp


class Panel(Widget, inherit_bindings=False):
    widgets: Sequence[Widget] = ()

    def compose(self) -> ComposeResult:
        yield from self.widgets

    def cut_short(self) -> list[Text]:
        """In full, what it has no room for."""
        return []

    @property
    def shell(self) -> "WorkbenchApp":
        return cast("WorkbenchApp", self.app)
