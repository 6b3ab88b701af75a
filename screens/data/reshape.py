"""The keys of Rows that shape the table. Each asks a little, and writes one query."""

from collections.abc import Callable, Sequence
from typing import Any

from screens.actions import action
from screens.data.focus import focus_of
from screens.data.grid import Grid
from screens.data.queries import ask_for_sql, require_shapeable, reshape
from screens.data.shown import TableView, unfiltered
from screens.dialogs.ask import Ask
from screens.dialogs.choose import Choose, ChooseMany, Option, column_options
from workbench.base.errors import WorkbenchError, listed
from workbench.base.text import count
from workbench.data.browse import shown_cell
from workbench.data.prepared import with_frame
from workbench.data.reshape import Reshaped, rows_shown, with_queries
from workbench.sources import reshape_sql as sql
from workbench.sources.formats import cell_text
from workbench.sources.reshape_sql import Key, Summary
from workbench.sources.table import Table


class Reshaping(TableView):
    grid: Grid
    wanted: str | None = None  # a column for the cursor to go to, once it is showing

    def position(self) -> int:
        """Of the cursor's row, in the grid's frame."""
        if not len(self.grid.order):
            raise WorkbenchError("No row is showing.")
        return int(self.grid.order[self.grid.row])

    def cell(self) -> Any:
        return self.grid.frame[self.grid.column_name].array[self.position()]

    def showing(self) -> Table:
        """The rows as they are filtered and sorted. No key waits for them."""
        table, order = unfiltered(self).table, self.grid.order
        return table if isinstance(order, range) else with_frame(table, self.grid.frame.iloc[order])

    def _require_shaped(self) -> None:
        require_shapeable(self.store)
        if focus_of(self.store).raw:
            raise WorkbenchError("This is the file as it is. Press r for the table to shape.")

    def _rows(self) -> tuple[Table, str]:
        """What is showing, less the columns that come after the queries, and the same as SQL."""
        self._require_shaped()
        store, asked, table = self.store, focus_of(self.store).asked, self.showing()
        if asked.search:
            raise WorkbenchError("A query cannot hold a search. Press Esc, and filter with f.")
        later = {*store.table.summaries, *(n for n, f in table.formats.items() if f.parts)}
        own = with_frame(table, table.frame[[name for name in table.frame if name not in later]])
        return own, rows_shown(store.table, store.recipe, asked.where)

    def _column(self) -> tuple[Table, str]:
        """The table as the queries leave it, and the cursor's column, which must be its own."""
        self._require_shaped()
        table, name = self.store.table.as_read.without_time, self.grid.column_name
        if name not in table.formats:
            raise WorkbenchError(f"`{name}` is made after the queries. Change it where it is made.")
        if table.sample:
            raise WorkbenchError(
                "This is a sample, and a query's result is held whole. Group or narrow it first."
            )
        return table, name

    def _change_rows(self, queries: list[str], label: str, **more: Any) -> None:
        """The queries have taken in the steps and the filter."""
        recipe = self.store.recipe
        recipe = with_queries(recipe, [*recipe.data.queries, *queries]).edit({"steps": None})
        self.grid.row = self.grid.column = 0
        reshape(self, recipe, label, clears=True, **more)

    def _change_column(self, query: str, label: str, **more: Any) -> None:
        recipe = self.store.recipe
        reshape(self, with_queries(recipe, [*recipe.data.queries, query]), label, **more)

    def group_by(self, keys: Sequence[Key], summaries: Sequence[Summary]) -> None:
        names = ", ".join(key.name for key in keys)
        self._change_rows([sql.group(keys, summaries, self._rows()[1])], f"group by {names}")

    def _ask_keys(self, title: str, keys: Sequence[Key], then: Callable[[list[Key]], None]) -> None:
        options = [Option(key, key.name) for key in keys]
        dialog = ChooseMany(title, options, then, note="Type to narrow. Space marks several.")
        here = Key(self.grid.column_name)
        dialog.rows.select(keys.index(here) if here in keys else 0)
        self.shell.open(dialog)

    @action("b", "group by columns, with totals and other summaries")
    def group(self) -> None:
        table = self._rows()[0]

        def summarise(keys: list[Key]) -> None:
            def accept(summaries: list[Summary]) -> None:
                self.group_by(keys, summaries)

            note = "Type to narrow, as in “sales_sum”. Space marks several."
            self.shell.open(ChooseMany("For each group", _summaries(table), accept, note=note))

        self._ask_keys("Group by", sql.keys_of(table), _required(summarise))

    @action("P", "pivot: make a column of each value of this one")
    def pivot(self) -> None:
        (table, source), name = self._rows(), self.grid.column_name
        if name not in table.formats:
            raise WorkbenchError(f"`{name}` is made after the queries, so none can read it.")
        if table.sample:
            raise WorkbenchError("This is a sample, which may lack some values. Group it first.")

        def ask_rows(across: Key) -> None:
            def ask_cells(keys: list[Key]) -> None:
                def accept(summary: Summary) -> None:
                    query = sql.pivot(table, keys, across, summary, source)
                    self._change_rows([query], f"pivot {across.name}")

                self.shell.open(Choose("In each cell", _summaries(table), accept))

            others = [key for key in sql.keys_of(table) if key != across]
            self._ask_keys(f"{across.name} across. A row for each", others, _required(ask_cells))

        ways = [Option(k, k.period or "time") for k in sql.keys_of(table) if k.column == name]
        if len(ways) > 1:
            self.shell.open(Choose("A column for each", [*ways[1:], ways[0]], ask_rows))
        else:
            ask_rows(Key(name))

    @action("M", "unpivot (melt): make rows of several columns")
    def unpivot(self) -> None:
        table, source = self._rows()
        names = list(table.formats)

        def accept(columns: list[str]) -> None:
            query = sql.unpivot(table, columns, source=source)
            self._change_rows([query], f"unpivot {count(len(columns), 'column')}")

        rest = names[names.index(self.grid.column_name) :] if self.grid.column_name in names else []
        note = "Those from the cursor on are marked. Space changes one, and ctrl+a all."
        options = column_options(table.kinds)
        self.shell.open(
            ChooseMany("Columns to make rows of", options, _required(accept), rest, note)
        )

    @action("N", "rename this column")
    def rename(self) -> None:
        table, old = self._column()

        def accept(new: str) -> None:
            query, label = sql.rename(table, old, new), f"rename {old}"
            self._change_column(query, label, renamed={old: new}, then=lambda _: f"It is `{new}`.")

        self.shell.open(Ask(f"Rename {old}", accept, old))

    @action("x", "extract from this column by a pattern, or split it")
    def extract(self) -> None:
        (table, name), example = self._column(), cell_text(self.cell())

        def follow(found: Reshaped) -> str:
            frame = found.table.frame
            made = [each for each in frame if each not in table.formats]
            self.wanted = made[-1]
            lost = int((frame[made].isna().all(axis=1) & frame[name].notna()).sum())
            return f"Made {listed(made)}" + (
                f"; no match in {count(lost, 'row')}." if lost else "."
            )

        def accept(pattern: str) -> None:
            query = sql.extract(table, name, pattern)
            self._change_column(
                query, f"extract from {name}", then=follow, again=lambda: ask(pattern)
            )

        def ask(pattern: str) -> None:
            note = (
                f"For cells such as “{example[:40]}”. Each (group) of a regular expression "
                "becomes a column. Without one, it splits there."
            )
            self.shell.open(Ask(f"Extract from {name}", accept, pattern, note))

        ask(sql.suggested_pattern(example))

    @action("e", "edit this value, in every row of the column that has it")
    def replace_value(self) -> None:
        table, name = self._column()
        old = table.frame[name].loc[self.grid.frame.index[self.position()]]
        rows = table.frame[name].isna() if shown_cell(old) == "" else table.frame[name] == old
        cells = count(int(rows.sum()), "cell")

        def accept(typed: str) -> None:
            query, label = sql.replace_value(table, name, old, typed), f"replace a value of {name}"
            self._change_column(query, label, then=lambda _: f"Replaced {cells}.")

        note = f"In {cells} of {name}. Leave it empty for a missing value."
        title = f"Replace {shown_cell(old) or 'the missing values'} by"
        self.shell.open(Ask(title, accept, cell_text(old), note))

    @action("S", "shape the table with a query in SQL")
    def query_table(self) -> None:
        table, source = self._rows()

        def run(query: str, again: Callable[[], None]) -> None:
            showing = [] if source == "data" else [source[1:-1]]
            self._change_rows([*showing, query], "add a query", again=again)

        ask_for_sql(self, "", list(table.formats), run)


def _summaries(table: Table) -> list[Option]:
    return [Option(each, each.name) for each in sql.summaries_of(table)]


def _required(then: Callable[[list[Any]], None]) -> Callable[[list[Any]], None]:
    def checked(chosen: list[Any]) -> None:
        if not chosen:
            raise WorkbenchError("Nothing matches what you typed.")
        then(chosen)

    return checked
