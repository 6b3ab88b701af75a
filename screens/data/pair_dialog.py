"""The plot of two columns, at the size of the screen."""

from screens.actions import action
from screens.data.boxes import BoxPlot
from screens.data.shown import TableView, shown_training
from screens.dialogs.dialog import Dialog
from screens.style import QUIET, styled
from screens.widgets.cells import Bar, Column
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.chart import Bars
from workbench.base.errors import WorkbenchError
from workbench.base.text import percent
from workbench.data.pair_plot import PairPlot, plot_pair


def plotted(view: TableView, pair: tuple[str, str]) -> PairPlot:
    """From the rows that the measures come from."""
    return view.derive(plot_pair, shown_training(view), *pair)


class PairDialog(Dialog):
    def __init__(self, view: TableView, pair: tuple[str, str]) -> None:
        super().__init__(" × ".join(pair), classes="large")
        self.view, self.pair = view, pair
        self.plot, self.bars, self.notes = BoxPlot(), Rows(), Prose()
        self.bars.display = False
        self.widgets = [self.plot, self.bars, self.notes]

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
