"""The base of dialogs, and the simplest one."""

from collections.abc import Callable

from rich.text import Text

from screens.actions import action
from screens.style import message
from screens.widgets.panel import Panel
from screens.widgets.prose import Prose
from workbench.base.errors import WorkbenchError


class Dialog(Panel):
    """Open one with `shell.open`. The class `large` makes it cover the whole view."""

    def __init__(self, title: str, classes: str = "") -> None:
        super().__init__(classes=classes)
        self.border_title = message(title)

    def show(self) -> None:
        """Called after every key and every change in the store, to bring the content up to date."""

    def finish(self, then: Callable[[], object]) -> None:
        """Act on the answer and close. If the answer is refused, stay open with what was typed."""
        self.shell.dialogs.remove(self)
        try:
            then()
        except WorkbenchError:
            self.shell.dialogs.append(self)
            raise
        self.shell.close(self)

    @action("escape", "close without a change", footer="back")
    def back(self) -> None:
        self.shell.close(self)


class Message(Dialog):
    def __init__(self, title: str, *paragraphs: str | Text) -> None:
        super().__init__(title)
        self.text = Prose(*paragraphs, classes="page")
        self.widgets = [self.text]

    @action("enter q ?", "close")
    def read(self) -> None:
        self.back()
