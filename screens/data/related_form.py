"""The settings of one related table, which start as Workbench proposes them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

from textual.app import ComposeResult

from screens.actions import action
from screens.background import Waiting
from screens.dialogs.ask import Ask
from screens.dialogs.choose import Choose, ChooseMany, Option, column_options
from screens.dialogs.dialog import Dialog
from screens.style import QUIET, WARNING, failed, styled
from screens.view import View
from screens.widgets.form import Field, Form
from screens.widgets.prose import Prose
from workbench.base.errors import WorkbenchError, listed
from workbench.base.read_options import Kind, ReadOptions
from workbench.base.recipe import Related, validated
from workbench.base.text import percent
from workbench.sources.read import read_table
from workbench.sources.summaries import described, plan_link, proposal
from workbench.sources.table import Table

NONE = Option(None, "none")
KINDS = [Option(kind, kind) for kind in get_args(Kind)]


class RelatedDialog(Dialog):
    """Nothing changes until it is accepted. `position` is that of the table which it replaces."""

    def __init__(self, view: View, draft: dict[str, Any], position: int | None = None) -> None:
        super().__init__("A related table", "large")
        self.view, self.store, self.draft, self.position = view, view.store, draft, position
        self.form, self.outcome = Form(), Prose(classes="ruled bottom")
        self.main = self.store.table.as_read
        self.other: Table | None = None
        self.fault: str | None = "It is still being read."
        draft.setdefault("name", draft.get("table") or Path(draft["path"]).name.split(".")[0])

    def compose(self) -> ComposeResult:
        yield from (self.form, self.outcome)

    @property
    def related(self) -> Related:
        if not (self.draft.get("on") or self.draft.get("time")):
            raise WorkbenchError("No column looks like a shared key. Choose a key or a time.")
        return validated(Related, {k: v for k, v in self.draft.items() if v is not None})

    def show(self) -> None:
        goal, derive = self.store.recipe.goal, self.view.derive
        reading = {k: v for k, v in self.draft.items() if k in ReadOptions.model_fields}
        reading["kinds"] = reading.get("kinds") or {}
        try:
            self.other = derive(read_table, Path(self.draft["path"]), ReadOptions(**reading))
            if "on" not in self.draft:
                self.draft |= {"on": {}} | derive(
                    proposal, self.main, goal.time, goal.target, self.other
                )
            self.form.show(self._fields(self.other))
            link = derive(plan_link, self.main, goal.time, self.related, self.other)
        except Waiting:
            self.fault = "It is still being read."
            self.outcome.show(styled("Reading…", QUIET))
        except WorkbenchError as error:
            self.fault = str(error)
            if self.other:  # as last read, so that a kind which was refused can be changed
                self.form.show(self._fields(self.other))
            self.outcome.show(failed(self.fault))
        else:
            self.fault, each = None, "many rows" if link.is_many else "one row"
            risk = f"Without a time, rows see their future in {listed(link.dates)}."
            matches = f"{percent(link.matched)} of the rows match, with {each} for each key."
            self.outcome.show(
                matches if link.query.keys else described(link)[0],
                *described(link)[1:],
                styled(risk, WARNING)
                if link.dates and link.is_many and not link.query.known
                else None,
            )

    def _put(self, key: str) -> Callable[[Any], None]:
        return lambda value: self.draft.update({key: value or None})

    def _typed(self, label: str, key: str, hint: str, unset: str) -> Field:
        value, put = self.draft.get(key), self._put(key)
        written = (
            ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value or "")
        )

        def accept(typed: str) -> None:
            put(
                [each.strip() for each in typed.split(",")] if typed and key == "windows" else typed
            )

        def edit() -> None:
            self.shell.open(Ask(label, accept, written, hint))

        return Field(label, written, edit, hint, "" if written else unset, lambda: put(None))

    def _fields(self, other: Table) -> list[Field]:
        draft, open_ = self.draft, self.shell.open
        theirs = column_options(other.kinds)
        clocks = [each for each in theirs if each.aside in ("datetime", "numeric")]
        ours = column_options(self.main.kinds)

        def pair(left: list[str], pairs: dict[str, str]) -> None:
            if not left:
                draft["on"] = pairs
                return
            first, *rest = left
            title, now = f"Its column for {first}", draft["on"].get(first, first)
            open_(Choose(title, theirs, lambda name: pair(rest, pairs | {first: name}), now))

        def set_time(name: str | None) -> None:
            draft.update({"time": name} | ({} if name else {"delay": None, "windows": None}))

        kinds = draft.get("kinds") or {}

        def choose_kind(name: str) -> None:
            def set_kind(kind: str) -> None:
                draft["kinds"] = kinds | {name: kind}

            open_(Choose(f"The kind of {name}", KINDS, set_kind, other.kinds[name]))

        timed = [
            self._typed(
                "Delay", "delay", "How long a row takes to arrive, such as 2 days.", "none"
            ),
            self._typed("Windows", "windows", "Such as 7 days, 90 days.", "from its frequency"),
        ]
        return [
            Field(
                "Add it" if self.position is None else "Save",
                "",
                self.save,
                "Enter accepts these settings, and u takes them back.",
            ),
            self._typed("Name", "name", "It starts the names of its columns.", ""),
            Field(
                "Key",
                ", ".join(a if a == b else f"{a} = its {b}" for a, b in draft["on"].items()),
                lambda: open_(
                    ChooseMany("The main table's key", ours, lambda n: pair(n, {}), [*draft["on"]])
                ),
                "The columns that say which of its rows belong to a main row.",
                "" if draft["on"] else "none",
                lambda: draft.update(on={}),
            ),
            Field(
                "Time",
                draft.get("time") or "",
                lambda: open_(Choose("Time", [NONE, *clocks], set_time, draft.get("time"))),
                "When each of its rows became known.",
                "" if draft.get("time") else "none",
            ),
            *(timed if draft.get("time") else []),
            Field(
                "Leave out",
                ", ".join(left := draft.get("ignore") or ()),
                lambda: open_(ChooseMany("Leave out", theirs, self._put("ignore"), left)),
                "Columns that are filled in later than its time, or that no model should see.",
                "" if left else "nothing",
                lambda: self._put("ignore")(None),
            ),
            Field(
                "Kinds",
                ", ".join(f"{name}: {kind}" for name, kind in kinds.items()),
                lambda: open_(Choose("The kind of which column?", theirs, choose_kind)),
                "For a column that was misread, such as dates taken for numbers.",
                "" if kinds else "as they look",
                lambda: self._put("kinds")(None),
            ),
        ]

    @action("s", "accept these settings", footer="accept")
    def save(self) -> None:
        if self.fault:
            raise WorkbenchError(self.fault)
        tables, is_new = list(self.store.recipe.data.related), self.position is None
        at = len(tables) if self.position is None else self.position
        tables[at : at + 1] = [self.related]
        label = f"{'add' if is_new else 'change'} {self.related.name}"
        self.finish(lambda: self.store.edit({"data.related": tables}, label))
