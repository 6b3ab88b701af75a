"""Two models, paired on the same folds and rows."""

import numpy as np

from workbench.analyses.evaluation.results import Comparison, Contrast
from workbench.analyses.evaluation.scored import ScoredRows
from workbench.analyses.evaluation.scores import suited_metrics
from workbench.base.chart import Chart, Series
from workbench.base.columns import sample_positions
from workbench.base.errors import WorkbenchError
from workbench.base.metrics import Metric, decide, mean
from workbench.training.scoring import Predictions, lead

PLOTTED_ROWS = 1500


def compare(first: ScoredRows, second: ScoredRows, model: str, other: str) -> Comparison:
    """Each model is scored at its own thresholds. `model` and `other` are their names."""
    if first.classes != second.classes or not np.array_equal(first.y, second.y):
        raise WorkbenchError("Two models can be compared only on the same rows.")
    own = first.metric
    metrics = [each for each in suited_metrics(first) if second.defines(each)]
    contrasts = [contrast(each, first, second) for each in metrics]
    leads = own.sign * (first.fold_scores(own) - second.fold_scores(own))
    return Comparison(
        contrasts=[each for each in contrasts if np.isfinite(each.lead.value)],
        folds_won=int((leads > 0).sum()),
        folds=len(leads),
        agreement=_agreement(first, second),
        chart=_chart(first, second, model, other),
    )


def contrast(metric: Metric, first: Predictions, second: Predictions) -> Contrast:
    ours, theirs = first.overall(metric), second.overall(metric)
    return Contrast(metric=metric.name, first=ours, second=theirs, lead=lead(metric, first, second))


def _agreement(first: ScoredRows, second: ScoredRows) -> float:
    if any(each.limited_to == "ranks" and each.threshold is None for each in (first, second)):
        return np.nan
    if first.classes:
        ours, theirs = (decide(each.predicted, each.threshold) for each in (first, second))
        return mean(ours == theirs, first.weights)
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
