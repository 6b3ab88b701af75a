"""The form for one step, generated from its class in the catalog."""

from collections.abc import Callable
from functools import partial
from typing import Any

from screens.actions import action
from screens.dialogs.ask import Ask
from screens.dialogs.choose import Choose, ChooseMany, Option
from screens.dialogs.dialog import Dialog
from screens.style import ACCENT, QUIET, WARNING, line, styled
from screens.widgets.form import Field, Form
from screens.widgets.prose import Prose
from workbench.base.columns import KIND_NOUNS, column_kind
from workbench.base.errors import WorkbenchError, require_columns
from workbench.base.recipe import validated
from workbench.base.step import Step
from workbench.base.step_catalog import step_classes
from workbench.estimators.expressions.evaluation import parse
from workbench.estimators.expressions.syntax import columns_named, quote_text
from workbench.features.completion import complete_expression, complete_list
from workbench.features.entries import (
    Entry,
    check_entry,
    entries_for,
    entries_of,
    read_entry,
    written,
)
from workbench.features.preview import PREVIEWS, ColumnNote
from workbench.features.rank import RANKING
from workbench.store import Store

COMPLETED_LEVELS = 200
SAVE = "Save"


def pick_step(accept: Callable[[type[Step]], object]) -> Choose:
    options = []
    for op, kind in step_classes().items():
        methods = [
            each for entry in entries_of(kind) if entry.key == "method" for each in entry.options
        ]
        aside = f"{kind.family:12} {op}"
        if methods:
            aside += f": {', '.join(methods)}"
        options.append(Option(kind, kind.title, aside, kind.does))
    return Choose("Add a step", options, accept)


def cost_of_dropping(store: Store, names: list[str]) -> list[str]:
    """From the newest ranking, which knows a column as long as the last edits left it alone."""
    slot = store.slot(RANKING)
    ranking = slot.value or slot.stale
    return ranking.cost_of_dropping(names) if ranking else []


class StepEditor(Dialog):
    """Edits a draft of the step at `index`. `accept` gets the step once it is valid."""

    def __init__(
        self,
        store: Store,
        kind: type[Step],
        index: int,
        accept: Callable[[Step], object],
        step: Step | None = None,
    ) -> None:
        super().__init__(f"Step {index + 1}: {kind.title}")
        self.store, self.kind, self.index, self.accept = store, kind, index, accept
        self.draft: dict[str, Any] = step.plain() if step else {"op": kind.transformer.op}
        self.about = Prose(kind.does, line(("Hurts when ", QUIET), (kind.hurts, QUIET)), "")
        self.form = Form()
        self.warning = Prose()
        self.widgets = [self.about, self.form, self.warning]

    def on_mount(self) -> None:
        wanted = self.drops and self.store.recipe.goal.target and self.store.table_is_current
        if wanted and self.store.slot(RANKING).value is None:
            self.store.start_automatic(RANKING)
        self.shell.afterwards.append(self.ask_next)

    @property
    def drops(self) -> bool:
        return self.draft["op"] == "drop_columns"

    @property
    def entries(self) -> list[Entry]:
        return entries_for(self.kind, self.draft)

    def show(self) -> None:
        fields = [self.field(entry) for entry in self.entries]
        hint = "Enter puts the step in the recipe and previews it. u takes it back."
        self.form.show([*fields, Field(SAVE, styled("⏎", ACCENT), self.save, hint)])
        costs = cost_of_dropping(self.store, self.draft.get("columns", [])) if self.drops else []
        self.warning.show(*(line(("! ", WARNING), cost) for cost in costs[:2]))

    def field(self, entry: Entry) -> Field:
        value = written(self.draft.get(entry.key, entry.default))
        unset = "(all that suit)" if entry.control == "columns" else "(not set)"
        return Field(
            entry.label,
            value,
            partial(self.ask, entry),
            entry.hint,
            "" if value else "(needed)" if entry.required else unset,
            None if entry.required else partial(self.take, entry, None),
        )

    def ask_next(self) -> None:
        """Go straight to the first entry that the step cannot do without."""
        needed = [each for each in self.entries if each.required and each.key not in self.draft]
        if needed:
            self.ask(needed[0])

    def take(self, entry: Entry, value: Any) -> None:
        if value is None and entry.required:
            raise WorkbenchError(f"{entry.label} cannot be empty. Esc goes back.")
        first_time = entry.required and entry.key not in self.draft
        if value is None:
            self.draft.pop(entry.key, None)
        else:
            check_entry(self.kind, entry, value)
            self.draft[entry.key] = value
        if first_time:
            self.form.rows.select(SAVE)
            self.ask_next()

    def columns(self) -> list[ColumnNote]:
        """What this step can name, as far as the previews of the earlier steps are known."""
        source = [
            ColumnNote(
                name=name,
                kind=(kind := column_kind(column)),
                levels=list(column.cat.categories[:COMPLETED_LEVELS]) if kind == "category" else [],
            )
            for name, column in self.store.table.frame.items()
        ]
        slot = self.store.slot(PREVIEWS)
        previews = slot.value or slot.stale
        found = previews.columns_before(self.index, source) if previews else source
        barred = None if self.kind.transformer.takes_target else self.store.recipe.goal.target
        return [column for column in found if column.name != barred]

    def ask(self, entry: Entry) -> None:
        take, now = partial(self.take, entry), self.draft.get(entry.key, entry.default)
        if entry.control == "switch":
            take(not now)
        elif entry.control == "choice":
            self.shell.open(Choose(entry.label, entry.options, take, now, entry.hint))
        elif entry.control == "choices":
            self.shell.open(ChooseMany(entry.label, entry.options, take, now or (), entry.hint))
        elif entry.control == "columns":
            self.shell.open(self.pick_columns(take, now or []))
        else:
            self.shell.open(self.type_in(entry, written(now)))

    def pick_columns(self, take: Callable[[Any], object], now: list[str]) -> ChooseMany:
        accepts = self.kind.transformer.accepts
        asides = {
            each.name: KIND_NOUNS[each.kind] for each in self.columns() if each.kind in accepts
        }
        asides |= {name: "not there at this step" for name in now if name not in asides}
        if not asides:
            wanted = " or ".join(KIND_NOUNS[kind] for kind in accepts)
            raise WorkbenchError(f"No column holds {wanted} here. Kinds are set in Data (2).")
        options = [Option(name, name, aside) for name, aside in asides.items()]
        return ChooseMany("Columns", options, take, now, "Space marks several; typing narrows.")

    def type_in(self, entry: Entry, now: str) -> Ask:
        columns, complete = self.columns(), None
        chosen = [each for each in columns if each.name in self.draft.get("columns", ())]
        if entry.control == "expression":
            complete = partial(complete_expression, columns=columns)
        elif entry.key in ("order", "values") and any(each.levels for each in chosen):
            levels = dict.fromkeys(level for each in chosen for level in each.levels)
            complete = partial(complete_list, options=list(levels))

        def accept(typed: str) -> None:
            if typed and entry.control == "expression":
                self.check_names(columns_named(parse(typed)))
            self.take(entry, read_entry(entry, typed))

        return Ask(entry.label, accept, now, entry.hint, complete)

    def check_names(self, names: list[str]) -> None:
        """Catch a misspelt column while its text is still at hand, if the columns are known."""
        target = self.store.recipe.goal.target
        if target in names and not self.kind.transformer.takes_target:
            raise WorkbenchError(f"`{target}` is the target, which is unknown when predicting.")
        previews = self.store.slot(PREVIEWS).value
        ran = sum(not step.error for step in previews.steps) if previews else 0
        if ran < self.index:
            return
        columns = self.columns()
        known = [each.name for each in columns]
        for name in (each for each in names if each not in known):
            if owner := next((each.name for each in columns if name in each.levels), None):
                raise WorkbenchError(
                    f"`{name}` is a value of `{owner}`. Write it in quotes: {quote_text(name)}"
                )
        require_columns(names, known, "the table at this step")

    @action("s", "save the step", footer="save")
    def save(self) -> None:
        read = {"op", *(entry.key for entry in self.entries)}
        step = validated(self.kind, {key: self.draft[key] for key in self.draft if key in read})
        self.finish(lambda: self.accept(step))
