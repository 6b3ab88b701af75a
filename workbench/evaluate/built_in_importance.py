"""What a tree model itself says about its columns, with random probes fitted among them."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.columns import sample_positions
from workbench.base.errors import WorkbenchError, nearest
from workbench.base.uncertainty import Estimate, over_fits, over_folds
from workbench.base.values import Result
from workbench.estimators.blend import is_constant
from workbench.estimators.models.boosting import catboost_pool
from workbench.estimators.models.catalog import models
from workbench.estimators.steps.pipeline import StepPipeline
from workbench.estimators.terms import terms_of
from workbench.evaluate.permutation_importance import Kind, Ranking, each_fold
from workbench.evaluate.probes import (
    Probed,
    Recorded,
    Weight,
    fit_with_probes,
    recorded_for,
    refit_problem,
    weights_of,
)
from workbench.models.candidates import candidate_for
from workbench.models.fitting import only_member
from workbench.models.replay import Replay
from workbench.models.scoring import design_of
from workbench.problem.analysis import analysis
from workbench.problem.context import Context
from workbench.problem.problem import Problem

UNRACED_ITERATIONS = 300
LOSS_ROWS = 3000  # of a fold

Measured = dict[str, float]  # in one fold, the importance of each column


class Rankings(Result):
    rankings: list[Ranking]


@analysis("built-in", "Refitting with probes", ())
def BUILT_IN(context: Context, *, run: str, family: str) -> Rankings:
    """For the run's best model of this family, or if it has none, one with the defaults.

    CatBoost has a second ranking, by loss.
    """
    if (importance := getattr(models().get(family), "importance", None)) is None:
        hint = nearest(family, [name for name, spec in models().items() if spec.importance])
        raise WorkbenchError(f"`{family}` has no built-in importance. {hint}")
    replay = Replay.open(context, run)
    problem = refit_problem(replay.problem)
    raced = [e.model for e in replay.run.done if e.candidate and e.candidate.model == family]
    if raced:
        recorded = recorded_for(replay, raced[0], problem)
    else:
        recorded = [(candidate_for(problem, family), UNRACED_ITERATIONS)]
    folds = each_fold(context, partial(_measure, problem, recorded), range(len(problem.folds)))
    probes = {name for _, names in folds for name in names}
    rankings = []
    for kind in folds[0][0]:
        weights = _weights(problem, kind, [measured[kind] for measured, _ in folds])
        rankings.append(
            Ranking(
                kind=kind,
                model=recorded[0][0].name,
                measure=importance[0] if kind == "builtin" else "LossFunctionChange",
                rows=len(problem.y),
                folds=len(folds),
                weights=[each for each in weights if each.columns[0] not in probes],
                probes=[each for each in weights if each.columns[0] in probes],
            )
        )
    return Rankings(rankings=rankings)


def _weights(problem: Problem, kind: Kind, measured: list[Measured]) -> list[Weight]:
    """Over the folds. A column that a fold's model lacks counts as 0 there."""
    table = pd.DataFrame(measured).fillna(0).T
    centres, margins, why = over_fits(table.to_numpy(), problem.folds, design_of(problem))
    found = [
        Estimate(value=value, low=value - margin, high=value + margin, why=why)
        for value, margin in zip(centres, margins, strict=True)
    ]
    if kind == "loss" and not why:  # from the scored rows, which folds do not share
        found = [over_folds(each, problem.folds) for each in table.to_numpy()]
    return weights_of({(name,): each for name, each in zip(table.index, found, strict=True)})


def _measure(
    problem: Problem, recorded: Recorded, fold: int
) -> tuple[dict[Kind, Measured], list[str]]:
    probed, spec = fit_with_probes(problem, recorded, fold), models()[recorded[0][0].model]
    (model,) = probed.members
    member = only_member(model)
    owners, learner = [name for name, _ in terms_of(member[0])], member.learner
    constant = is_constant(learner)
    assert spec.importance
    gains = np.zeros(len(owners)) if constant else spec.importance[1](learner)
    found: dict[Kind, Any] = {"builtin": 100 * gains / (gains.sum() or 1)}
    if spec.name == "catboost":
        found["loss"] = gains if constant else _loss_change(model, probed, fold)
    sums = {
        kind: pd.Series(each, dtype=float).groupby(owners).sum() for kind, each in found.items()
    }
    return {
        kind: {name: float(each.get(name, 0.0)) for name in model.visible(probed.frame)}
        for kind, each in sums.items()
    }, probed.probes


def _loss_change(model: StepPipeline, probed: Probed, fold: int) -> np.ndarray:
    """CatBoost's own measure on unseen rows, of the classes that it has seen."""
    member, present = only_member(model), getattr(model[-1], "present_", None)
    known = np.flatnonzero(np.isin(probed.y, probed.y if present is None else present))
    rows = known[sample_positions(len(known), LOSS_ROWS, fold)]
    if present is None:
        y = member[1].transformer_.transform(probed.y[rows, None])[:, 0]
    else:
        y = np.searchsorted(present, probed.y[rows])
    unseen = catboost_pool(member, probed.frame.iloc[rows], y)
    return member.learner.get_feature_importance(unseen, "LossFunctionChange", thread_count=1)
