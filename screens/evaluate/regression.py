"""A regression's predictions, errors and intervals."""

from rich.text import Text
from textual.widget import Widget

from screens.actions import action
from screens.evaluate.base import HoldoutView
from screens.style import QUIET, WARNING, line, styled
from screens.widgets.cells import Column
from screens.widgets.plot import Plot
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.errors import listed
from workbench.base.task_type import TaskType
from workbench.base.text import count, number, percent
from workbench.evaluate.prediction_intervals import COVERAGE, TAIL
from workbench.evaluate.regression import FIT, Fit


class FitView(HoldoutView):
    TASK = TaskType.REGRESSION

    def build(self) -> list[Widget]:
        self.plot, self.notes = Plot(), Prose()
        return [self.plot, self.notes]

    def fit(self) -> Fit:
        fit = self.of_rows(FIT)
        sample = f"; {fit.plotted:,} drawn" if fit.plotted < fit.rows else ""
        self.aside = self.which_rows(fit.rows) + sample
        return fit


class PredictionsView(FitView):
    TITLE = "Predictions"
    HELP = """Each dot is a row: what the model predicted, and what happened. A perfect model puts
    them all on the diagonal. Dots above it were predicted too low.

    An x is a row beyond what the model was trained on: a number outside the training range, or a
    category it never saw. Trees cannot follow a trend out there."""

    def fill(self) -> None:
        fit = self.fit()
        self.plot.show(fit.actual)
        knows_range = self.has_run or self.store.task.second_table(self.store.recipe)
        unknown = styled("With the training file, rows beyond its range are marked.", QUIET)
        self.notes.show(_range_note(fit) if knows_range else unknown)


def _range_note(fit: Fit) -> Text:
    if not fit.outside:
        return styled("Every row lies inside the training range.", QUIET)
    return line(
        ("x ", WARNING),
        f"{count(fit.outside, 'row')} out of range, in {listed(fit.outside_columns, most=2)}. ",
        f"Mean error {number(fit.error_outside, 3)} there, {number(fit.error_inside, 3)} inside.",
    )


class ResidualsView(FitView):
    TITLE = "Residuals"
    HELP = """A residual is the actual value minus the prediction. Healthy residuals are an even
    band around zero, with a histogram like a bell.

    A curve means that the model misses a non-linear effect. A funnel means that errors grow with
    the target (heteroscedasticity), which a log target in Goal often cures. A slope over time means
    drift."""

    turn = 0

    def fill(self) -> None:
        fit = self.fit()
        self.plot.show(fit.residuals[self.turn % len(fit.residuals)])
        bias = fit.bias
        if bias.low > 0 or bias.high < 0:
            side = "low" if bias.value > 0 else "high"
            reading = line((f"predictions run too {side}.", WARNING))
        else:
            reading = styled("no clear bias." if bias.has_interval else f"{bias.span}.", QUIET)
        ends = f" ({number(bias.low, 2)} to {number(bias.high, 2)})" if bias.has_interval else ""
        self.notes.show(line(f"Mean residual {number(bias.value, 3)}{ends}: ", reading))

    @action("t", "switch the plot: by prediction, histogram, over time", footer="other plot")
    def next_plot(self) -> None:
        self.turn += 1


class IntervalsView(FitView):
    TITLE = "Intervals"
    HELP = """Each prediction comes with an interval meant to hold the actual value 90% of the time.
    It is made from the out-of-fold errors of predictions of a similar size, and is the one that
    Deploy writes as lower and upper.

    The promise is approximate, and is about rows like the training rows. Only the holdout can
    check it, since the out-of-fold rows set the width. On either, the table shows the cover in each
    fifth of the predictions. Where many rows share a value, such as 0, an interval holds all of
    them or none, so it may have to cover more than 90%."""

    def build(self) -> list[Widget]:
        super().build()
        self.rows = Rows(cursor=False, classes="fit")
        return [self.notes, self.rows, self.plot]

    def fill(self) -> None:
        fit = self.fit()
        self.notes.show(_cover_note(fit))
        columns = [
            *(Column(title, True) for title in ("Predicted", "to", "Rows")),
            Column("Coverage", True, percent),
            Column("Mean width", True),
        ]
        self.rows.show(
            columns, [[b.low, b.high, b.rows, b.coverage.value, b.width] for b in fit.bands]
        )
        self.plot.show(fit.intervals)


def _cover_note(fit: Fit) -> Text:
    found = fit.coverage
    if not fit.checked:
        return styled("These rows set the width; only a holdout can check it.", QUIET)
    cover = f"90% intervals cover {percent(found.value)}"
    if not found.has_interval:
        return line(f"{cover}. ", (f"No verdict: {found.why}.", QUIET))
    reading = ("wider than needed" if found.low > COVERAGE else "consistent", QUIET)
    if found.low > COVERAGE and fit.on_an_end > TAIL:
        reading = ("raised by ties", QUIET)
    if found.high < COVERAGE:
        reading = ("too narrow", WARNING)
    return line(f"{cover} ({percent(found.low)} to {percent(found.high)}): ", reading)
