"""One key that shows in full whatever a small screen has cut short."""

from typing import TYPE_CHECKING

from screens.actions import action
from screens.dialogs.dialog import Message
from workbench.base.errors import WorkbenchError

if TYPE_CHECKING:
    from screens.shell import Shell


class InFull:
    def __init__(self, shell: "Shell") -> None:
        self.shell = shell

    @action("ctrl+f", "show in full what is cut short")
    def show(self) -> None:
        texts = [text for widget in self.shell.panels() for text in widget.cut_short()]
        if not texts:
            raise WorkbenchError("Nothing is cut short here.")
        self.shell.open(Message("In full", *texts))
