"""The queries that shape the table, and what every view that adds one does."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from textual.widget import Widget

from screens.actions import action
from screens.data.focus import focus_of
from screens.data.shown import is_guessing
from screens.data.working import Working
from screens.dialogs.ask import Ask
from screens.style import verbatim
from screens.view import View
from screens.widgets.cells import Column
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.errors import WorkbenchError
from workbench.base.recipe import Recipe
from workbench.base.text import count
from workbench.data.browse import Query
from workbench.data.reshape import Reshaped, renamed_in, reshaped, with_queries
from workbench.sources.as_of import quoted
from workbench.store import Store

ABOUT_SQL = "DuckDB's SQL. The table is `data`, and tab completes a column's name."


def require_shapeable(store: Store) -> None:
    if store.table.logged:
        raise WorkbenchError("Queries shape the log's events. Leave the log in Goal first.")
    if not store.is_read_as_told:
        raise WorkbenchError("The file is being read again. Try once that is done.")
    store.project.require_writable()


def reshape(
    view: View,
    recipe: Recipe,
    label: str,
    *,
    renamed: Mapping[str, str] | None = None,
    clears: bool = False,
    then: Callable[[Reshaped], str] | None = None,
    again: Callable[[], None] = lambda: None,
) -> None:
    """Take up a recipe with other queries, once they have run. One that `clears` holds the filter.
    `then` may follow the new table, and gives what to say of it.
    """
    store, table, was_guess = view.store, view.store.table, is_guessing(view.store)

    def adopt(found: Reshaped) -> None:
        store.apply(found.recipe, label, found.table)
        focus, names, target = focus_of(store), renamed or {}, found.recipe.goal.target
        where = renamed_in(focus.where, names)
        focus.asked = Query() if clears else replace(focus.asked, where=where)
        rows, columns = found.table.frame.shape
        said = then(found) if then else f"{count(rows, 'row')} × {count(columns, 'column')}."
        if found.guessed and not was_guess:
            said += f" The target `{recipe.goal.target}` is gone."
        if found.guessed or was_guess:
            focus.guessed.add(recipe.goal.target if was_guess else None)
            store.suggested = target or store.suggested
        view.shell.say(f"{said} u takes it back.")

    def work(progress: object) -> Reshaped:
        return reshaped(table, recipe, store.project, renamed)

    view.shell.open(Working(view, label[0].upper() + label[1:], work, adopt, again))


def ask_for_sql(view: View, typed: str, columns: list[str], run: Callable[..., None]) -> None:
    """`run` gets the query, and a way to ask again with it."""

    def complete(text: str) -> list[str]:
        start = max(text.rfind(mark) for mark in ' (,+-*/=<>"') + 1
        word, before = text[start:].lower(), text[:start].removesuffix('"')
        names = (name for name in columns if word and name.lower().startswith(word))
        return [before + (name if name.isidentifier() else quoted(name)) for name in names]

    def accept(query: str) -> None:
        run(query, partial(ask_for_sql, view, query, columns, run))

    view.shell.open(Ask("Query", accept, typed, ABOUT_SQL, complete))


class QueriesView(View):
    TITLE = "Queries"
    HELP = """The SQL that shapes the table, in order. Each query reads what the one above it gives,
    as the table `data`, and the steps come after them all. Rows adds them.

    A saved model keeps its queries, and runs them on every new file."""
    DEFAULT_CSS = "QueriesView Rows.fit { max-height: 45%; }"

    @classmethod
    def applies(cls, store: Store) -> bool:
        return bool(store.recipe.data.queries)

    def build(self) -> list[Widget]:
        self.rows = Rows(classes="fit")
        self.sql = Prose(classes="ruled")
        return [self.rows, self.sql]

    def show(self) -> None:
        table = self.store.table
        results = [*(each.source for each in table.shaping[1:]), table.events.as_read]
        rows = [
            (at + 1, *result.frame.shape, " ".join(query.split()))
            for at, (query, result) in enumerate(zip(table.queries, results, strict=False))
        ]
        numbers = [Column(title, True) for title in ("", "Rows", "Columns")]
        self.rows.show([*numbers, Column("Query")], rows)
        self.heading = f"From {count(table.unshaped.rows, 'row')} of {table.path.name}"
        at = self.rows.index
        self.sql.show(*map(verbatim, table.queries[at].splitlines() if at is not None else ()))

    def _position(self) -> int:
        require_shapeable(self.store)
        if self.rows.index is None:
            raise WorkbenchError("No query is showing.")
        return self.rows.index

    @action("enter", "change this query", footer="change")
    def change(self) -> None:
        at, queries = self._position(), list(self.store.recipe.data.queries)

        def run(query: str, again: Callable[[], None]) -> None:
            recipe = with_queries(self.store.recipe, [*queries[:at], query, *queries[at + 1 :]])
            reshape(self, recipe, f"change query {at + 1}", again=again)

        ask_for_sql(self, queries[at], list(self.store.table.shaping[at].source.formats), run)

    @action("x delete", "remove this query", footer="remove")
    def remove_query(self) -> None:
        at, queries = self._position(), list(self.store.recipe.data.queries)
        recipe = with_queries(self.store.recipe, [*queries[:at], *queries[at + 1 :]])
        reshape(self, recipe, f"remove query {at + 1}")
