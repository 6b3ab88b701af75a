"""Choosing from a list. Typing narrows it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from textual.events import Key

from screens.actions import action
from screens.dialogs.dialog import Dialog
from screens.style import QUIET, message
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.errors import WorkbenchError


@dataclass(frozen=True)
class Option:
    """`aside` stands beside the label, and `hint` under the list while the cursor is here."""

    value: Any
    label: str
    aside: str = ""
    hint: str = ""


def column_options(kinds: Mapping[str, str], names: Iterable[str] | None = None) -> list[Option]:
    """These columns, or else all, each beside its kind."""
    return [Option(name, name, kinds[name]) for name in (kinds if names is None else names)]


class Choose(Dialog):
    """`accept` gets the value of the chosen option; a plain string is its own value."""

    def __init__(
        self,
        title: str,
        options: Iterable[Option | str],
        accept: Callable[[Any], object],
        current: Any = None,
        note: str = "",
    ) -> None:
        super().__init__(title)
        self.accept = accept
        self.note = Prose(note) if note else Prose()
        self.rows = Rows(menu=True, classes="fit")
        self.rows.typing = True
        self.hint = Prose()
        self.widgets = [self.note, self.rows, self.hint]
        self.offer(options)
        self.rows.select(next((k for k, o in enumerate(self.options) if o.value == current), 0))

    def offer(self, options: Iterable[Option | str]) -> None:
        self.options = [Option(each, each) if isinstance(each, str) else each for each in options]
        rows = [(each.label, message(each.aside, QUIET)) for each in self.options]
        self.rows.show(["", ""], rows, empty="There is nothing to choose.")
        self.hint.set_class(any(each.hint for each in self.options), "hint")

    @property
    def option(self) -> Option | None:
        return None if self.rows.index is None else self.options[self.rows.index]

    def show(self) -> None:
        self.hint.show(self.option.hint or None if self.option else None)

    def capture(self, event: Key) -> bool:
        return event.character == "/" and not self.rows.filter  # the habit from other lists

    @action("enter", "choose this one", footer="choose")
    def choose(self) -> None:
        if (option := self.option) is None:
            raise WorkbenchError("Nothing matches what you typed.")
        self.finish(lambda: self.accept(option.value))


class ChooseMany(Choose):
    """`accept` gets the marked values in the order they were marked; or else the cursor's."""

    def __init__(
        self,
        title: str,
        options: Iterable[Option | str],
        accept: Callable[[list[Any]], object],
        current: Sequence[Any] = (),
        note: str = "",
    ) -> None:
        super().__init__(title, options, accept, note=note)
        values = [option.value for option in self.options]
        self.rows.markable = True
        self.rows.marked = [values.index(value) for value in current if value in values]

    def capture(self, event: Key) -> bool:
        if event.key == "space":
            self.rows.mark()
            self.rows.set_filter("")
        return event.key == "space" or super().capture(event)

    @action("enter", "accept the marked rows", footer="accept")
    def choose(self) -> None:
        marked = self.rows.marked or [self.rows.key]
        values = [self.options[k].value for k in marked if isinstance(k, int)]
        self.finish(lambda: self.accept(values))

    @action("ctrl+a", "mark all, or none", footer="all or none")
    def mark_all(self) -> None:
        self.rows.marked = [] if self.rows.marked else list(self.rows.keys)
        self.rows.redraw()
