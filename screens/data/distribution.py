"""One column in depth: its distribution, or its Q-Q plot."""

from screens.actions import action
from screens.data.focus import focus_of
from screens.data.shown import TableView, shown
from screens.dialogs.choose import Choose, column_options
from screens.dialogs.dialog import Dialog
from screens.style import QUIET, fact_lines, styled
from screens.widgets.cells import Bar, Column
from screens.widgets.plot import Plot
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.errors import WorkbenchError
from workbench.base.text import count, percent
from workbench.data.browse import titled
from workbench.data.distribution import FEWEST_FOR_SHAPE, Distribution, describe

LEVEL_COLUMNS = [Column("Value"), Column("Rows", True), Column("Share", True, percent), Column()]


class OneColumn(Dialog):
    """Steps through the columns, and the list under it follows."""

    def __init__(self, view: TableView, quantiles: bool = False) -> None:
        super().__init__("", classes="large")
        self.view, self.quantiles = view, quantiles
        self.scope = Prose()
        self.levels, self.plot, self.facts = Rows(), Plot(), Prose(classes="ruled")
        self.widgets = [self.scope, self.levels, self.plot, self.facts]
        self.levels.display = False

    def names(self) -> list[str]:
        kinds = self.view.table.kinds
        return [name for name in kinds if kinds[name] == "numeric" or not self.quantiles]

    @property
    def column(self) -> str:
        names, name = self.names(), str(focus_of(self.view.store).column)
        if not names:
            raise WorkbenchError("There is no column of numbers.")
        return name if name in names else names[0]

    def show(self) -> None:
        try:
            table, names, name = self.view.table, self.names(), self.column
            found = self.view.derive(describe, table, name)
        except WorkbenchError as error:
            self.plot.show(None, str(error))
            return
        notes = shown(self.view).notes
        self.scope.show(styled(" ".join(notes), QUIET) if notes else None)
        self.border_title = styled(titled(name, table))
        self.border_subtitle = f"{table.kinds[name]}, {names.index(name) + 1:,} of {len(names):,}"
        self.levels.display, self.plot.display = bool(found.levels), not found.levels
        if self.quantiles:
            self._show_quantiles(found)
            return
        top = max((level.share for level in found.levels), default=1)
        rows = [(each.name, each.rows, each.share, Bar(each.share, top)) for each in found.levels]
        self.levels.show(LEVEL_COLUMNS, rows)
        self.plot.show(found.figure, "It has no values.")
        self.facts.show(*fact_lines(found.facts()))

    def _show_quantiles(self, found: Distribution) -> None:
        shape = found.numbers.normality if found.numbers else None
        needs = f"A Q-Q plot needs {count(FEWEST_FOR_SHAPE, 'value')}, not all the same."
        self.plot.show(shape.qq if shape else None, needs)
        self.facts.show(*fact_lines(found.numbers.shape_facts() if found.numbers else []))

    def _turn_to(self, name: str) -> None:
        focus_of(self.view.store).column = name
        self.levels.clear_filter()
        self.levels.first_row()

    def _step(self, columns: int) -> None:
        names = self.names()
        self._turn_to(names[(names.index(self.column) + columns) % len(names)])

    @action("t", "show the histogram", footer="histogram", when="quantiles", owner="quantile")
    def to_histogram(self) -> None:
        self._turn_to(self.column)
        self.quantiles = False

    @action("t", "show the Q-Q plot", footer="Q-Q plot", owner="distribution")
    def to_quantiles(self) -> None:
        if self.view.table.kinds[self.column] != "numeric":
            raise WorkbenchError("Only a column of numbers has a Q-Q plot.")
        self.quantiles = True

    @action("right l", "next column", footer="next column")
    def next_column(self) -> None:
        self._step(1)

    @action("left h", "previous column")
    def previous_column(self) -> None:
        self._step(-1)

    @action("c", "choose a column", footer="column")
    def choose_column(self) -> None:
        options = column_options(self.view.table.kinds, self.names())
        self.shell.open(Choose("Column", options, self._turn_to, self.column))

    @action("escape enter q", "back to the list of columns", footer="back")
    def to_list(self) -> None:
        self.back()
