"""Two models, paired on the same folds and rows."""

from typing import Literal

import numpy as np

from workbench.base.chart import Chart, Series
from workbench.base.columns import sample_positions
from workbench.base.errors import WorkbenchError
from workbench.base.metrics import Metric, mean
from workbench.base.uncertainty import Estimate
from workbench.base.values import Result
from workbench.evaluate.run_rows import DECISION, scored_rows_of
from workbench.evaluate.scored_rows import ScoredRows
from workbench.evaluate.scores import at_its_best, suited_metrics
from workbench.models.scoring import Predictions, lead
from workbench.problem.analysis import analysis
from workbench.problem.context import Context

PLOTTED_ROWS = 1500


class Contrast(Result):
    """`lead` is how much better the first model is, paired on the same folds."""

    metric: str
    first: float
    second: float
    lead: Estimate

    @property
    def winner(self) -> Literal["first", "second"] | None:
        return "first" if self.lead.low > 0 else "second" if self.lead.high < 0 else None


class Comparison(Result):
    """`agreement` is the share of rows given one class, or else the correlation of the errors."""

    contrasts: list[Contrast]
    folds_won: int
    folds: int
    agreement: float
    chart: Chart


@analysis("side-by-side", "Comparing the models", DECISION)
def SIDE_BY_SIDE(context: Context, *, run: str, model: str, other: str) -> Comparison:
    goal = context.recipe.goal
    first, second = (scored_rows_of(context, run, name, goal=goal) for name in (model, other))
    return compare(first, second, model, other)


def compare(first: ScoredRows, second: ScoredRows, model: str, other: str) -> Comparison:
    """Each model is scored at its own thresholds. `model` and `other` are their names."""
    if first.classes != second.classes or not np.array_equal(first.y, second.y):
        raise WorkbenchError("Two models can be compared only on the same rows.")
    own = first.metric
    metrics = [each for each in suited_metrics(first) if second.defines(each)]
    contrasts = [contrast(each, first, _as_rival(second, each)) for each in metrics]
    leads = own.sign * (first.fold_scores(own) - _as_rival(second, own).fold_scores(own))
    return Comparison(
        contrasts=[each for each in contrasts if np.isfinite(each.lead.value)],
        folds_won=int((leads > 0).sum()),
        folds=len(leads),
        agreement=_agreement(first, second),
        chart=_chart(first, second, model, other),
    )


def _as_rival(scored: ScoredRows, metric: Metric) -> ScoredRows:
    """The baseline is scored as it is in Scores."""
    is_baseline = scored.baseline is not None and np.array_equal(scored.predicted, scored.baseline)
    return at_its_best(metric, scored) if is_baseline else scored


def contrast(metric: Metric, first: Predictions, second: Predictions) -> Contrast:
    ours, theirs = first.overall(metric), second.overall(metric)
    return Contrast(metric=metric.name, first=ours, second=theirs, lead=lead(metric, first, second))


def _agreement(first: ScoredRows, second: ScoredRows) -> float:
    if any(each.limited_to == "ranks" and each.threshold is None for each in (first, second)):
        return np.nan
    if first.classes:
        return mean(first.labels() == second.labels(), first.weights)
    errors = np.array([each.y - each.predicted for each in (first, second)])
    return float(np.corrcoef(errors)[0, 1]) if errors.std(axis=1).all() else np.nan


def _chart(first: ScoredRows, second: ScoredRows, model: str, other: str) -> Chart:
    """Each row's prediction by both: with several classes, the probability of its actual one."""
    rows, classes = sample_positions(len(first.y), PLOTTED_ROWS, 0), first.classes
    cells = (rows, 1 if len(classes) == 2 else first.y[rows]) if classes else (rows,)
    x, y = second.predicted[cells], first.predicted[cells]
    span = [float(min(x.min(), y.min())), float(max(x.max(), y.max()))]
    series = [
        Series(kind="points", x=x.tolist(), y=y.tolist()),
        Series(kind="guide", x=span, y=span, label="the same"),
    ]
    return Chart(series=series, x_label=other, y_label=model)
