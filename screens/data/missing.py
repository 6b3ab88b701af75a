"""Missing values, and the columns that go missing together."""

from rich.text import Text
from textual.containers import Vertical
from textual.widget import Widget

from screens.data.shown import TableView
from screens.style import QUIET, styled
from screens.widgets.cells import Bar, Column
from screens.widgets.plot import Plot
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from screens.widgets.split import Split
from workbench.base.errors import WorkbenchError
from workbench.base.text import count, percent
from workbench.data.missing import MissingColumn, along_rows, missingness
from workbench.sources.sampling import uniform_frame
from workbench.store import Store

COLUMNS = [
    Column("Column"),
    Column("Rows", True),
    Column("Share", True, percent),
    Column(),
    Column("Missing with", optional=True),
]


class MissingView(TableView):
    TITLE = "Missing"
    HELP = """The columns with empty cells, emptiest first. Below are the columns that tend to be
    empty on the same rows as the one under the cursor, with the share of its empty rows on which
    they are empty too, and the correlation between the two columns' missingness.

    Columns that go missing together usually share a cause, such as "has no garage". A missing
    value is then information: keep it, or impute it and add an indicator."""

    @classmethod
    def is_listed(cls, store: Store) -> bool:
        return store.table.has_missing

    def build(self) -> list[Widget]:
        self.rows = Rows(classes="fit")
        self.together, self.plot = Prose(), Plot()
        return [Split(self.rows, Vertical(self.together, self.plot, classes="ruled"))]

    def show(self) -> None:
        frame = self.derive(uniform_frame, self.table)
        found = self.derive(missingness, frame)
        if not found.columns:
            raise WorkbenchError(
                "No cell is missing.\nIf a code such as -1 stands for no value, add it in File."
            )
        complete = percent(found.complete_rows / found.rows)
        self.heading = f"{count(found.complete_rows, 'complete row')} ({complete})"
        self.aside = f"together: on a sample of {found.sampled:,} rows" if found.sampled else ""
        rows = [
            (each.name, each.rows, each.share, Bar(each.share), _partners(each))
            for each in found.columns
        ]
        self.rows.show(COLUMNS, rows, [each.name for each in found.columns])
        index = self.rows.index
        self.together.show(*(self.about(found.columns[index]) if index is not None else []))
        self.plot.show(None if index is None else self.derive(along_rows, frame, self.rows.key))

    def about(self, column: MissingColumn) -> list[Text]:
        return _together(column)


def _partners(column: MissingColumn) -> str:
    return count(len(column.partners), "other") if column.partners else ""


def _together(column: MissingColumn) -> list[Text]:
    if not column.partners:
        return [styled(f"No other column tends to go missing with `{column.name}`.", QUIET)]
    partners = ", ".join(
        f"`{each.name}` ({percent(each.share)}, r = {each.correlation:.2f})"
        for each in column.partners
    )
    return [Text(f"Where `{column.name}` is missing, so is {partners}.")]
