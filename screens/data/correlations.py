"""Which columns go together: with the target, the strongest pairs, or all as a heat map."""

import math

from textual.widget import Widget

from screens.actions import action
from screens.background import Waiting
from screens.data.boxes import BoxPlot
from screens.data.heat_map import Correlations
from screens.data.pair_dialog import PairDialog, plotted
from screens.data.shown import TableView, showing, shown
from screens.dialogs.choose import Choose, column_options
from screens.style import QUIET, STRONG, line, styled
from screens.widgets.cells import Bar, Column
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from screens.widgets.split import Split
from workbench.base.errors import WorkbenchError
from workbench.data.associations import ASSOCIATIONS, MEASURES, TARGET_LINKS, Associations

TARGET, PAIRS, MAP = "Target", "Pairs", "heat map"
WEAK = "A weak correlation does not make a column useless."
HEADINGS = {
    "pearson": "Pearson: linear",
    "spearman": "Spearman: steady rises and falls",
    "dependence": "Dependence: links of any shape",
}


class CorrelationsView(TableView):
    TITLE = "Correlations"
    COVERS = (TARGET, PAIRS, MAP)
    HELP = """Each column against the target, with a plot of the one under the cursor. A value near
    1 is suspicious: the column may give the answer away. v goes on to the strongest pairs of all
    columns, and then to a heat map. Its numbers along the top are those of the rows, a dot is a
    link of under 0.05, and a blank has no value.

    Pearson measures a straight line and Spearman any steady rise or fall, both from -1 to 1; of
    two labels, the later in the alphabet counts as the higher. Dependence, from 0 to 1, also sees
    curves, categories and missing values.

    A weak value does not make a column useless: it may matter only together with another column,
    which no measure of pairs can see. Features ranks columns by what a model gains from them.
    Once you choose a target, only the training rows are used, so that the holdout stays unseen."""
    DEFAULT_CSS = """
    CorrelationsView Split > Rows.fit { max-height: 42%; }
    CorrelationsView Prose { max-height: 5; }
    """

    def build(self) -> list[Widget]:
        self.wanted, self.measure = TARGET, MEASURES[0]
        self.pair: tuple[str, str] | None = None  # under the cursor
        self.rows, self.map = Rows(classes="fit"), Correlations()
        self.plot, self.notes = BoxPlot(classes="ruled"), Prose()
        return [Split(self.rows, self.map, self.plot), self.notes]

    @property
    def pages(self) -> list[str]:
        return [TARGET, PAIRS, MAP] if self.store.recipe.goal.target else [PAIRS, MAP]

    @property
    def page(self) -> str:
        return self.wanted if self.wanted in self.pages else PAIRS

    def turn_to(self, topic: str) -> None:
        self.wanted = topic
        self.rows.clear_filter()
        self.rows.first_row()

    def show(self) -> None:
        self.pair, self.aside, is_map = None, "", self.page == MAP
        self.rows.display, self.map.display = not is_map, is_map
        self.plot.display = self.wide or not is_map
        {TARGET: self._show_target, PAIRS: self._show_pairs, MAP: self._show_map}[self.page]()
        try:
            plot = plotted(self, self.pair) if self.pair and self.plot.display else None
        except Waiting:  # the cursor does not wait for the plot
            self.plot.show(None, "Working…")
        else:
            self.plot.show(plot.figure if plot else None)
            self.aside = plot.sample if plot else ""

    def _show_target(self) -> None:
        found = self.need(TARGET_LINKS, showing=showing(self).model_dump())
        self.heading = f"Against {found.target}"
        ordered = any(not math.isnan(each.pearson) for each in found.links)
        measures = MEASURES if ordered else MEASURES[-1:]
        columns = [Column(measure.capitalize(), True, strength) for measure in measures]
        rows = [
            (each.name, *(getattr(each, measure) for measure in measures), Bar(each.dependence))
            for each in found.links
        ]
        pairs = [(each.name, found.target) for each in found.links]
        empty = "Ids and free text have no such measure."
        self.rows.show(["Column", *columns, Column(optional=True)], rows, pairs, empty)
        self._follow(pairs, found.notes)

    def _show_pairs(self) -> None:
        found = self._measured()
        columns = [Column("Column"), Column("With"), Column("Value", True, strength)]
        rows = [(p.first, p.second, p.value, Bar(abs(p.value))) for p in found.pairs]
        pairs = [(p.first, p.second) for p in found.pairs]
        self.rows.show([*columns, Column(optional=True)], rows, pairs)
        self._follow(pairs, found.notes)

    def _follow(self, pairs: list[tuple[str, str]], notes: list[str]) -> None:
        self.pair = None if self.rows.index is None else pairs[self.rows.index]
        self.notes.show(styled(" ".join([*notes, WEAK]), QUIET))

    def _show_map(self) -> None:
        found = self._measured()
        self.map.show(found)
        row, column = self.map.row, self.map.column
        self.pair = (found.columns[column], found.columns[row])
        value = (strength(found.matrix[row][column]), STRONG)
        about = line(value, f"  {found.columns[row]} × {found.columns[column]}")
        self.notes.show(about, styled(" ".join([*found.notes, WEAK]), QUIET))

    def _measured(self) -> Associations:
        measure = self.measure
        found = self.need(ASSOCIATIONS, measure=measure, showing=showing(self).model_dump())
        if not found.pairs:
            other = "" if measure == "dependence" else "\nPress t for another measure."
            raise WorkbenchError(f"{measure.capitalize()} needs two columns that vary.{other}")
        self.heading = HEADINGS[measure]
        return found

    @action("enter", "plot this pair", footer="plot", owner="pairs_part")
    def open_plot(self) -> None:
        if self.pair is None:
            raise WorkbenchError("There is no pair to plot.")
        self.shell.open(PairDialog(self, self.pair))

    @action("s", "plot any two columns: a scatter plot, boxes or counts", footer="any two")
    def choose_pair(self) -> None:
        table = shown(self).table
        options = column_options(table.kinds, table.measured)

        def across(first: str) -> None:
            def up(second: str) -> None:
                self.shell.open(PairDialog(self, (first, second)))

            others = [each for each in options if each.value != first]
            self.shell.open(Choose(f"Plot {first} with", others, up))

        self.shell.open(Choose("Plot a column", options, across))

    @action("v", "go on from the target to all pairs, and to the heat map", footer="pairs, map")
    def next_part(self) -> None:
        self.turn_to(self.pages[(self.pages.index(self.page) + 1) % len(self.pages)])

    @property
    def has_one_measure(self) -> bool:
        return self.page != TARGET

    @action("t", "switch the measure", "measure", "has_one_measure", owner="measured_pairs")
    def switch_measure(self) -> None:
        self.measure = MEASURES[(MEASURES.index(self.measure) + 1) % len(MEASURES)]


def strength(value: float) -> str:
    return "–" if math.isnan(value) else f"{value:z.2f}"
