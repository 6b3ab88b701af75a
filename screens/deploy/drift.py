"""A new file against the training rows."""

from rich.text import Text
from textual.widget import Widget

from screens.deploy.newer_file import NewerFileView, verdict_line
from screens.style import GOOD, STRONG, WARNING, line, styled
from screens.widgets.cells import Cell, Column
from screens.widgets.plot import Plot
from screens.widgets.rows import Rows
from workbench.base.text import count, percent
from workbench.deploy.monitor.drift import Drift

THREE_DECIMALS = "{:.3f}".format
DRIFTED = styled("drifted", WARNING)


class DriftView(NewerFileView):
    TITLE = "Drift"
    HELP = """How far each column of a new file has moved from the rows that the model learnt from.

    PSI compares the shares of rows in ten bins: under 0.1 is stable, and over 0.25 a major shift.
    KS is the widest gap between the two cumulative distributions, from 0 to 1. A column has
    "drifted" when its PSI is both sizeable and beyond chance, allowing for the groups or the time
    of the training rows. Dates move on, so they never count.

    Drifted columns come first, by reliance: how far shuffling the column moves the predictions,
    where 100% is as far as shuffling whole rows does.

    The first row compares the predictions with those for the training rows. If the file has the
    target, it is scored too, which settles whether the drift matters. Decay shows that."""

    DEFAULT_CSS = "DriftView Rows { height: 2fr; } DriftView Plot { height: 3fr; }"

    def build(self) -> list[Widget]:
        self.rows = Rows()
        self.plot = Plot(classes="ruled")
        return [*super().build(), self.rows, self.plot]

    def show(self) -> None:
        drift = self.compared("to compare a new file with the training rows.")
        self.rows.display = self.plot.display = drift is not None
        if drift is None:
            return
        self.state.show(self.caution(drift.stamp), verdict_line(drift), _moved(drift))
        shifts = [drift.prediction, *drift.columns]
        names = [styled(drift.prediction.name, STRONG), *(styled(c.name) for c in drift.columns)]
        rows: list[list[Cell]] = [
            [name, each.psi, each.ks, each.reliance, DRIFTED if each.drifted else ""]
            for name, each in zip(names, shifts, strict=True)
        ]
        measures = [Column(name, True, THREE_DECIMALS, name == "KS") for name in ("PSI", "KS")]
        self.rows.show(["Column", *measures, Column("Reliance", True, "{:.0%}".format), ""], rows)
        figure = None if self.rows.index is None else shifts[self.rows.index].figure
        self.plot.show(figure, "Only the columns that moved most are drawn.")


def _moved(drift: Drift) -> Text:
    drifted = sum(each.drifted for each in drift.columns)
    moved = (f"{count(drifted, 'column')} drifted.", WARNING) if drifted else ("No drift.", GOOD)
    return line(moved, f" {percent(drift.out_of_domain)} of rows are out of domain.")
