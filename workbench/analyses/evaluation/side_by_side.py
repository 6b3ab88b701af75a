"""Two models of one run, paired on the same folds and rows."""

import numpy as np

from workbench.analyses.evaluation.results import Comparison, Contrast
from workbench.analyses.evaluation.rows import ScoredRows, out_of_fold_rows
from workbench.analyses.evaluation.scores import fold_thresholds, payoff_of, scorer, suited_metrics
from workbench.analyses.evaluation.thresholds import threshold_for
from workbench.base.chart import Chart, Series
from workbench.base.columns import sample_positions
from workbench.base.metrics import Metric, decide
from workbench.base.recipe import Recipe
from workbench.base.uncertainty import bootstrap, over_folds
from workbench.training.context import Context
from workbench.training.replay import Replay

PLOTTED_ROWS = 1500


class Side:
    """One model's out-of-fold predictions, each scored at that model's own thresholds."""

    def __init__(self, replay: Replay, recipe: Recipe, model: str) -> None:
        predicted = replay.out_of_fold(model)
        self.judged = out_of_fold_rows(replay.problem, predicted)
        self.payoff = payoff_of(recipe, self.judged)
        self.threshold = threshold_for(recipe, replay.problem, predicted)
        self.cuts = fold_thresholds(recipe, self.judged, predicted)

    def by_fold(self, metric: Metric) -> np.ndarray:
        pairs = zip(self.judged.parts, self.cuts, strict=True)
        return np.array(
            [scorer(metric, self.judged, cut, self.payoff)(rows) for (_, rows), cut in pairs]
        )

    def on(self, metric: Metric, rows: np.ndarray) -> float:
        return scorer(metric, self.judged, self.threshold, self.payoff)(rows)


def compare(context: Context, run: str, model: str, other: str) -> Comparison:
    replay, recipe = Replay.open(context, run), context.recipe
    first, second = (Side(replay, recipe, replay.run.entry(name).model) for name in (model, other))
    metrics = suited_metrics(recipe, replay.problem)
    contrasts = [_contrast(metric, first, second) for metric in metrics]
    leads = metrics[0].sign * (first.by_fold(metrics[0]) - second.by_fold(metrics[0]))
    return Comparison(
        contrasts=[each for each in contrasts if np.isfinite(each.lead.value)],
        folds_won=int((leads > 0).sum()),
        folds=len(leads),
        agreement=_agreement(first, second),
        chart=_chart(first.judged, second.judged, model, other),
    )


def _contrast(metric: Metric, first: Side, second: Side) -> Contrast:
    ours, theirs = first.by_fold(metric), second.by_fold(metric)
    if np.isfinite(ours - theirs).sum() >= 2:
        lead = over_folds(metric.sign * (ours - theirs), first.judged.problem.folds)
        scores = np.nanmean(ours), np.nanmean(theirs)
    else:
        everyone = np.arange(len(first.judged.y))
        lead = bootstrap(
            lambda rows: metric.sign * (first.on(metric, rows) - second.on(metric, rows)),
            len(everyone),
            first.judged.clusters,
        )
        scores = first.on(metric, everyone), second.on(metric, everyone)
    return Contrast(metric=metric.name, first=scores[0], second=scores[1], lead=lead)


def _agreement(first: Side, second: Side) -> float:
    if first.judged.problem.classes:
        ours, theirs = (decide(each.judged.predicted, each.threshold) for each in (first, second))
        return float(np.mean(ours == theirs))
    errors = np.array([each.judged.y - each.judged.predicted for each in (first, second)])
    return float(np.corrcoef(errors)[0, 1]) if errors.std(axis=1).all() else np.nan


def _chart(first: ScoredRows, second: ScoredRows, model: str, other: str) -> Chart:
    """Each row's prediction by both: with several classes, the chance of its actual one."""
    rows, classes = sample_positions(len(first.y), PLOTTED_ROWS, 0), first.problem.classes
    cells = (rows, 1 if len(classes) == 2 else first.y[rows]) if classes else (rows,)
    x, y = second.predicted[cells], first.predicted[cells]
    span = [float(min(x.min(), y.min())), float(max(x.max(), y.max()))]
    series = [
        Series(kind="points", x=x.tolist(), y=y.tolist()),
        Series(kind="guide", x=span, y=span, label="the same"),
    ]
    return Chart(series=series, x_label=other, y_label=model)
