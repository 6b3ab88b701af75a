"""Where a regression's errors lie, and whether its intervals hold."""

from dataclasses import replace

import numpy as np
import pandas as pd

from workbench.base.chart import Chart, Series
from workbench.base.columns import as_floats, column_kind, sample_positions
from workbench.base.influence import Influence, unusual_rows
from workbench.base.metrics import mean, some
from workbench.base.uncertainty import Estimate, estimate
from workbench.base.values import Result
from workbench.data.plots import date_ticks
from workbench.evaluate.prediction_intervals import GRAIN, Intervals, coverage_of
from workbench.evaluate.run_rows import scored_rows_of
from workbench.evaluate.scored_rows import ScoredRows
from workbench.models.scoring import Predictions
from workbench.problem.analysis import analysis
from workbench.problem.context import Context

PLOTTED_ROWS = 1500
LARGEST_ERRORS = 20  # always plotted, since a sample would lose them
HISTOGRAM_BINS = 40
BANDS, GUIDE_POINTS = 5, 30
ROWS_IN_BAND = 25


class Band(Result):
    """Rows with predictions from `low` to `high`: how many their intervals cover, and how wide."""

    low: float
    high: float
    rows: int
    coverage: Estimate
    width: float


class Fit(Result):
    """A regression's errors, as actual minus predicted. Scatter plots hold `plotted` of the rows.

    `outside` rows lie beyond the training range, and the errors beside it are mean absolute ones.
    `coverage` is evidence only if `checked`: the intervals were set on other rows. `on_an_end` is
    the share of rows that equal an end of theirs, as zeros may, which forces the cover up.
    """

    rows: int
    plotted: int
    actual: Chart
    residuals: list[Chart]
    bias: Estimate
    outside: int
    outside_columns: list[str]
    error_inside: float
    error_outside: float
    intervals: Chart
    coverage: Estimate
    checked: bool = False
    on_an_end: float
    width_columns: list[str] = []
    bands: list[Band]


@analysis("fit", "Measuring the errors", ())
def FIT(context: Context, *, run: str, model: str, holdout: bool = False) -> Fit:
    return fit(scored_rows_of(context, run, model, holdout, with_domain=True))


def fit(scored: ScoredRows) -> Fit:
    y, predicted, errors = scored.y, scored.predicted, scored.y - scored.predicted
    cells = scored.outside()
    outside, by_column = cells.any(axis=1).to_numpy(), cells.sum().sort_values(ascending=False)
    if intervals := scored.intervals:
        lower, upper = intervals.bounds(predicted, scored.X)
    else:
        names = [name for name in scored.inputs if name not in scored.on_trial]
        intervals = Intervals.of(y, predicted, scored.design, scored.weights, scored.X[names])
        intervals = intervals.model_copy(update={"non_negative": bool(scored.y_train.min() >= 0)})
        lower, upper = _crossed_bounds(scored, intervals)
    covered = (lower <= y) & (y <= upper)
    largest = np.argsort(-np.abs(errors))[:LARGEST_ERRORS]
    shown = np.union1d(sample_positions(len(y), PLOTTED_ROWS, 0), largest)
    span = (float(min(y.min(), predicted.min())), float(max(y.max(), predicted.max())))
    diagonal = Series(kind="guide", x=list(span), y=list(span), label="exact")
    return Fit(
        rows=len(y),
        plotted=len(shown),
        actual=Chart(
            series=[*_scatter(predicted, y, outside, shown), diagonal],
            x_label="predicted",
            y_label="actual",
        ),
        residuals=_residual_charts(scored, outside, shown),
        bias=bias(scored),
        outside=int(outside.sum()),
        outside_columns=by_column.index[by_column > 0].tolist(),
        error_inside=pd.Series(errors[~outside]).abs().mean(),
        error_outside=pd.Series(errors[outside]).abs().mean(),
        intervals=_interval_chart(scored, lower, upper, covered, shown),
        coverage=_coverage(scored, covered, np.arange(len(y))),
        checked=scored.intervals is not None,
        on_an_end=np.mean(np.minimum(abs(y - lower), abs(y - upper)) <= GRAIN * (upper - lower)),
        width_columns=intervals.columns,
        bands=_bands(scored, covered, upper - lower),
    )


def bias(scored: ScoredRows) -> Estimate:
    """The mean of actual minus predicted."""

    def mean_error(rows: Predictions) -> Influence:
        return replace(
            Influence.of_mean(rows.y - rows.predicted, rows.weights), count=unusual_rows(rows.y)
        )

    more = (mean_error(scored.more), scored.more.design) if scored.more else None
    return estimate(mean_error(scored), scored.design, more=more)


def _coverage(scored: ScoredRows, covered: np.ndarray, rows: np.ndarray) -> Estimate:
    """Folds that set each other's intervals are covered 90% on average, whatever new rows do."""
    if scored.intervals is None:
        return Estimate(
            value=mean(covered[rows], some(scored.weights, rows)), why="these rows set the width"
        )
    band, more = scored.take(np.sort(rows)), scored.more
    if more and len(rows) < len(scored.y):
        alike = (band.predicted.min() <= more.predicted) & (more.predicted <= band.predicted.max())
        more = more.take(np.flatnonzero(alike)) if alike.any() else None
    return coverage_of(scored.intervals, replace(band, more=more))


def _crossed_bounds(scored: ScoredRows, whole: Intervals) -> tuple[np.ndarray, np.ndarray]:
    """Each fold's intervals from the other folds' errors: its own would cover 90% by design."""
    parts, X = scored.parts, scored.X[whole.columns]
    if len(parts) == 1:
        parts = [parts[0][::2], parts[0][1::2]]
    bounds = np.array(whole.bounds(scored.predicted, scored.X))
    for rows in parts:
        if 0 < len(rows) < len(scored.y):
            rest = np.delete(np.arange(len(scored.y)), rows)
            others = Intervals.of(
                scored.y[rest],
                scored.predicted[rest],
                scored.design.take(rest),
                some(scored.weights, rest),
                X.iloc[rest],
                whole.factors,
            )
            bounds[:, rows] = others.bounds(scored.predicted[rows], X.iloc[rows])
    return bounds[0], bounds[1]


def _scatter(
    x: np.ndarray, y: np.ndarray, marked: np.ndarray, shown: np.ndarray, label: str = "out of range"
) -> list[Series]:
    plain, apart = shown[~marked[shown]], shown[marked[shown]]
    series = [
        Series(kind="points", x=x[plain].tolist(), y=y[plain].tolist()),
        Series(kind="marked", x=x[apart].tolist(), y=y[apart].tolist(), label=label),
    ]
    return [each for each in series if each.x]


def _residual_charts(scored: ScoredRows, outside: np.ndarray, shown: np.ndarray) -> list[Chart]:
    """Against the prediction, as a histogram, and over time if there is one."""
    errors, label = scored.y - scored.predicted, "actual − predicted"

    def against(x: np.ndarray, name: str, dated: bool = False) -> Chart:
        ends = [float(np.nanmin(x)), float(np.nanmax(x))]
        return Chart(
            series=[*_scatter(x, errors, outside, shown), Series(kind="guide", x=ends, y=[0, 0])],
            x_label=name,
            y_label=label,
            x_ticks=date_ticks(*ends) if dated else [],
        )

    reach = float(np.abs(errors).max()) or 1.0
    counts, edges = np.histogram(errors, HISTOGRAM_BINS + 1, (-reach, reach))
    bars = Series(kind="bars", x=((edges[1:] + edges[:-1]) / 2).tolist(), y=counts.tolist())
    charts = [
        against(scored.predicted, "predicted"),
        Chart(series=[bars], x_label=label, y_label="rows"),
    ]
    time = scored.scheme.time
    if time and (kind := column_kind(scored.X[time])) in ("date", "number"):
        charts.append(against(as_floats(scored.X[time]), time, kind == "date"))
    return charts


def _interval_chart(
    scored: ScoredRows, lower: np.ndarray, upper: np.ndarray, covered: np.ndarray, shown: np.ndarray
) -> Chart:
    """The guides are the median ends of the rows with a similar prediction."""
    ends = pd.DataFrame({"predicted": scored.predicted, "lower": lower, "upper": upper})
    typical = ends.groupby(pd.cut(scored.predicted, GUIDE_POINTS, labels=False)).median()
    guides = [
        Series(kind="guide", x=typical["predicted"].tolist(), y=typical[end].tolist(), label=label)
        for end, label in (("lower", "90% interval"), ("upper", ""))
    ]
    points = _scatter(scored.predicted, scored.y, ~covered, shown, "not covered")
    return Chart(series=[*points, *guides], x_label="predicted", y_label="actual")


def _bands(scored: ScoredRows, covered: np.ndarray, widths: np.ndarray) -> list[Band]:
    predicted = scored.predicted
    bands = int(np.clip(len(predicted) // ROWS_IN_BAND, 1, BANDS))
    return [
        Band(
            low=predicted[rows[0]],
            high=predicted[rows[-1]],
            rows=len(rows),
            coverage=_coverage(scored, covered, rows),
            width=widths[rows].mean(),
        )
        for rows in np.array_split(np.argsort(predicted, kind="stable"), bands)
    ]
