"""A list of settings, with a hint for the one under the cursor."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rich.text import Text

from screens.actions import action
from screens.dialogs.dialog import Dialog
from screens.style import QUIET, line, message
from screens.widgets.panel import Panel
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.errors import WorkbenchError


@dataclass(frozen=True)
class Field:
    """`edit` acts, or gives the dialog to open. `reset` restores the default.

    `aside` follows the value quietly, as in "(suggested)".
    """

    label: str
    value: str | Text
    edit: Callable[[], Dialog | None]
    hint: str = ""
    aside: str = ""
    reset: Callable[[], None] | None = None


class Form(Panel):
    def __init__(self) -> None:
        super().__init__()
        self.rows = Rows(on_move=self._explain, menu=True, classes="fit")
        self.hint = Prose(classes="hint")
        self.widgets = [self.rows, self.hint]
        self.fields: Sequence[Field] = []

    def show(self, fields: Sequence[Field]) -> None:
        self.fields = fields
        rows = [
            (f.label, line(f.value, "  " if f.value else "", message(f.aside, QUIET)))
            for f in fields
        ]
        self.rows.show(["", ""], rows, [field.label for field in fields])
        self._explain()

    @property
    def field(self) -> Field | None:
        return None if self.rows.index is None else self.fields[self.rows.index]

    def _explain(self) -> None:
        self.hint.show(self.field.hint if self.field else None)

    @action("enter", "change this setting", footer="change", when="field")
    def change(self) -> None:
        if field := self.field:
            self.rows.clear_filter()
            if (dialog := field.edit()) is not None:
                self.shell.open(dialog)

    @action("backspace delete", "put this setting back to its default", when="field")
    def restore(self) -> None:
        if not (self.field and self.field.reset):
            raise WorkbenchError("This setting has no default to go back to.")
        self.field.reset()
