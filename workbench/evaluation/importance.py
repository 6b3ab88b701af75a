"""Permutation importance, for any model or blend: the rise in loss when a column is shuffled."""

from collections.abc import Callable
from contextlib import closing
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.preprocessing import FunctionTransformer

from workbench.evaluation.explanations import PERMUTATION, Ranking
from workbench.evaluation.metrics import measure
from workbench.evaluation.probes import Measured, fit_with_probes, refit_problem, weights_of
from workbench.features.columns import sample_positions, with_columns
from workbench.features.importance import twin_groups
from workbench.features.pairs import coded_sample
from workbench.jobs.context import Context
from workbench.jobs.pool import open_pool, run_all
from workbench.models.ensemble import Ensemble, Part
from workbench.models.problem import Problem
from workbench.models.replay import Replay, blueprint
from workbench.models.scoring import training_loss

PREDICTIONS = 80_000  # in all, shared out among the folds and columns
FEWEST_ROWS, MOST_ROWS = 100, 3000  # of a fold
MOST_REPEATS, REPEATED_ROWS = 5, 400
MOST_FOLDS = 5
BATCH_ROWS, BATCH_CELLS = 10_000, 2_000_000
TWIN_ROWS = 5000


@dataclass(frozen=True, eq=False)
class Shuffle:
    """What the workers share: a model, fitted or not, and the columns to shuffle together."""

    problem: Problem
    model: Ensemble
    twins: list[tuple[str, ...]]
    rows: int


def permutation(context: Context, run: str, model: str, probes: bool = False) -> Ranking:
    """The columns are measured on the race's own fold models, and the probes on refits of them."""
    replay = Replay.open(context, run)
    if probes:
        ranking = context.result(PERMUTATION, run=run, model=model)
        problem = refit_problem(replay.problem)
        unfitted = blueprint(replay.problem, replay.run, model, len(problem.folds[-1][0]))
        shuffle = Shuffle(problem, unfitted, [], ranking.rows // ranking.folds)
        measured = each_fold(context, shuffle, _shuffle_probes, range(len(problem.folds)))
        return ranking.model_copy(update={"probes": weights_of(measured, problem.folds)})
    problem, fitted = replay.problem, replay.fold_models(model)
    folds = range(len(problem.folds))[-MOST_FOLDS:]
    some = sample_positions(len(problem.y), TWIN_ROWS, 0)
    frame = fitted.parts_[-1].features.transform(problem.X.iloc[some])
    rows = int(np.clip(PREDICTIONS // (len(folds) * frame.shape[1]), FEWEST_ROWS, MOST_ROWS))
    shuffle = Shuffle(problem, fitted, _twins(frame), rows)
    return Ranking(
        kind="permutation",
        model=model,
        measure=f"rise in {training_loss(problem).label}",
        rows=sum(min(rows, len(problem.folds[fold][1])) for fold in folds),
        folds=len(folds),
        weights=weights_of(each_fold(context, shuffle, _shuffle_columns, folds), problem.folds),
    )


def each_fold(context: Context, shared: Any, task: Callable[..., Any], folds: range) -> list[Any]:
    """`task(shared, fold)` for each fold, on every core."""
    with closing(open_pool(shared)) as pool:
        tasks = [(fold,) for fold in folds]
        return run_all(pool, task, tasks, lambda n: context.progress(n / len(tasks), "folds"))


def _twins(frame: pd.DataFrame) -> list[tuple[str, ...]]:
    sample = coded_sample(frame, np.zeros(len(frame)), "regression", [], TWIN_ROWS, 0)
    groups = twin_groups(sample) if sample.names else []
    return [tuple(sample.names[k] for k in group) for group in groups if len(group) > 1]


def _shuffle_columns(shuffle: Shuffle, fold: int) -> Measured:
    problem, part = shuffle.problem, shuffle.model.parts_[fold]
    scored = problem.folds[fold][1]
    scored = scored[sample_positions(len(scored), shuffle.rows, fold)]
    frame = part.features.transform(problem.X.iloc[scored])
    paired = {name for group in shuffle.twins for name in group}
    groups = [*shuffle.twins, *((name,) for name in frame if name not in paired)]
    return loss_rises(shuffle, part, frame, problem.y[scored], groups)


def _shuffle_probes(shuffle: Shuffle, fold: int) -> Measured:
    probed = fit_with_probes(shuffle.problem, shuffle.model, fold)
    rows = sample_positions(len(probed.y), shuffle.rows, fold)
    groups: list[tuple[str, ...]] = [(name,) for name in probed.probes]
    return loss_rises(shuffle, probed.part, probed.frame.iloc[rows], probed.y[rows], groups)


def loss_rises(
    shuffle: Shuffle, part: Part, frame: pd.DataFrame, y: np.ndarray, groups: list[tuple[str, ...]]
) -> Measured:
    """`frame` has been through the steps already, so the model is asked without them."""
    model, loss = copy(shuffle.model), training_loss(shuffle.problem)
    model.parts_ = [replace(part, features=FunctionTransformer())]
    # Few rows are each shuffled several times, to average out the luck of the draw.
    repeats = int(np.clip(min(shuffle.rows, REPEATED_ROWS) // len(y), 1, MOST_REPEATS))
    again = np.tile(np.arange(len(y)), repeats)
    rng, shuffled, losses = np.random.default_rng(0), [(), *groups], []
    size = max(min(BATCH_CELLS // frame.shape[1], BATCH_ROWS) // len(again), 1)
    for start in range(0, len(shuffled), size):
        batch = shuffled[start : start + size]
        copies, moved = np.tile(again, (len(batch), 1)), {}
        for k, group in enumerate(batch):
            order = copies.copy()
            order[k] = rng.permutation(again)
            moved |= {n: frame[n].array.take(order.ravel()) for n in group if n in frame}
        rows = with_columns(frame.iloc[copies.ravel()].reset_index(drop=True), moved)
        predicted = np.split(model.predict(rows), len(batch))
        losses += [measure(loss, y[again], each) for each in predicted]
    return {group: after - losses[0] for group, after in zip(groups, losses[1:], strict=True)}
