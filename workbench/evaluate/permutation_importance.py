"""Permutation importance, for any model or blend: the rise in loss when a column is shuffled."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from operator import call
from typing import Any, Literal

import numpy as np
import pandas as pd

from workbench.base.chart import Bars
from workbench.base.columns import sample_positions
from workbench.base.design_effect import Design
from workbench.base.influence import Influence, influence
from workbench.base.jobs.pool import open_pool, run_all
from workbench.base.metrics import Metric, Weights, some
from workbench.base.task_type import TaskType
from workbench.base.uncertainty import estimate
from workbench.base.values import Result
from workbench.estimators.blend import response
from workbench.estimators.interaction_scan import TWIN_ROWS, coded_sample
from workbench.estimators.permutation import permuted_predictions
from workbench.estimators.steps.pipeline import StepPipeline
from workbench.evaluate.probes import (
    Group,
    Recorded,
    Weight,
    fit_with_probes,
    recorded_for,
    refit_problem,
    weights_of,
)
from workbench.models.replay import Replay, assemble
from workbench.models.run import Run
from workbench.models.scoring import design_of, training_loss
from workbench.problem.analysis import analysis
from workbench.problem.context import Context
from workbench.problem.problem import Problem

PREDICTIONS = 80_000  # in all, shared out among the folds and columns
PRETRAINED_PREDICTIONS = 8_000  # each takes a millisecond or more
FIRST_PREDICTIONS = 5_000  # for the bars that are shown meanwhile
FEWEST_ROWS, MOST_ROWS = 100, 3000  # of a fold
MOST_REPEATS, REPEATED_ROWS = 5, 400
MOST_FOLDS = 5
# A prediction costs by its columns, so a table with more gets fewer folds, columns and rows.
WIDE, WIDE_FOLDS, WIDE_GROUPS = 500, 2, 30
MOST_GROUPS, SCREENING_PREDICTIONS = 100, 20_000

# The rows of a fold that were shuffled, and the rise in their loss for each group of columns.
Rises = tuple[np.ndarray, dict[Group, Influence]]
Kind = Literal["permutation", "builtin", "loss"]


class Ranking(Result):
    """Columns as `model` sees them after the steps, and the random `probes`, each largest first."""

    kind: Kind
    model: str
    measure: str
    rows: int
    folds: int
    weights: list[Weight]
    probes: list[Weight] = []
    untested: int = 0  # columns of a wide table that moved the predictions least

    @property
    def luck(self) -> float:
        """What the luckiest probe scores, and no less than zero."""
        return max([0, *(probe.value for probe in self.probes)])

    @property
    def above_probes(self) -> list[Weight]:
        return [weight for weight in self.weights if weight.value > self.luck]

    @property
    def clearly_above_probes(self) -> list[Weight]:
        """With the whole interval: a useless column beats five probes one time in six."""
        return [weight for weight in self.weights if weight.low > self.luck]

    def bars(self, most: int = 20) -> Bars:
        """The largest weights, and the luckiest probe in its place among them."""
        named = [(" + ".join(each.columns), each.value) for each in self.weights[:most]]
        named += [("(random probe)", probe.value) for probe in self.probes[:1]]
        labels, values = zip(*sorted(named, key=lambda each: -each[1]), strict=True)
        return Bars(labels=list(labels), values=list(values), value_label=self.measure)


@analysis("permutation", "Shuffling each column", ())
def PERMUTATION(context: Context, *, run: str, model: str, probes: bool = False) -> Ranking:
    """The columns are measured on the race's own fold models, and the probes on refits of them.

    `probes` also refits the model with random columns, which takes about as long as its race.
    """
    replay = Replay.open(context, run)
    if probes:
        ranking = context.result(PERMUTATION, run=run, model=model)
        problem = refit_problem(replay.problem)
        recorded, rows = recorded_for(replay, model, problem), ranking.rows // ranking.folds
        shuffle = partial(_shuffle_probes, problem, recorded, replay.run, model, rows)
        measured = each_fold(context, shuffle, range(len(problem.folds)))
        return ranking.model_copy(update={"probes": mean_rises(measured, design_of(problem))})
    problem, fitted = replay.problem, replay.fold_models(model)
    folds, is_wide = asked_folds(problem), problem.X.shape[1] > WIDE
    sampled = sample_positions(len(problem.y), TWIN_ROWS, 0)
    frame = _features(fitted[-1], problem.X.iloc[sampled])
    groups = column_groups(fitted[-1].visible(frame))
    tested = _shortlist(fitted[-1], frame, groups)[: WIDE_GROUPS if is_wide else None]
    predictions = PREDICTIONS * (WIDE / problem.X.shape[1]) / 2 if is_wide else PREDICTIONS
    if replay.run.pretrained(model):
        predictions = PRETRAINED_PREDICTIONS
    rows = int(np.clip(predictions // (len(folds) * len(tested)), FEWEST_ROWS, MOST_ROWS))

    def ranked(measured: list[Rises]) -> Ranking:
        return Ranking(
            kind="permutation",
            model=model,
            measure=f"rise in {training_loss(problem).label}",
            rows=sum(len(scored) for scored, _ in measured),
            folds=len(measured),
            weights=mean_rises(measured, design_of(problem)),
            untested=sum(map(len, groups)) - sum(map(len, tested)),
        )

    shuffle = partial(_shuffle_columns, problem, fitted, groups, tested)
    if (few := FIRST_PREDICTIONS // len(tested)) * 4 < len(problem.scored) and not is_wide:
        context.progress(0.1, "Shuffling columns", ranked([shuffle(few, folds[-1])]))
    return ranked(each_fold(context, partial(shuffle, rows), folds))


def asked_folds(problem: Problem) -> range:
    return range(len(problem.folds))[-(WIDE_FOLDS if problem.X.shape[1] > WIDE else MOST_FOLDS) :]


def each_fold(context: Context, task: Callable[[int], Any], folds: range) -> list[Any]:
    """`task(fold)` for each fold, on every core. The workers share the task, so it must pickle."""
    with closing(open_pool(task)) as pool:
        tasks = [(fold,) for fold in folds]
        return run_all(
            pool, call, tasks, lambda n: context.progress(n / len(tasks), "Going through the folds")
        )


def column_groups(frame: pd.DataFrame) -> list[Group]:
    """Each column alone, or with those that follow it so closely that they could stand in."""
    sample = coded_sample(frame, np.zeros(len(frame)), TaskType.REGRESSION, [], TWIN_ROWS, 0)
    twins = sample.twins()
    texts = frame.columns.difference(sample.names, sort=False)
    return [*(tuple(sample.names[k] for k in each) for each in twins), *((n,) for n in texts)]


def _features(model: StepPipeline, rows: pd.DataFrame) -> pd.DataFrame:
    return model.read(model[:-1].transform(rows))


def _shuffled(model: StepPipeline, frame: pd.DataFrame, groups: list[Group]) -> Iterator[Any]:
    """Predictions for rows that have been through the steps: as they are, then for each group."""
    rng = np.random.default_rng(0)
    return permuted_predictions(partial(response, model[-1]), frame, groups, rng)


def _shortlist(model: StepPipeline, frame: pd.DataFrame, groups: list[Group]) -> list[Group]:
    """Of very many groups, those that move the predictions most. That takes no targets, and far
    fewer rows than to see whether the loss rises.
    """
    if len(groups) <= MOST_GROUPS:
        return groups
    rows = sample_positions(len(frame), max(SCREENING_PREDICTIONS // len(groups), 10), 0)
    plain, *shuffled = _shuffled(model, frame.iloc[rows], groups)
    moves = np.array([np.abs(each - plain).mean() for each in shuffled])
    return [groups[k] for k in np.argsort(-moves, kind="stable")[:MOST_GROUPS]]


def _shuffle_columns(
    problem: Problem,
    models: list[StepPipeline],
    groups: list[Group],
    tested: list[Group],
    most: int,
    fold: int,
) -> Rises:
    model, scored = models[fold], problem.folds[fold][1]
    scored = scored[sample_positions(len(scored), most, fold)]
    frame = _features(model, problem.X.iloc[scored])
    # Steps that learn, such as a selection, may leave other columns in this fold.
    others = model.visible(frame).columns.difference([name for group in groups for name in group])
    tested = [*tested, *((name,) for name in others[:MOST_GROUPS])]
    return scored, _loss_rises(problem, model, frame, scored, tested, most)


def _shuffle_probes(
    problem: Problem, recorded: Recorded, run: Run, name: str, most: int, fold: int
) -> Rises:
    probed = fit_with_probes(problem, recorded, fold)
    model, rows = assemble(run, name, probed.members), sample_positions(len(probed.y), most, fold)
    groups: list[Group] = [(probe,) for probe in probed.probes]
    scored = problem.folds[fold][1][rows]
    return scored, _loss_rises(problem, model, probed.frame.iloc[rows], scored, groups, most)


def _loss_rises(
    problem: Problem,
    model: StepPipeline,
    frame: pd.DataFrame,
    scored: np.ndarray,
    groups: list[Group],
    most: int,
) -> dict[Group, Influence]:
    y, weights = problem.y[scored], some(problem.weights, scored)
    # Few rows are each shuffled several times, to average out the luck of the draw.
    repeats = int(np.clip(min(most, REPEATED_ROWS) // len(y), 1, MOST_REPEATS))
    rows, loss = np.tile(np.arange(len(y)), repeats), training_loss(problem)
    plain, *shuffled = (
        repeated_loss(loss, y, each, weights) for each in _shuffled(model, frame.iloc[rows], groups)
    )
    return {group: each.minus(plain) for group, each in zip(groups, shuffled, strict=True)}


def repeated_loss(
    loss: Metric, y: np.ndarray, predicted: np.ndarray, weights: Weights = None
) -> Influence:
    """`predicted` goes through the rows of `y` once or more, and each is still one row."""
    repeats = len(predicted) // len(y)
    found = influence(
        loss,
        np.tile(y, repeats),
        predicted,
        weights=some(weights, np.tile(np.arange(len(y)), repeats)),
    )
    return Influence(found.value, found.rows.reshape(repeats, -1).sum(0), found.count / repeats)


def mean_rises(folds: list[Rises], design: Design) -> list[Weight]:
    """Means over the folds. A column that a fold's model lacks counts as 0 there."""
    found, design = {}, design.take(np.concatenate([rows for rows, _ in folds]))
    overlap = len(folds) > 1 and not design.scheme.time
    for group in dict.fromkeys(group for _, rises in folds for group in rises):
        each = [rises.get(group) or Influence.of_mean(np.zeros(len(rows))) for rows, rises in folds]
        found[group] = estimate(Influence.mean_of(each), design, overlap=overlap)
    return weights_of(found)
