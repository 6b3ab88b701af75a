"""The rows that a model is judged on: out of fold, or the holdout once it is revealed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from workbench.analyses.evaluation import ledger
from workbench.analyses.evaluation.domain import Domain
from workbench.base.errors import WorkbenchError
from workbench.base.files import replacing
from workbench.base.metrics import SMALLEST_PROBABILITY
from workbench.base.splits import group_codes, period_codes
from workbench.estimators.steps.building import required_columns
from workbench.training.problem import Problem
from workbench.training.replay import Replay, entry_path

# Neighbouring periods err alike, so they are resampled together, in about this many stretches.
TIME_BLOCKS = 30


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """Rows with predictions from a model that never saw them.

    `parts` pairs the training rows of each fitted model with the positions here that it predicted.
    """

    problem: Problem
    X: pd.DataFrame
    y: np.ndarray
    predicted: np.ndarray
    parts: list[tuple[np.ndarray, np.ndarray]]

    @property
    def clusters(self) -> np.ndarray | None:
        """A code shared by rows that are not independent: of one group or one stretch of time."""
        scheme = self.problem.context.scheme
        if scheme.time:
            period = period_codes(self.X[scheme.time])
            if period.max() + 1 >= TIME_BLOCKS / 3:
                return period * TIME_BLOCKS // (period.max() + 1)
        return group_codes(self.X[scheme.group]) if scheme.group else None

    def losses(self) -> np.ndarray:
        """Each row's log loss, or the size of its error: on a log scale if the metric is."""
        if self.problem.classes:
            chance = self.predicted[np.arange(len(self.y)), self.y]
            return -np.log(np.maximum(chance, SMALLEST_PROBABILITY))
        if self.problem.metric.name == "rmsle":
            return np.abs(np.log1p(self.y) - np.log1p(np.maximum(self.predicted, 0)))
        return np.abs(self.y - self.predicted)

    def outside(self) -> pd.DataFrame:
        """The cells beyond what the model that predicted each row was trained on."""
        X, time = self.problem.X[input_columns(self.problem)], self.problem.context.scheme.time
        flags = [
            Domain.of(X.iloc[train], time).outside(self.X.iloc[rows]) for train, rows in self.parts
        ]
        columns = list(dict.fromkeys(name for each in flags for name in each))
        aligned = [each.reindex(columns=columns, fill_value=False) for each in flags]
        return pd.concat(aligned).reindex(self.X.index)

    def in_seen_group(self, group: str) -> np.ndarray:
        """Whether each row's group was among the training rows of the model that predicted it."""
        seen = np.zeros(len(self.y), dtype=bool)
        for train, rows in self.parts:
            seen[rows] = self.X[group].iloc[rows].isin(self.problem.X[group].iloc[train].dropna())
        return seen


def input_columns(problem: Problem) -> list[str]:
    """The table's columns that reach the model: not ids, the group or what the steps drop."""
    needed = required_columns(problem.X, problem.recipe.steps, problem.context)
    return [name for name in needed if name in problem.X and name != problem.context.scheme.group]


def domain_of(problem: Problem, X: pd.DataFrame) -> Domain:
    """The domain of a model of this problem that was trained on the rows `X`."""
    return Domain.of(X[input_columns(problem)], problem.context.scheme.time)


def out_of_fold_rows(problem: Problem, predicted: np.ndarray) -> ScoredRows:
    scored = problem.scored
    parts = [(train, np.searchsorted(scored, rows)) for train, rows in problem.folds]
    X = problem.X if len(scored) == len(problem.X) else problem.X.iloc[scored]
    return ScoredRows(problem, X, problem.y[scored], predicted[scored], parts)


def holdout_rows(replay: Replay, model: str) -> ScoredRows:
    """Enters the model in the ledger, before anything of the holdout can be seen."""
    problem, project = replay.context.problem, replay.context.home
    if not len(problem.y_holdout):
        raise WorkbenchError("This run has no holdout (`validation.holdout`).")
    path = entry_path(project, replay.run, model, ".holdout.parquet")
    try:
        predicted = pd.read_parquet(path).to_numpy()
    except (OSError, ValueError):  # not predicted yet, or damaged
        predicted = replay.evaluated(model).predict(problem.X_holdout)
        with replacing(path) as scratch:
            pd.DataFrame(predicted).rename(columns=str).to_parquet(scratch)
    ledger.record(project, replay.run, model)
    predicted = predicted if problem.classes else predicted.ravel()
    parts = [(np.arange(len(problem.y)), np.arange(len(predicted)))]
    return ScoredRows(problem, problem.X_holdout, problem.y_holdout, predicted, parts)


def judged_rows(replay: Replay, model: str, holdout: bool = False) -> ScoredRows:
    if holdout:
        return holdout_rows(replay, model)
    return out_of_fold_rows(replay.problem, replay.out_of_fold(model))
