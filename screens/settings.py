"""A view that is a form over keys of the recipe."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter
from typing import Any

from textual.widget import Widget

from screens.dialogs.ask import Ask, parse_number
from screens.dialogs.choose import Choose, Option
from screens.view import View
from screens.widgets.form import Field, Form
from workbench.base.text import number


class SettingsView(View):
    """A subclass lists its `fields`. An empty answer, or Backspace, restores a default."""

    def build(self) -> list[Widget]:
        self.form = Form()
        return [self.form]

    def fields(self) -> list[Field]:
        raise NotImplementedError

    def show(self) -> None:
        self.form.show(self.fields())

    def value_of(self, key: str) -> Any:
        return attrgetter(key)(self.store.recipe)

    def put(self, label: str, key: str, value: Any) -> None:
        self.store.edit({key: value}, f"{'reset' if value is None else 'set'} {label.lower()}")

    def number_field(
        self,
        label: str,
        key: str,
        hint: str,
        unset: str = "none",
        shown: Callable[[Any], str] = number,
    ) -> Field:
        value, put = self.value_of(key), partial(self.put, label, key)

        typed = "" if value is None else f"{value:.10g}"
        edit = partial(Ask, label, lambda t: put(parse_number(t) if t else None), typed, hint)
        written, aside = ("", unset) if value is None else (shown(value), "")
        return Field(label, written, edit, hint, aside, lambda: put(None))

    def text_field(self, label: str, key: str, hint: str, unset: str = "none") -> Field:
        value, put = self.value_of(key) or "", partial(self.put, label, key)

        edit = partial(Ask, label, lambda typed: put(typed or None), value, hint)
        return Field(label, value, edit, hint, "" if value else unset, lambda: put(None))

    def choice_field(
        self, label: str, key: str, options: Sequence[Option | str], hint: str
    ) -> Field:
        value, put = self.value_of(key), partial(self.put, label, key)
        named = (o.label for o in options if isinstance(o, Option) and o.value == value)
        written = next(named, "" if value is None else str(value))

        edit = partial(Choose, label, options, put, value)
        shown, aside = ("", written) if value is None else (written, "")
        return Field(label, shown, edit, hint, aside, lambda: put(None))
