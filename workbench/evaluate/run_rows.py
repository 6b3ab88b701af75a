"""A run's model as scored rows: out of fold, or the holdout once it is revealed."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from workbench.base.applicability_domain import Domain
from workbench.base.errors import ReadOnlyError, WorkbenchError
from workbench.base.recipe import Goal
from workbench.base.weights import amount_columns, weights_in
from workbench.estimators.blend import response
from workbench.estimators.steps.pipeline import required_columns
from workbench.evaluate import holdout_ledger
from workbench.evaluate.prediction_intervals import Intervals
from workbench.evaluate.scored_rows import ScoredRows
from workbench.evaluate.thresholds import with_threshold
from workbench.models.candidates import aims_at_the_mean, candidate_for, goal_scale
from workbench.models.every_row_holdout import whole_holdout
from workbench.models.fitting import FoldData, fit_candidate
from workbench.models.replay import Replay, entry_path
from workbench.models.scoring import design_of
from workbench.problem.context import Context
from workbench.problem.problem import Problem, Rows, payoff_matrix

# All that an evaluation reads of the current recipe; the rest is in the run's record.
DECISION = ("goal.threshold", "goal.payoff")


@dataclass(frozen=True)
class RowsAsked:
    run: str
    model: str
    holdout: bool
    goal: Goal | None  # for the threshold and the payoff, which may be newer than the run
    with_domain: bool


def scored_rows_of(
    context: Context,
    run: str,
    model: str,
    holdout: bool = False,
    goal: Goal | None = None,
    with_domain: bool = False,
) -> ScoredRows:
    """The rows that the context's task gives, or else those of the run."""
    rows_of = context.scored_rows or rows_of_run
    return rows_of(context, RowsAsked(run, model, holdout, goal, with_domain))


def rows_of_run(context: Context, asked: RowsAsked) -> ScoredRows:
    rows = holdout_rows if asked.holdout else out_of_fold_rows
    replay = Replay.open(context, asked.run)
    replay.run.entry(asked.model)  # which refuses a name that the run lacks
    return rows(replay, asked.model, asked.goal)


def input_columns(problem: Problem) -> list[str]:
    """The table's columns that reach the model: not ids, the group or what the steps drop."""
    needed = required_columns(problem.X, problem.recipe.steps, problem.context)
    return [name for name in needed if name in problem.X and name not in problem.context.ignored]


def domain_of(problem: Problem, X: pd.DataFrame, without: Sequence[str] = ()) -> Domain:
    """The domain of a model of this problem that was trained on the rows `X`."""
    skipped = {*without, *problem.context.summaries}  # a count of the past only ever grows
    names = [name for name in input_columns(problem) if name not in skipped]
    return Domain.of(X[names], X.get(problem.context.scheme.time))


def out_of_fold_rows(replay: Replay, model: str, goal: Goal | None = None) -> ScoredRows:
    """`goal` gives the threshold and the payoff, which may be newer than the run."""
    problem, known = replay.problem, replay.problem.scored
    has_baseline = any(entry.model == "baseline" for entry in replay.run.done)
    scored = ScoredRows(
        X=problem.X if len(known) == len(problem.X) else problem.X.iloc[known],
        y=problem.y[known],
        predicted=replay.out_of_fold(model)[known],
        classes=problem.classes,
        metric=problem.metric,
        scheme=problem.context.scheme,
        inputs=input_columns(problem),
        on_trial=problem.context.summaries,
        X_train=problem.X,
        y_train=problem.y,
        folds=[(train, np.searchsorted(known, rows)) for train, rows in problem.folds],
        weights=problem.scored_weights,
        baseline=replay.out_of_fold("baseline")[known] if has_baseline else None,
    )
    return with_threshold(scored, goal.threshold, goal.payoff) if goal else scored


def prediction_intervals(replay: Replay, model: str) -> Intervals:
    """Those that the holdout checks and `predict` writes."""
    problem, predicted = replay.problem, replay.out_of_fold(model)
    # The saved model keeps only those summaries of related tables that it needs itself.
    names = [name for name in input_columns(problem) if name not in problem.context.summaries]
    return Intervals.of(problem.y, predicted, design_of(problem), problem.weights, problem.X[names])


def holdout_rows(
    replay: Replay, model: str, goal: Goal | None = None, whole: bool = False
) -> ScoredRows:
    """With the threshold and the intervals that were set out of fold.

    Of a table that was sampled they are the sample's, unless the `whole` table's are asked for.
    Those come with only the columns that scores need.
    """
    problem, scored = replay.context.problem, out_of_fold_rows(replay, model, goal)
    predicted, numbers = _reveal(replay, model), problem.task.predicts_number
    payoff = goal.payoff if goal and len(problem.classes) == 2 else None
    intervals = prediction_intervals(replay, model) if numbers else None
    if whole and replay.context.table.sample:
        roles, worths = problem.context, [w for _, w in payoff or () if isinstance(w, str)]
        needed = [roles.scheme.group, roles.scheme.time, *roles.amounts, *worths]
        needed += intervals.columns if intervals else []
        found = whole_holdout(replay, model, list(dict.fromkeys(filter(None, needed))))
        problem = replace(problem, holdout=Rows(found.X), y_holdout=found.y)
        predicted = found.predicted
    return replace(
        scored,
        X=problem.X_holdout,
        y=problem.y_holdout,
        predicted=predicted.ravel() if numbers else predicted,
        X_train=problem.X,
        y_train=problem.y,
        folds=[(np.arange(len(problem.y)), np.arange(len(predicted)))],
        intervals=intervals,
        fold_thresholds=(),
        more=scored,
        payoff=payoff_matrix(payoff, problem.X_holdout),
        weights=weights_in(problem.X_holdout, problem.context),
        baseline=_fitted_baseline(problem),
    )


def _fitted_baseline(problem: Problem) -> np.ndarray:
    """Its predictions for the holdout: the mean itself, wherever a race restores the total."""
    bare = problem.without_features()
    data = FoldData(bare, bare.X, bare.y, [(np.arange(len(bare.y)), np.arange(0))])
    scale = "none" if aims_at_the_mean(problem) else goal_scale(problem)
    fitted = fit_candidate(data, candidate_for(problem, "baseline", target=scale), 0)
    return response(fitted, amount_columns(problem.X_holdout, problem.context))


def _reveal(replay: Replay, model: str) -> np.ndarray:
    """Enters the model in the ledger, before anything of the holdout can be seen."""
    problem, project = replay.context.problem, replay.context.home
    if not len(problem.y_holdout):
        raise WorkbenchError("This run has no holdout (`validation.holdout`).")
    path = entry_path(project, replay.run, model, ".holdout.parquet")
    try:
        predicted = pd.read_parquet(path).to_numpy()
    except (OSError, ValueError):  # not predicted yet, or damaged
        predicted = response(replay.evaluated(model), problem.X_holdout)
        with suppress(ReadOnlyError), project.replacing(path) as scratch:
            pd.DataFrame(predicted).rename(columns=str).to_parquet(scratch)
    holdout_ledger.record(project, replay.run, model)
    return predicted
