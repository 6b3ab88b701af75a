"""Revealing the holdout: the one place where its scores come from."""

from dataclasses import replace

import numpy as np

from workbench.evaluation.intervals import Intervals
from workbench.evaluation.results import Scores
from workbench.evaluation.rows import Judged, holdout_rows
from workbench.evaluation.scores import (
    baseline_score,
    payoff_of,
    resampled,
    scorecard,
    suited_metrics,
)
from workbench.evaluation.thresholds import threshold_for
from workbench.evaluation.uncertainty import share_interval
from workbench.jobs.context import Context
from workbench.models.catalog import candidate_for, learner_for
from workbench.models.replay import Replay


def reveal(context: Context, run: str, model: str) -> Scores:
    """Score the evaluated model on the holdout, and count it. No holdout gives no scores."""
    replay, recipe = Replay.open(context, run), context.recipe
    if not replay.run.holdout_rows:
        return Scores(metric=replay.run.metric)
    problem, out_of_fold = replay.problem, replay.out_of_fold(model)
    threshold = threshold_for(recipe, problem, out_of_fold)
    judged = holdout_rows(replay, model)
    payoff, everyone = payoff_of(recipe, judged), np.arange(len(judged.y))
    naive, metrics = _baseline(judged), suited_metrics(recipe, problem)
    scores = {each.name: resampled(each, judged, threshold, payoff) for each in metrics}
    baseline = {each.name: baseline_score(each, naive, payoff, everyone) for each in metrics}
    coverage = None
    if not problem.classes:
        covered = Intervals.of(problem.y, out_of_fold).covers(judged.y, judged.predicted)
        coverage = share_interval(int(covered.sum()), len(covered))
    return scorecard(judged, scores, baseline, threshold, payoff, coverage)


def _baseline(judged: Judged) -> Judged:
    """The same rows as the race's baseline would predict them, from the training targets alone."""
    problem = judged.problem
    learner = learner_for(problem, candidate_for(problem, "baseline"))
    learner.fit(np.zeros((len(problem.y), 1)), problem.y, [])
    return replace(judged, predicted=learner.predict(np.zeros((len(judged.y), 1))))
