"""Every metric with its interval, beside the baseline."""

from dataclasses import replace
from typing import Literal

import numpy as np

from workbench.base import text
from workbench.base.metrics import METRICS, Metric, best_threshold, reported_metrics, some
from workbench.base.recipe import Goal
from workbench.base.uncertainty import Estimate
from workbench.base.values import Result
from workbench.evaluate.prediction_intervals import coverage_of
from workbench.evaluate.run_rows import DECISION, holdout_rows, scored_rows_of
from workbench.evaluate.scored_rows import ScoredRows, baseline_predictions
from workbench.models.replay import Replay
from workbench.models.run import load_run
from workbench.problem.analysis import analysis
from workbench.problem.context import Context

# Against a target under a twentieth of the usual size, an ordinary miss is a huge percentage.
NEAR_ZERO = 0.05
NEAR_ZERO_ROWS = 0.005
OF_POSITIVES = ("f1", "precision", "recall")

Verdict = Literal["met", "missed", "inconclusive"]


class GroupScore(Result):
    label: str
    rows: int
    score: Estimate


class Scores(Result):
    """Every metric that these rows define, the run's own `metric` first.

    `baseline` is what ignoring every column scores. `unreliable` gives the reason to distrust a
    metric. `coverage` is the share of holdout rows inside their 90% interval.
    """

    metric: str
    rows: int = 0
    scores: dict[str, Estimate] = {}
    baseline: dict[str, float] = {}
    threshold: float | None = None
    unreliable: dict[str, str] = {}
    groups: list[GroupScore] = []
    coverage: Estimate | None = None

    def verdict(self, goal: Goal) -> Verdict | None:
        """Whether the whole interval is on one side of `goal.success`; None without a goal."""
        name = goal.metric or self.metric
        if goal.success is None or name not in self.scores:
            return None
        found, sign = self.scores[name], METRICS[name].sign
        if not found.has_interval:
            return "inconclusive"
        worst, best = sorted([sign * found.low, sign * found.high])
        if worst >= sign * goal.success:
            return "met"
        return "missed" if best < sign * goal.success else "inconclusive"


@analysis("scores", "Scoring the model", DECISION)
def SCORES(context: Context, *, run: str, model: str) -> Scores:
    return scorecard(scored_rows_of(context, run, model, goal=context.recipe.goal))


@analysis("holdout", "Scoring the holdout", DECISION)
def HOLDOUT(context: Context, *, run: str, model: str) -> Scores:
    if not (record := load_run(context.home, run)).holdout_rows:
        return Scores(metric=record.metric)
    replay = Replay.open(context, run)
    return scorecard(holdout_rows(replay, model, context.recipe.goal, whole=True))


def scorecard(scored: ScoredRows) -> Scores:
    """The scores that are defined, with what should be known when reading them."""
    naive, scores, naive_scores = baseline_rows(scored), {}, {}
    for metric in suited_metrics(scored):
        if np.isfinite((found := scored.estimate(metric)).value):
            scores[metric.name] = found
            naive_scores[metric.name] = at_its_best(metric, naive).overall(metric)
    return Scores(
        metric=scored.metric.name,
        rows=len(scored.y),
        scores=scores,
        baseline=naive_scores,
        threshold=scored.threshold,
        unreliable=(_unreliable(scored.y) if "mape" in scores else {})
        | (_ruled_out(scored) if "log_loss" in scores else {}),
        groups=_seen_and_new(scored),
        coverage=coverage_of(scored.intervals, scored) if scored.intervals else None,
    )


def suited_metrics(scored: ScoredRows) -> list[Metric]:
    """The rows' own metric first."""
    (own, *others), priced = reported_metrics(scored.metric), scored.payoff is not None
    others = [each for each in others if scored.defines(each)]
    return [own, *(each for each in others if priced or each.name != "profit")]


def baseline_rows(scored: ScoredRows) -> ScoredRows:
    baseline = baseline_predictions(scored) if scored.baseline is None else scored.baseline
    return replace(scored, predicted=baseline)


def at_its_best(metric: Metric, naive: ScoredRows) -> ScoredRows:
    """The baseline predicts every row or none positive, whichever does better on the metric.

    F1 is made of precision and recall, so the three are of one choice: the race's, or else F1's.
    """
    if not metric.decisions:
        return naive
    chooser, cuts = metric, []
    if metric.name in OF_POSITIVES:
        chooser = naive.metric if naive.metric.name in OF_POSITIVES else METRICS["f1"]
    for rows in naive.parts:
        payoff = None if naive.payoff is None else naive.payoff[rows]
        cuts.append(
            best_threshold(
                chooser, naive.y[rows], naive.predicted[rows], payoff, some(naive.weights, rows)
            )
        )
    return replace(naive, fold_thresholds=tuple(cuts))


def _seen_and_new(scored: ScoredRows) -> list[GroupScore]:
    """Under validation by time, a model has met some of the groups that it predicts."""
    group, seen = scored.scheme.group, np.zeros(len(scored.y), dtype=bool)
    if not (group and scored.scheme.time and scored.folds):
        return []
    for train, rows in scored.folds:
        seen[rows] = scored.X[group].iloc[rows].isin(scored.X_train[group].iloc[train].dropna())
    sides = {"seen groups": np.flatnonzero(seen), "new groups": np.flatnonzero(~seen)}
    return [
        GroupScore(label=label, rows=len(rows), score=scored.take(rows).estimate(scored.metric))
        for label, rows in sides.items()
    ]


def _ruled_out(scored: ScoredRows) -> dict[str, str]:
    """Rounded probabilities reach 0, where log loss is only what it is clipped to."""
    rows = int((scored.predicted[np.arange(len(scored.y)), scored.y] == 0).sum())
    if scored.folds or not rows:
        return {}
    return {"log_loss": f"the actual class has a probability of 0 in {text.count(rows, 'row')}"}


def _unreliable(y: np.ndarray) -> dict[str, str]:
    sizes = np.abs(y)
    near = int((sizes < NEAR_ZERO * sizes.mean()).sum())
    if near <= NEAR_ZERO_ROWS * len(y) and sizes.min() > NEAR_ZERO**2 * sizes.mean():
        return {}
    zeros = int((sizes == 0).sum())
    left_out = f" ({zeros:,} at zero are left out)" if zeros else ""
    return {"mape": f"the target is near zero in {text.count(near, 'row')}{left_out}"}
