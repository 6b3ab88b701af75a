"""What a tree model itself says about its columns, with random probes fitted among them."""

from typing import Any

import numpy as np
import pandas as pd

from workbench.analyses.evaluation.explanations import BUILT_IN_MEASURES, Kind, Ranking, Rankings
from workbench.analyses.evaluation.importance import each_fold
from workbench.analyses.evaluation.probes import (
    Measured,
    fit_with_probes,
    refit_problem,
    weights_of,
)
from workbench.base.columns import sample_positions
from workbench.base.errors import WorkbenchError, nearest
from workbench.estimators.ensemble import Ensemble, Member
from workbench.estimators.steps.building import build_features
from workbench.training.candidates import candidate_for, learner_for, preparation_for
from workbench.training.context import Context
from workbench.training.problem import Problem
from workbench.training.replay import Replay, blueprint

UNRACED_ITERATIONS = 300
LOSS_ROWS = 3000  # of a fold


def built_in(context: Context, run: str, family: str) -> Rankings:
    """For the run's best model of this family, or if it has none, one with the defaults."""
    if family not in BUILT_IN_MEASURES:
        hint = nearest(family, BUILT_IN_MEASURES)
        raise WorkbenchError(f"`{family}` has no built-in importance. {hint}")
    replay = Replay.open(context, run)
    problem = refit_problem(replay.problem)
    raced = [e.model for e in replay.run.done if e.candidate and e.candidate.model == family]
    if raced:
        unfitted = blueprint(replay.problem, replay.run, raced[0], len(problem.folds[-1][0]))
    else:
        candidate = candidate_for(problem, family)
        learner, preparation = learner_for(problem, candidate), preparation_for(problem, candidate)
        unfitted = Ensemble(
            build_features(problem.recipe.steps, problem.context),
            [Member(family, 1.0, preparation, learner, [UNRACED_ITERATIONS])],
        )
    folds = each_fold(context, (problem, unfitted, family), _measure, range(len(problem.folds)))
    probes = {name for _, names in folds for name in names}
    rankings = []
    for kind in folds[0][0]:
        weights = weights_of([measured[kind] for measured, _ in folds], problem.folds)
        rankings.append(
            Ranking(
                kind=kind,
                model=unfitted.members[0].name,
                measure=BUILT_IN_MEASURES[family] if kind == "builtin" else "LossFunctionChange",
                rows=len(problem.y),
                folds=len(folds),
                weights=[each for each in weights if each.columns[0] not in probes],
                probes=[each for each in weights if each.columns[0] in probes],
            )
        )
    return Rankings(rankings=rankings)


def _measure(
    shared: tuple[Problem, Ensemble, str], fold: int
) -> tuple[dict[Kind, Measured], list[str]]:
    problem, unfitted, family = shared
    probed = fit_with_probes(problem, unfitted, fold)
    (learner,), (preparation,) = probed.part.learners.values(), probed.part.preparations.values()
    owners, estimator = [name for name, _ in preparation.names()], learner.estimator_

    def by_column(values: Any) -> Measured:
        sums = pd.Series(values, dtype=float).groupby(owners).sum()
        return {(name,): float(sums.get(name, 0.0)) for name in probed.frame}

    if estimator is None:  # the target never varies in this fold's training rows
        kinds: list[Kind] = ["builtin", "loss"] if family == "catboost" else ["builtin"]
        return dict.fromkeys(kinds, by_column(np.zeros(len(owners)))), probed.probes
    if family != "catboost":
        boosted = family == "lightgbm"
        gains = (
            estimator.trees_.booster.feature_importance("gain", estimator.iterations)
            if boosted
            else estimator.feature_importances_
        )
        return {"builtin": by_column(100 * gains / (gains.sum() or 1))}, probed.probes
    # CatBoost cannot take the loss of a class that it never saw.
    known = np.flatnonzero(np.isin(probed.y, learner.present_ if problem.classes else probed.y))
    rows = known[sample_positions(len(known), LOSS_ROWS, fold)]
    matrix = preparation.transform(probed.frame.iloc[rows])
    unseen = estimator.pool(matrix, learner._encode(probed.y[rows]))
    ask = estimator.model_.get_feature_importance
    return {
        "builtin": by_column(ask(type="PredictionValuesChange", thread_count=1)),
        "loss": by_column(ask(unseen, type="LossFunctionChange", thread_count=1)),
    }, probed.probes
