"""One column at a time: its distribution, and its Q-Q plot."""

from textual.widget import Widget

from screens.actions import action
from screens.data.focus import focus_of
from screens.data.shown import TableView
from screens.dialogs.choose import Choose, column_options
from screens.style import fact_lines
from screens.widgets.cells import Bar, Column
from screens.widgets.plot import Plot
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.errors import WorkbenchError
from workbench.base.text import count, percent
from workbench.data.browse import titled
from workbench.data.distribution import FEWEST_FOR_SHAPE, Distribution, describe
from workbench.store import Store

LEVEL_COLUMNS = [Column("Value"), Column("Rows", True), Column("Share", True, percent), Column()]


class OneColumn(TableView):
    """Steps through `names`, and keeps the other views on the same column."""

    def build(self) -> list[Widget]:
        self.plot = Plot()
        self.facts = Prose(classes="ruled")
        return [self.plot, self.facts]

    def names(self) -> list[str]:
        return list(self.table.formats)

    @property
    def column(self) -> str:
        names, name = self.names(), str(focus_of(self.store).column)
        if not names:
            raise WorkbenchError("There is no column of numbers.")
        return name if name in names else names[0]

    def described(self) -> Distribution:
        names, name = self.names(), self.column
        found = self.derive(describe, self.table, name)
        self.heading = titled(name, self.table)
        self.aside = f"{self.table.kinds[name]}, {names.index(name) + 1:,} of {len(names):,}"
        return found

    def _turn_to(self, name: str) -> None:
        focus_of(self.store).column = name

    def _step(self, columns: int) -> None:
        names = self.names()
        self._turn_to(names[(names.index(self.column) + columns) % len(names)])

    @action("right l", "next column", footer="next column")
    def next_column(self) -> None:
        self._step(1)

    @action("left h", "previous column")
    def previous_column(self) -> None:
        self._step(-1)

    @action("c", "choose a column", footer="column")
    def choose_column(self) -> None:
        options = column_options(self.table.kinds, self.names())
        self.shell.open(Choose("Column", options, self._turn_to, self.column))

    @action("escape", "back to the list of columns")
    def to_list(self) -> None:
        self.workspace.go("data", "Columns")


class DistributionView(OneColumn):
    TITLE = "Distribution"
    HELP = """Numbers get a histogram, categories their shares, and dates their count over time.
    Every figure is from all the rows that Rows shows.

    Skew is 0 for a symmetric column, and above 0 when it has a long right tail. An outlier lies
    more than 1.5 interquartile ranges beyond a quartile. It is unusual, and not always wrong."""

    def build(self) -> list[Widget]:
        self.levels = Rows()
        self._shown_name: str | None = None
        return [self.levels, *super().build()]

    def show(self) -> None:
        found = self.described()
        self.levels.display, self.plot.display = bool(found.levels), not found.levels
        top = max((level.share for level in found.levels), default=1)
        rows = [(each.name, each.rows, each.share, Bar(each.share, top)) for each in found.levels]
        self.levels.show(LEVEL_COLUMNS, rows)
        if found.name != self._shown_name:
            self._shown_name = found.name
            self.levels.clear_filter()
            self.levels.first_row()
        self.plot.show(found.figure, "It has no values.")
        self.facts.show(*fact_lines(found.facts()))

    @action("t", "show the Q-Q plot", footer="Q-Q plot")
    def to_quantiles(self) -> None:
        if self.table.kinds[self.column] != "numeric":
            raise WorkbenchError("Only a column of numbers has a Q-Q plot.")
        self.workspace.go_to(QuantileView)


class QuantileView(OneColumn):
    TITLE = "Q-Q plot"
    HELP = """The column's sorted values against those of a Gaussian. Points on the dotted line mean
    a Gaussian column; a bow means skew, and an S means heavy or light tails.

    The gap is the points' typical distance from the line, in standard deviations: under 0.1 is
    near Gaussian, a flat column has 0.2 and an exponential one 0.45. Trust it over the p-value
    (Jarque–Bera), which on many rows rejects even a close fit."""

    @classmethod
    def applies(cls, store: Store) -> bool:
        return any(each.kind == "numeric" for each in store.table.formats.values())

    def names(self) -> list[str]:
        return [name for name, kind in self.table.kinds.items() if kind == "numeric"]

    def show(self) -> None:
        numbers = self.described().numbers
        shape = numbers.normality if numbers else None
        needs = f"A Q-Q plot needs {count(FEWEST_FOR_SHAPE, 'value')}, not all the same."
        self.plot.show(shape.qq if shape else None, needs)
        self.facts.show(*fact_lines(numbers.shape_facts() if numbers else []))

    @action("t", "show the histogram", footer="histogram")
    def to_histogram(self) -> None:
        self._turn_to(self.column)
        self.workspace.go_to(DistributionView)
