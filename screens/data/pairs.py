"""The strongest pairs of columns, each column against the target, and a pair's plot."""

import math

from rich.text import Text
from textual.app import ComposeResult
from textual.widget import Widget

from screens.actions import action
from screens.background import Waiting
from screens.data.boxes import BoxPlot
from screens.data.focus import focus_of
from screens.data.shown import TableView, showing, shown_training
from screens.dialogs.dialog import Dialog
from screens.style import QUIET, styled
from screens.widgets.cells import Bar, Column
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.chart import Bars
from workbench.base.errors import WorkbenchError
from workbench.base.text import percent
from workbench.data.associations import ASSOCIATIONS, MEASURES, TARGET_LINKS, Associations
from workbench.data.pair_plot import PairPlot, plot_pair
from workbench.store import Store

WEAK = "A weak correlation does not make a column useless."
ABOUT_MEASURES = """Pearson measures a straight line and Spearman any steady rise or fall, both from
    -1 to 1; of two labels, the later in the alphabet counts as the higher. Dependence, from 0 to
    1, also sees curves, categories and missing values.

    A weak value does not make a column useless: it may matter only together with another column,
    which no measure of pairs can see. Features ranks columns by what a model gains from them.
    Once you choose a target, only the training rows are used, so that the holdout stays unseen."""
HEADINGS = {
    "pearson": "Pearson: linear",
    "spearman": "Spearman: steady rises and falls",
    "dependence": "Dependence: links of any shape",
}


def strength(value: float) -> str:
    return "–" if math.isnan(value) else f"{value:z.2f}"


def footnotes(notes: list[str]) -> list[Text]:
    return [styled(" ".join([WEAK, *notes]), QUIET)]


def plotted(view: TableView, pair: tuple[str, str]) -> PairPlot:
    """From the rows that the measures come from."""
    return view.derive(plot_pair, shown_training(view), *pair)


class PairsPart(TableView):
    """A view with a pair of columns under its cursor."""

    @property
    def pair(self) -> tuple[str, str] | None:
        raise NotImplementedError

    @action("enter", "plot this pair", footer="plot")
    def open_plot(self) -> None:
        if self.pair is None:
            raise WorkbenchError("There is no pair to plot.")
        self.shell.open(PairDialog(self, self.pair))


class PairDialog(Dialog):
    def __init__(self, view: TableView, pair: tuple[str, str]) -> None:
        super().__init__(" × ".join(pair), classes="large")
        self.view, self.pair = view, pair
        self.plot, self.bars, self.notes = BoxPlot(), Rows(), Prose()
        self.bars.display = False

    def compose(self) -> ComposeResult:
        yield self.plot
        yield self.bars
        yield self.notes

    def show(self) -> None:
        try:
            found = plotted(self.view, self.pair)
        except WorkbenchError as error:
            self.plot.show(None, str(error))
            return
        self.border_title = styled(found.title)
        self.border_subtitle = styled(found.sample)
        figure, notes = found.figure, found.notes
        self.bars.display = isinstance(figure, Bars)
        self.plot.display = not self.bars.display
        if isinstance(figure, Bars):  # as rows, which scroll
            top = max(figure.values, default=1)
            named = zip(figure.labels, figure.values, strict=True)
            rows = [(label, value / 100, Bar(value, top)) for label, value in named]
            self.bars.show([Column(), Column("", True, percent), Column()], rows)
            notes = [f"{figure.value_label}.", *notes]
        else:
            self.plot.show(figure, "No row has both.")
        self.notes.show(styled(" ".join(notes), QUIET) if notes else None)

    @action("t", "swap the two columns", footer="swap")
    def swap(self) -> None:
        self.pair = (self.pair[1], self.pair[0])

    @action("enter q", "close")
    def done(self) -> None:
        self.back()


class MeasuredPairs(PairsPart):
    def measured(self) -> Associations:
        measure = focus_of(self.store).measure
        found = self.need(ASSOCIATIONS, measure=measure, showing=showing(self).model_dump())
        if not found.pairs:
            other = "" if measure == "dependence" else "\nPress t for another measure."
            raise WorkbenchError(f"{measure.capitalize()} needs two columns that vary.{other}")
        self.heading = HEADINGS[measure]
        return found

    @action("t", "switch the measure", footer="measure")
    def switch_measure(self) -> None:
        focus = focus_of(self.store)
        focus.measure = MEASURES[(MEASURES.index(focus.measure) + 1) % len(MEASURES)]


class PairsView(MeasuredPairs):
    TITLE = "Pairs"
    HELP = f"""The pairs of columns that go together most strongly. Two columns near 1 or -1 say
    nearly the same thing.

    {ABOUT_MEASURES}"""

    def build(self) -> list[Widget]:
        self.rows = Rows()
        self.notes = Prose(classes="ruled")
        return [self.rows, self.notes]

    @property
    def pair(self) -> tuple[str, str] | None:
        key = self.rows.key
        return (key[0], key[1]) if self.display and isinstance(key, tuple) else None

    def show(self) -> None:
        found = self.measured()
        columns = [Column("Column"), Column("With"), Column("Value", True, strength)]
        rows = [(p.first, p.second, p.value, Bar(abs(p.value))) for p in found.pairs]
        keys = [(p.first, p.second) for p in found.pairs]
        self.rows.show([*columns, Column(optional=True)], rows, keys)
        self.notes.show(*footnotes(found.notes))


class TargetView(PairsPart):
    TITLE = "Target"
    HELP = f"""Each column against the target, strongest dependence first, above a plot of the one
    under the cursor. A value near 1 is suspicious: the column may give the answer away.

    {ABOUT_MEASURES}"""
    DEFAULT_CSS = "TargetView Rows.fit { max-height: 40%; }"

    def build(self) -> list[Widget]:
        self.rows = Rows(classes="fit")
        self.plot = BoxPlot(classes="ruled")
        self.notes = Prose()
        return [self.rows, self.plot, self.notes]

    @classmethod
    def applies(cls, store: Store) -> bool:
        return store.recipe.goal.target is not None

    @property
    def pair(self) -> tuple[str, str] | None:
        name, target = self.rows.key, self.store.recipe.goal.target
        return (str(name), target) if self.display and name is not None and target else None

    def show(self) -> None:
        found = self.need(TARGET_LINKS, showing=showing(self).model_dump())
        self.heading = f"Against {found.target}"
        ordered = any(not math.isnan(each.pearson) for each in found.links)
        shown = MEASURES if ordered else MEASURES[-1:]
        columns = [Column(measure.capitalize(), True, strength) for measure in shown]
        rows = [
            (each.name, *(getattr(each, measure) for measure in shown), Bar(each.dependence))
            for each in found.links
        ]
        names = [each.name for each in found.links]
        empty = "Ids and free text have no such measure."
        self.rows.show(["Column", *columns, Column(optional=True)], rows, names, empty)
        self.notes.show(*footnotes(found.notes))
        name = self.rows.key
        try:
            plot = None if name is None else plotted(self, (str(name), found.target))
        except Waiting:  # the cursor does not wait for the plot
            self.plot.show(None, "Working…")
        else:
            self.plot.show(plot.figure if plot else None)
            self.aside = plot.sample if plot else ""
