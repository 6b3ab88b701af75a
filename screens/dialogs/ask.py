"""Asking for a line of text, or a number."""

import math
import os
from collections.abc import Callable, Sequence

from rich.highlighter import Highlighter
from rich.text import Text
from textual.binding import Binding
from textual.events import Key
from textual.widgets import Input

from screens.actions import action
from screens.dialogs.dialog import Dialog
from screens.style import QUIET, verbatim
from screens.widgets.prose import Prose
from workbench.base.errors import WorkbenchError
from workbench.base.text import safe

# For a text so far, the whole texts that it could be completed to.
Completer = Callable[[str], Sequence[str]]
MOST_COMPLETIONS = 12

EDITING = {
    key: binding.action
    for binding in Binding.make_bindings(Input.BINDINGS)
    for key in binding.key.split(",")
    if key not in ("enter", "ctrl+c") and "(" not in binding.action
}


class _Safe(Highlighter):
    def highlight(self, text: Text) -> None:
        text.plain = safe(text.plain)


class Ask(Dialog):
    """`accept` gets the text, stripped. It refuses one by raising a `WorkbenchError`."""

    def __init__(
        self,
        title: str,
        accept: Callable[[str], object],
        value: str = "",
        note: str = "",
        complete: Completer | None = None,
    ) -> None:
        super().__init__(title)
        self.accept, self.completer = accept, complete
        self.note = Prose(note) if note else Prose()
        self.input = Input(value, highlighter=_Safe(), select_on_focus=False, compact=True)
        self.input.cursor_blink = False
        self.offers = Prose(classes="offers")
        self.widgets = [self.note, self.input, self.offers]
        self._cycle: list[str] = []

    def on_mount(self) -> None:
        self.input.select_all()
        self.screen.set_focus(self.input)

    def capture(self, event: Key) -> bool:
        if event.is_printable:
            self.input.replace(event.character or "", *self.input.selection)
        elif event.key in EDITING:
            getattr(self.input, f"action_{EDITING[event.key]}")()
        else:
            return False
        self._cycle = []
        return True

    def _completions(self) -> list[str]:
        return self._cycle or list(self.completer(self.input.value) if self.completer else [])

    def show(self) -> None:
        if found := self._completions():
            shared = os.path.commonprefix([self.input.value, *found])  # noqa: RUF071
            start = max(shared.rfind(mark) for mark in "/ (*+-,") + 1
            offers = "  ".join(each[start:] for each in found[:MOST_COMPLETIONS])
            if len(found) > MOST_COMPLETIONS:
                offers += "  …"
            self.offers.show(verbatim(offers, QUIET))
        else:
            self.offers.show()

    @action("enter", "accept", footer="accept")
    def submit(self) -> None:
        self.finish(lambda: self.accept(self.input.value.strip()))

    @action("tab", "complete", footer="complete", when="completer")
    def complete(self) -> None:
        if not (found := self._completions()):
            raise WorkbenchError("There is nothing to complete this to.")
        self._cycle = [*found[1:], found[0]] if len(found) > 1 else []
        self.input.value = found[0]
        self.input.cursor_position = len(found[0])


def parse_number(typed: str) -> int | float:
    """A number as people type it: `0.2`, `0,2`, `20%` or `1,000`."""
    digits = typed.strip().removesuffix("%").replace(" ", "")
    whole, comma, rest = digits.partition(",")
    decimal_comma = comma and rest.isdecimal() and (len(rest) != 3 or whole.strip("+-") == "0")
    try:
        value = float(digits.replace(",", "." if decimal_comma else ""))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise WorkbenchError(f"`{typed}` is not a number.")
    value = value / 100 if typed.strip().endswith("%") else value
    return int(value) if value.is_integer() and abs(value) < 2**53 else value
