"""The table that Data describes: as its queries and steps leave it, and as Rows filters it."""

from dataclasses import replace
from typing import TYPE_CHECKING

from screens.actions import action
from screens.background import Waiting
from screens.data.focus import focus_of
from screens.style import QUIET, styled
from screens.view import View
from screens.widgets.prose import Prose
from workbench.base.errors import WorkbenchError
from workbench.data.browse import Query, row_order
from workbench.data.shown import Showing, Shown, in_training, narrowed, stepped
from workbench.problem.analysis import PROBLEM
from workbench.sources.table import Table
from workbench.store import Store

if TYPE_CHECKING:
    from screens.workspace import Workspace


def differs_from_file(store: Store) -> bool:
    return bool(store.recipe.steps or store.table.shaped or store.table.logged)


def is_guessing(store: Store) -> bool:
    """Whether the target is only Workbench's guess. Racing on it is choosing it."""
    guesses = {store.suggested, *focus_of(store).guessed}
    return bool(store.suggested) and store.recipe.goal.target in guesses and not store.runs


def unfiltered(view: View) -> Shown:
    """It also drops a filter, an order and a column that no longer suit the table."""
    store, focus = view.store, focus_of(view.store)
    found = Shown(store.table)
    if differs_from_file(store):
        key = (store.table, store.recipe.fingerprint(PROBLEM), focus.raw)
        found = view.workspace.derived.get(stepped, (store.table, store.recipe, focus.raw), key)
    else:
        focus.raw = False
    table = found.table
    if focus.column not in table.formats:
        focus.column = next(iter(table.measured), table.frame.columns[0])
    if focus.asked.sort not in table.formats:
        focus.asked = replace(focus.asked, sort=None, descending=False)
    try:
        row_order(table.frame.head(0), Query(focus.where))
    except WorkbenchError:
        focus.asked = replace(focus.asked, where="")
    return found


def shown(view: View) -> Shown:
    whole, asked = unfiltered(view), focus_of(view.store).asked
    if not (asked.where or asked.search):
        return whole
    key = (whole.table, asked.where, asked.search)
    return view.workspace.derived.get(narrowed, (whole, asked.where, asked.search), key)


def shown_training(view: View) -> Shown:
    """Without the holdout, once the user has chosen a target."""
    rows = shown(view)
    try:
        problem = None if is_guessing(view.store) else view.problem
    except Waiting:
        raise
    except WorkbenchError:
        problem = None
    key = (rows.table, problem)
    return view.workspace.derived.get(in_training, (rows, view.store.table, problem), key)


def showing(view: View) -> Showing:
    """The same rows, for a job to find."""
    unfiltered(view)
    focus = focus_of(view.store)
    return Showing(
        raw=focus.raw,
        where=focus.where,
        search=focus.asked.search,
        every_row=is_guessing(view.store),
    )


class TableView(View):
    """A view of those rows. Unless they are the file's own, a line above it says what they are."""

    DEFAULT_CSS = "TableView Prose.scope { min-height: 0; max-height: 2; }"

    def __init__(self, workspace: "Workspace") -> None:
        super().__init__(workspace)
        self.scope = Prose(classes="scope")
        self.widgets = [self.scope, *self.widgets]

    @property
    def table(self) -> Table:
        """May raise `Waiting`."""
        found = shown(self)
        self.say_scope(found)
        return found.table

    def say_scope(self, found: Shown) -> None:
        self.scope.show(styled(" ".join(found.notes), QUIET) if found.notes else None)

    @property
    def has_raw(self) -> bool:
        return differs_from_file(self.store)

    @action("r", "show the file as it is, or after queries and steps", "raw", when="has_raw")
    def toggle_raw(self) -> None:
        focus = focus_of(self.store)
        focus.raw = not focus.raw
