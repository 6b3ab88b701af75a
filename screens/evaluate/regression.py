"""A regression's predictions, errors and intervals."""

from rich.text import Text
from textual.widget import Widget

from screens.actions import action
from screens.evaluate.base import HoldoutView
from screens.style import QUIET, WARNING, line, styled
from screens.widgets.cells import Column
from screens.widgets.pages import Figure, Pages
from screens.widgets.rows import Rows
from workbench.base.errors import listed
from workbench.base.task_type import TaskType
from workbench.base.text import count, number, percent
from workbench.base.uncertainty import Estimate
from workbench.evaluate.prediction_intervals import COVERAGE, TAIL
from workbench.evaluate.regression import FIT, Fit

PAGE_OF = {"Residuals": "Residuals", "Intervals": "Intervals", "Predictions": "Actual"}


class ErrorsView(HoldoutView):
    TITLE = "Errors"
    COVERS = tuple(PAGE_OF)
    HELP = """Where the predictions miss, and whether their intervals hold. A residual is the actual
    value minus the prediction. Healthy residuals are an even band around zero, with a histogram
    like a bell. A curve means a missed non-linear effect. A funnel means that errors grow with the
    target (heteroscedasticity), which a log target often cures. A slope over time means drift.

    Each prediction comes with an interval meant to hold the actual value 90% of the time, which
    Deploy writes as lower and upper. It is made from the out-of-fold errors of predictions of a
    similar size, scaled by any columns that those errors follow, so only the holdout can check it.
    Where many rows share a value, such as 0, it may have to cover more than 90%.

    An x in Residuals and Actual is a row beyond what the model was trained on: a number outside the
    training range, or a new category. Trees cannot follow a trend out there."""
    TASK = TaskType.REGRESSION

    def build(self) -> list[Widget]:
        self.bands = Rows(cursor=False, classes="fit")
        self.residuals = {"Residuals": Figure(), "Histogram": Figure(), "Time": Figure()}
        self.intervals, self.actual = Figure(self.bands), Figure()
        self.pages = Pages({**self.residuals, "Intervals": self.intervals, "Actual": self.actual})
        return [self.pages]

    def turn_to(self, topic: str) -> None:
        self.pages.current = PAGE_OF[topic]

    def fill(self) -> None:
        fit = self.of_rows(FIT)
        sample = f"; {fit.plotted:,} drawn" if fit.plotted < fit.rows else ""
        self.aside = self.which_rows(fit.rows) + sample
        self.show_pages(self.pages, *list(self.residuals)[len(fit.residuals) :])
        for figure, chart in zip(self.residuals.values(), fit.residuals, strict=False):
            figure.plot.show(chart)
        self.residuals["Residuals"].note.show(_bias_note(fit.bias))
        notes = [_cover_note(fit)]
        if fit.width_columns:
            notes.append(styled(f"The width also reads {listed(fit.width_columns)}.", QUIET))
        self.intervals.note.show(*notes)
        columns = [
            *(Column(title, True) for title in ("Predicted", "to", "Rows")),
            Column("Coverage", True, percent),
            Column("Mean width", True),
        ]
        self.bands.show(
            columns, [[b.low, b.high, b.rows, b.coverage.value, b.width] for b in fit.bands]
        )
        self.intervals.plot.show(fit.intervals)
        knows_range = self.has_run or self.store.task.second_table(self.store.recipe)
        unknown = styled("With the training file, rows beyond its range are marked.", QUIET)
        self.actual.note.show(_range_note(fit) if knows_range else unknown)
        self.actual.plot.show(fit.actual)

    @action("v t", "next plot of the errors", footer="next plot", owner="residuals")
    def next_plot(self) -> None:
        self.pages.turn()


def _range_note(fit: Fit) -> Text:
    if not fit.outside:
        return styled("Every row lies inside the training range.", QUIET)
    return line(
        ("x ", WARNING),
        f"{count(fit.outside, 'row')} out of range, in {listed(fit.outside_columns, most=2)}. ",
        f"Mean error {number(fit.error_outside, 3)} there, {number(fit.error_inside, 3)} inside.",
    )


def _bias_note(bias: Estimate) -> Text:
    if bias.low > 0 or bias.high < 0:
        reading = styled(f"predictions run too {'low' if bias.value > 0 else 'high'}.", WARNING)
    else:
        reading = styled("no clear bias." if bias.has_interval else f"{bias.span}.", QUIET)
    ends = f" ({number(bias.low, 2)} to {number(bias.high, 2)})" if bias.has_interval else ""
    return line(f"Mean residual {number(bias.value, 3)}{ends}: ", reading)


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
