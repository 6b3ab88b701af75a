"""Revealing the holdout: the one place where its scores come from."""

from dataclasses import replace

import numpy as np

from workbench.analyses.evaluation.intervals import Intervals
from workbench.analyses.evaluation.results import Scores
from workbench.analyses.evaluation.rows import ScoredRows, holdout_rows
from workbench.analyses.evaluation.scores import (
    baseline_score,
    payoff_of,
    resampled,
    scorecard,
    suited_metrics,
)
from workbench.analyses.evaluation.thresholds import threshold_for
from workbench.base.uncertainty import share_interval
from workbench.training.candidates import candidate_for, learner_for
from workbench.training.context import Context
from workbench.training.replay import Replay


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


def _baseline(judged: ScoredRows) -> ScoredRows:
    """The same rows as the race's baseline would predict them, from the training targets alone."""
    problem = judged.problem
    learner = learner_for(problem, candidate_for(problem, "baseline"))
    learner.fit(np.zeros((len(problem.y), 1)), problem.y, [])
    return replace(judged, predicted=learner.predict(np.zeros((len(judged.y), 1))))
