"""How often each value of a column occurs."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from screens.actions import action
from screens.dialogs.dialog import Dialog
from screens.style import styled
from screens.view import View
from screens.widgets.cells import Bar, Column
from screens.widgets.rows import Rows
from workbench.base.errors import WorkbenchError
from workbench.base.text import count, percent
from workbench.data.browse import frequencies, shown_cell
from workbench.sources.sampling import uniform_frame
from workbench.sources.table import Table

COLUMNS = [Column("Value"), Column("Rows", True), Column("Share", True, percent), Column()]
MOST_LISTED = 2000


class FrequenciesDialog(Dialog):
    """`narrow` shows the rows with a value, and `group` makes the counts the table."""

    def __init__(
        self,
        view: View,
        table: Table,
        name: str,
        narrow: Callable[[Any], None],
        group: Callable[[], None],
    ) -> None:
        super().__init__(name, classes="large")
        self.view, self.table, self.column = view, table, name
        self.narrow, self.group = narrow, group
        self.rows = Rows()
        self.widgets = [self.rows]
        self.values: list[Any] = []

    def show(self) -> None:
        if self.values:
            return
        try:
            counts = self.view.derive(_counted, self.table, self.column)
        except WorkbenchError as error:
            self.rows.show(COLUMNS, [], empty=str(error))
            return
        listed, total, most = counts.head(MOST_LISTED), int(counts.sum()), int(counts.iloc[0])
        self.values = listed.index.tolist()
        pairs = zip(self.values, listed.tolist(), strict=True)
        rows = [(shown_cell(v) or "(missing)", n, n / total, Bar(n, most)) for v, n in pairs]
        self.rows.show(COLUMNS, rows)
        which = f"the commonest {len(listed):,} of " if len(listed) < len(counts) else ""
        where = "a sample of " if self.table.sample else ""
        said = f"{which}{count(len(counts), 'value')} in {where}{count(total, 'row')}"
        self.border_subtitle = styled(said)

    @action("enter", "show the rows with this value", footer="show rows")
    def show_rows(self) -> None:
        if (at := self.rows.index) is None:
            raise WorkbenchError("No value is showing.")
        self.finish(lambda: self.narrow(self.values[at]))

    @action("a", "make these counts the table", footer="as the table")
    def as_table(self) -> None:
        self.finish(self.group)


def _counted(table: Table, name: str) -> pd.Series:
    return frequencies(uniform_frame(table)[name])
