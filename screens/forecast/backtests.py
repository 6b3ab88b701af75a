"""How a forecast did in its backtests: step by step, and series by series."""

import math
from collections.abc import Sequence

from rich.text import Text
from textual.widget import Widget

from screens.actions import action
from screens.background import Waiting
from screens.dialogs.choose import Choose, Option
from screens.style import GOOD, QUIET, WARNING, line, styled
from screens.view import View
from screens.widgets.cells import Cell, Column
from screens.widgets.plot import Plot
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from screens.widgets.split import Split
from workbench.base.errors import WorkbenchError
from workbench.base.metrics import METRICS
from workbench.base.text import count, number, percent, score
from workbench.evaluate import holdout_ledger
from workbench.store import Store
from workbench.tasks.forecast.charts import series_chart
from workbench.tasks.forecast.evaluation import (
    AHEAD,
    BACKTESTS,
    Ahead,
    Backtests,
    Part,
    Raced,
    open_raced,
)


class RacedView(View):
    @classmethod
    def is_listed(cls, store: Store) -> bool:
        return store.run is not None

    @property
    def model(self) -> str:
        return self.run.chosen(self.store.recipe)

    @property
    def raced(self) -> Raced:
        store = self.store
        return self.derive(open_raced, store.project, store.table, store.recipe, self.run.id)

    @property
    def stale(self) -> Text | None:
        is_fresh = self.store.is_fresh(self.run)
        return None if is_fresh else line(("Stale.", WARNING), " Race again under Models.")

    def forecast_if_made(self) -> Ahead | None:
        self.aside = ""
        try:
            return self.need(AHEAD, run=self.run.id, model=self.model)
        except Waiting:
            if not self.store.slot(AHEAD, run=self.run.id, model=self.model).error:
                self.aside = "forecasting…"
            return None


class PlottedView(RacedView):
    """Rows, and a plot of the one under the cursor, to which the forecast is added once made."""

    WATCHES = (*View.WATCHES, "jobs")

    def build(self) -> list[Widget]:
        self.note, self.rows, self.plot = Prose(), Rows(classes="fit"), Plot()
        self.is_whole = False
        return [self.note, Split(self.rows, self.plot)]

    @action("a", "plot all the history, or only the recent", footer="all history", owner="series")
    def toggle_whole(self) -> None:
        self.is_whole = not self.is_whole


def _show_parts(rows: Rows, title: str, found: Backtests, parts: Sequence[Part]) -> None:
    columns = [
        Column(title),
        Column(METRICS[found.metric].label, True, score),
        Column("Naive", True, score),
        Column("90% ±", True, lambda reach: number(reach, 3), optional=True),
        Column("Coverage", True, lambda share: percent(round(share, 2)), optional=True),
    ]
    cells: list[list[Cell]] = [
        [
            each.name,
            *(
                None if math.isnan(v) else v
                for v in (each.score, each.naive, each.reach, each.cover)
            ),
        ]
        for each in parts
    ]
    rows.show(columns, cells, [each.name for each in parts])


class BacktestView(RacedView):
    TITLE = "Scores"
    HELP = """Forecasts from earlier origins against what then happened, for each step ahead. Naive
    is what repeating last season scores. "90% ±" is how far the interval reaches on average, and
    Coverage the share of values that it held, with each origin's intervals taken from the others.

    The holdout is the last horizon. Look at it once, when you have chosen: every model that is
    scored on it is counted."""

    def build(self) -> list[Widget]:
        self.summary, self.rows = Prose(), Rows(classes="ruled")
        self.on_holdout = False
        return [self.summary, self.rows]

    def show(self) -> None:
        run, model = self.run, self.model
        self.on_holdout &= holdout_ledger.is_revealed(self.store.project, run, model)
        found = self.need(BACKTESTS, run=run.id, model=model, holdout=self.on_holdout)
        where = (
            "on the holdout" if self.on_holdout else f"from {count(len(found.origins), 'origin')}"
        )
        self.heading, own = f"{model}, {where}", found.scores.get(found.metric)
        verdict = found.verdict(self.store.recipe.goal) if self.on_holdout else None
        others = (
            f"{METRICS[n].label} {score(e.value)}"
            for n, e in found.scores.items()
            if n != found.metric
        )
        scored = holdout_ledger.models_scored(self.store.project)
        self.summary.show(
            self.stale,
            f"{METRICS[found.metric].label} {score(own.value)} ({own.span}); naive has "
            f"{score(found.baseline[found.metric])}."
            if own
            else None,
            styled(", ".join(others), QUIET),
            styled(f"Goal {verdict}.", GOOD if verdict == "met" else WARNING) if verdict else None,
            styled(f"{scored} models have been scored on it.", WARNING)
            if self.on_holdout and scored > 1
            else None,
        )
        self.aside = (
            f"{percent(found.coverage.value)} inside"
            if found.coverage and found.coverage.value >= 0
            else ""
        )
        _show_parts(self.rows, "Step", found, found.steps)

    @action("r h", "reveal the holdout, or go back to the backtests", footer="holdout")
    def reveal(self) -> None:
        run, model, project = self.run, self.model, self.store.project
        if not run.holdout_rows:
            raise WorkbenchError("This run has no holdout.")

        def turn(yes: bool = True) -> None:
            if yes:
                holdout_ledger.record(project, run, model)
                self.on_holdout = not self.on_holdout

        if holdout_ledger.is_revealed(project, run, model):
            return turn()
        options = [Option(True, f"Score {model} on it"), Option(False, "Not yet")]
        note = "It is an unbiased test only once. Undo cannot hide it again."
        return self.shell.open(Choose("Reveal the holdout?", options, turn, note=note))


class SeriesView(PlottedView):
    TITLE = "Series"
    HELP = """The series, the worst against seasonal naive first. The plot has the history of the
    one under the cursor, its backtests, and its forecast with the 90% interval.

    A series that is far worse than naive has often changed: it opened, closed or was redefined."""

    def show(self) -> None:
        model = self.model
        found = self.need(BACKTESTS, run=self.run.id, model=model, holdout=False)
        _show_parts(self.rows, "Worst against naive", found, found.series)
        self.heading, ahead = f"{model}, by series", self.forecast_if_made()
        self.note.show(
            self.stale, line((ahead.why_not, QUIET)) if ahead and ahead.why_not else None
        )
        name = self.rows.key
        self.plot.show(self.derive(series_chart, self.raced, model, name, ahead, self.is_whole))
