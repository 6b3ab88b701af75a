"""What a search shows: its plots, and what to bear in mind about its best trial."""

import math
from itertools import accumulate
from typing import Any

import numpy as np

from workbench.base.chart import Chart, Series
from workbench.base.metrics import METRICS
from workbench.base.recipe import Parameter, Range
from workbench.base.values import Result
from workbench.models.run import Status, StopReason
from workbench.models.tuning.space import Values, grid_values, share_of, written_value

EDGE_SHARE = 0.05  # of a range's length
STRETCHES = 6  # of a range, each of which gives the line through the best trials one point
# Shares of the rows or columns, which end at 1.
SHARES = (
    "colsample_bytree",
    "feature_fraction",
    "feature_fraction_bynode",
    "max_features",
    "max_samples",
    "rsm",
    "subsample",
)


class Trial(Result):
    """One setting, cross-validated. It was `hurried` if a deadline stopped it improving."""

    number: int
    params: dict[str, Any]
    status: Status = "running"
    score: float = math.nan
    low: float = math.nan
    high: float = math.nan
    fold_scores: list[float] = []
    folds_done: int = 0
    seconds: float = 0
    hurried: bool = False
    stop: StopReason | None = None
    error: str | None = None

    @property
    def scored(self) -> bool:
        return self.status == "done" and not math.isnan(self.score)


class Search(Result):
    """Trials are in the order they started."""

    is_record = True

    model: str
    method: str
    metric: str
    folds: int
    space: dict[str, list[Parameter] | Range]
    planned: int
    trials: list[Trial] = []

    @property
    def scored(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.scored]

    @property
    def best(self) -> Trial | None:
        return min(self.scored, key=self.loss, default=None)

    @property
    def ended(self) -> int:
        """The trials that got a score or failed."""
        return sum(trial.status in ("done", "failed") for trial in self.trials)

    def loss(self, trial: Trial) -> float:
        return -METRICS[self.metric].sign * trial.score


def written_params(params: dict[str, Any]) -> str:
    return ", ".join(f"{key} = {written_value(value)}" for key, value in params.items())


def edge_notes(search: Search) -> list[str]:
    """A sentence for each parameter whose best value may lie beyond what was searched."""
    notes = []
    for key, value in search.best.params.items() if search.best else ():
        values = search.space[key]
        if isinstance(values, Range):
            share, low, high = share_of(values, value), values.low, values.high
            at_low, at_high = share <= EDGE_SHARE, share >= 1 - EDGE_SHARE
        elif len(numbers := _numbers(values)) > 1 and value in numbers:
            low, high = numbers[0], numbers[-1]
            at_low, at_high = value == low, value == high
        else:
            continue
        # Nothing lies below no penalty or a count of one, nor above a share of everything.
        at_low &= low != 0 and not (isinstance(low, int) and low == 1 and key not in ("C", "alpha"))
        at_high &= not (key in SHARES and high == 1)
        if at_low or at_high:
            side, way = ("lower", "smaller") if at_low else ("upper", "larger")
            notes.append(f"The best `{key}` is at the {side} edge of its range: try {way} values.")
    return notes


def _numbers(values: list[Any]) -> list[Any]:
    return sorted({value for value in values if type(value) in (int, float)})


def cross_fitted_score(search: Search) -> float:
    """Each fold's score for the trial that the other folds would choose. NaN without a choice.

    The best trial was picked for its luck as well as its merit, and this leaves the luck out.
    """
    scores = np.array([trial.fold_scores for trial in search.scored])
    if len(scores) < 2 or (scores := scores[:, np.isfinite(scores).all(axis=0)]).shape[1] < 2:
        return math.nan
    others = METRICS[search.metric].sign * (scores.sum(axis=1, keepdims=True) - scores)
    # A score is not the mean of its folds', so each trial's are moved to make it so.
    scores += ([trial.score for trial in search.scored] - scores.mean(axis=1))[:, None]
    return float(scores[others.argmax(axis=0), np.arange(scores.shape[1])].mean())


def progress_chart(search: Search) -> Chart:
    metric, trials = METRICS[search.metric], search.scored
    numbers, scores = [float(each.number) for each in trials], [each.score for each in trials]
    records = list(accumulate(scores, max if metric.greater_is_better else min))
    step = math.ceil(search.planned / 10)
    return Chart(
        series=[
            Series(
                kind="line",
                x=np.repeat(numbers, 2)[1:],
                y=np.repeat(records, 2)[:-1],
                label="best so far",
            ),
            Series(kind="points", x=numbers, y=scores, label="trial"),
        ],
        x_label="trial",
        y_label=metric.label,
        x_range=(1, max(search.planned, 2)),
        x_ticks=[(n, str(n)) for n in range(step, search.planned + 1, step)],
    )


def parameter_chart(search: Search, key: str) -> Chart:
    """Every trial's score against one parameter, with a line through the best of each stretch."""
    metric, values, best = METRICS[search.metric], search.space[key], search.best
    points = [(place_of(values, trial.params[key]), trial.score) for trial in search.scored]
    ordered = sorted(points, key=lambda point: metric.sign * point[1])
    alone = len(search.space) == 1 or not isinstance(values, Range)
    best_of_stretch = {x if alone else round(x * STRETCHES): (x, y) for x, y in ordered}
    ridge = dict(sorted(best_of_stretch.values()))
    chosen = [(place_of(values, best.params[key]), best.score)] if best else []
    return Chart(
        series=[
            Series(kind="line", x=list(ridge), y=list(ridge.values())),
            Series(
                kind="points", x=[x for x, _ in points], y=[y for _, y in points], label="trial"
            ),
            Series(kind="marked", x=[x for x, _ in chosen], y=[y for _, y in chosen], label="best"),
        ],
        x_label=axis_label(key, values),
        y_label=metric.label,
        x_range=(-0.03, 1.03),
        x_ticks=axis_ticks(values),
    )


def place_of(values: Values, value: Any) -> float:
    """Where a value stands on its parameter's axis, from 0 to 1."""
    if isinstance(values, Range):
        return share_of(values, value)
    ordered = _in_order(values)
    return ordered.index(value) / max(len(ordered) - 1, 1)


def axis_label(key: str, values: Values) -> str:
    return f"{key} (log scale)" if isinstance(values, Range) and values.log else key


def axis_ticks(values: Values) -> list[tuple[float, str]]:
    shown = grid_values(values, 5) if isinstance(values, Range) else _in_order(values)
    return [
        (place_of(values, each), f"{each:g}" if isinstance(each, float) else written_value(each))
        for each in shown
    ]


def _in_order(values: list[Any]) -> list[Any]:
    numbers = _numbers(values)
    return [*numbers, *(each for each in grid_values(values, 0) if each not in numbers)]
