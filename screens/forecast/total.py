"""The total of all series: what it will be, and how it did in the backtests."""

import math

from textual.widget import Widget

from screens.actions import action
from screens.forecast.backtests import PlottedView
from screens.style import QUIET, styled
from screens.widgets.cells import Cell, Column
from workbench.base.text import percent
from workbench.tasks.forecast.total_scores import Total, Totals, open_totals, signed

MOST_GROUPS = 200
COLUMNS = [
    Column("Forecast", True),
    Column("90% from", True),
    Column("to", True),
    Column("Bias", True, signed),
    Column("Error", True, percent, optional=True),
    Column("Coverage", True, lambda share: percent(round(share, 2)), optional=True),
]


def _cells(total: Total) -> list[Cell]:
    figures = (*total.coming, total.bias, total.error, total.cover)
    return [total.name, *(None if math.isnan(each) else each for each in figures)]


class TotalView(PlottedView):
    TITLE = "Total"
    HELP = """The forecast over the whole horizon, in total and for the largest groups. Forecasts
    add up. Their intervals do not, since each comes from the errors of such totals.

    Bias is how far the backtests were too high (+) or too low (-), as a share of what happened.
    Error is the same for single periods, with no sign (WAPE), and Coverage is the share of those
    that their 90% intervals held."""

    def build(self) -> list[Widget]:
        self.turns = 0  # through the series columns
        return super().build()

    def show(self) -> None:
        model, ahead, raced = self.model, self.forecast_if_made(), self.raced
        self.heading, series = f"{model}, in total", list(raced.panel.keys)
        by = [series[self.turns % len(series)]] if series else []
        total = self.derive(open_totals, raced, model, ahead, [])
        shown = [(total, total.rows[0])]
        if by:
            groups = self.derive(open_totals, raced, model, ahead, by)
            shown += [(groups, each) for each in groups.rows[:MOST_GROUPS]]
        why_not = styled(total.why_not, QUIET) if total.why_not else None
        self.note.show(self.stale, total.headline or why_not, total.bias_in_words)
        self.rows.show([by[0] if by else "", *COLUMNS], [_cells(each) for _, each in shown])
        totals, row = shown[self.rows.key if isinstance(self.rows.key, int) else 0]
        self.plot.show(self.derive(Totals.chart, totals, row.row, self.is_whole))

    @property
    def has_other_columns(self) -> bool:
        return len(self.store.recipe.goal.series) > 1

    @action("b", "break the total down by the next column", footer="by", when="has_other_columns")
    def next_column(self) -> None:
        self.turns += 1
