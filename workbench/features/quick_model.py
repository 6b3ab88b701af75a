"""A small boosted model of a whole problem: what a column or a fix is worth, within a second."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from workbench.base.columns import as_floats, column_kind, date_part, with_columns
from workbench.base.metrics import mean, some
from workbench.base.task_type import TaskType
from workbench.base.weights import as_rates, times_exposure
from workbench.estimators.boosting import (
    booster_response,
    centred_ranks,
)
from workbench.estimators.permutation import loss_rises, row_losses, standard_errors
from workbench.estimators.quick_booster import QuickBooster
from workbench.estimators.steps.population import unlearnt_features
from workbench.models.candidates import goal_scale
from workbench.models.scoring import out_of_fold
from workbench.problem.problem import Problem

MOST_ROWS, MOST_COLUMNS = 8_000, 100
ROUNDS, LEARNING_RATE = 30, 0.25
SHUFFLED_ROWS = 600  # of each fold
# Trees need many cuts to see how two nearly equal columns differ, as actual and planned times do.
CLOSE_RANKS, MOST_DIFFERENCES = 0.8, 15
LEAST_RATE = 0.05  # of the mean, since a deviance is infinite at a prediction of zero
CALENDAR = ("month", "weekday", "hour")


@dataclass(frozen=True, eq=False)
class QuickFit:
    """`losses` has each scored row's loss, in units of the baseline's mean loss."""

    boosters: list[Any]
    used: list[int]  # positions in the model's matrix
    losses: np.ndarray
    score: float
    predicted: np.ndarray  # out of fold, in the goal's terms

    @property
    def gain(self) -> float:
        """The share of the baseline's squared error or log loss that it removes."""
        return float(1 - self.losses.mean())


class QuickModel:
    """It learns from a sample of the training rows, after the steps that learn nothing, and is
    scored on a few folds of the problem's own kind.
    """

    def __init__(self, problem: Problem) -> None:
        small = problem.sample(MOST_ROWS)
        folds = 5 if len(small.y) < 600 else 3 if len(small.y) < 2_000 else 2
        self.problem = small.with_folds(folds)
        X = unlearnt_features(small.X, small.recipe.steps, small.context)
        self.log = goal_scale(small) == "log"
        rates, self.weights = as_rates(small.X, small.y, small.context)
        self.offset = float(rates.min() <= 0)
        self.scaled = np.log(rates + self.offset) if self.log else rates
        X, self.sources = _with_derived(_shortlist(X, self.scaled, small.task))
        self.booster = QuickBooster.of(X, self.scaled, small.task, self.weights)
        self.y, self.classes = self.booster.y, self.booster.classes

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for names in self.sources for name in names))

    def positions(self, columns: Collection[str]) -> list[int]:
        """Of all that is made from any of these columns."""
        return [at for at, names in enumerate(self.sources) if set(names) & set(columns)]

    @cached_property
    def baseline(self) -> QuickFit:
        return self.fit(without=self.columns)

    @cached_property
    def whole(self) -> QuickFit:
        return self.fit()

    def has_gain(self, least: float, errors: float) -> bool:
        """Whether its gain is over `least`, and so many standard `errors` over none."""
        gains = self.baseline.losses - self.whole.losses
        return bool(gains.mean() > least and standard_errors(gains) > errors)

    @cached_property
    def _baseline_loss(self) -> float:
        losses = [self._losses(self._baseline_predictions(a, b), b) for a, b in self.problem.folds]
        return float(np.concatenate(losses).mean()) or 1.0

    def _losses(self, predicted: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self._weighted(row_losses(predicted, self.y[rows]), rows)

    def _weighted(self, losses: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return losses if self.weights is None else losses * self.weights[rows]

    def _baseline_predictions(self, train: np.ndarray, scored: np.ndarray) -> np.ndarray:
        weights = some(self.weights, train)
        if not self.classes:
            return np.full(len(scored), mean(self.y[train], weights))
        counts = np.bincount(self.y[train], weights, self.classes) + 0.5
        return np.tile(counts / counts.sum(), (len(scored), 1))

    def fit(self, without: Collection[str] = ()) -> QuickFit:
        used = sorted(set(range(len(self.sources))) - set(self.positions(without)))
        kept = self.booster.only(used)
        predicted = np.zeros((len(self.y), self.classes) if self.classes else len(self.y))
        boosters = []
        for train, scored in self.problem.folds:
            if not used:
                predicted[scored] = self._baseline_predictions(train, scored)
                continue
            # Few rows allow few and small trees before they fit noise.
            leaves = int(np.clip(len(train) // 100, 4, 16))
            rounds = int(np.clip(len(train) // 20, 12, ROUNDS))
            boosters.append(kept.fit(rounds, train, learning_rate=LEARNING_RATE, num_leaves=leaves))
            predicted[scored] = booster_response(boosters[-1], kept.matrix[scored])
        known = self.problem.scored
        losses = self._losses(predicted[known], known) / self._baseline_loss
        predicted = self._in_goal_terms(predicted)
        rows_scored = out_of_fold(self.problem, predicted)
        scores = pd.Series(rows_scored.fold_scores(self.problem.metric))
        return QuickFit(boosters, used, losses, float(scores.mean()), predicted)

    def _in_goal_terms(self, predicted: np.ndarray) -> np.ndarray:
        """In the target's units; or for each class, with those that were pooled parted again."""
        if not self.classes:
            values = predicted * (self.scaled.std() or 1.0) + self.scaled.mean()
            values = np.exp(values) - self.offset if self.log else values
            if self.problem.metric.power:
                values = np.maximum(values, LEAST_RATE * self.scaled.mean())
            return times_exposure(values, self.problem.X, self.problem.context.exposure)
        counts = np.zeros((self.classes, len(self.problem.classes)))
        np.add.at(counts, (self.y, self.problem.y), 1)
        return predicted @ (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))

    def importances(self, fit: QuickFit, groups: Sequence[Sequence[str]]) -> np.ndarray:
        """The gain that `fit` loses when each group of columns is shuffled."""
        place = {at: k for k, at in enumerate(fit.used)}
        moved = [[place[at] for at in self.positions(each) if at in place] for each in groups]
        rises, rng = [np.zeros((len(groups), 0))], np.random.default_rng(0)
        for booster, (_, scored) in zip(fit.boosters, self.problem.folds, strict=False):
            rows = scored[:: len(scored) // SHUFFLED_ROWS + 1]
            matrix = self.booster.matrix[rows][:, fit.used]
            found = loss_rises(partial(booster_response, booster), matrix, self.y[rows], moved, rng)
            rises.append(self._weighted(found, rows))
        by_row = np.hstack(rises)
        return by_row.sum(axis=1) / max(by_row.shape[1], 1) / self._baseline_loss


_MODELS = WeakKeyDictionary[Problem, QuickModel]()


def quick_model(problem: Problem) -> QuickModel:
    """One for each problem, so that the checks share its fits."""
    if problem not in _MODELS:
        _MODELS[problem] = QuickModel(problem)
    return _MODELS[problem]


def _shortlist(X: pd.DataFrame, y: np.ndarray, task: TaskType) -> pd.DataFrame:
    """Of a wide table, the columns with the highest rank correlation with the target."""
    if X.shape[1] <= MOST_COLUMNS:
        return X
    coded = QuickBooster.of(X, y, task)
    links = np.abs(centred_ranks(coded.y[:, None])[:, 0] @ centred_ranks(coded.matrix))
    return X[pd.Series(links, X.columns).nlargest(MOST_COLUMNS).index]


def _with_derived(X: pd.DataFrame) -> tuple[pd.DataFrame, list[tuple[str, ...]]]:
    """The columns and what the race's models make of them, with the sources of each."""
    derived: list[tuple[tuple[str, ...], Any]] = []
    kinds = {name: column_kind(X[name]) for name in X}
    for name, kind in kinds.items():
        if kind == "date":
            derived += [((name,), date_part(X[name], part)) for part in CALENDAR]
        elif kind == "text":
            derived.append(((name,), X[name].str.len().astype(float)))
    numbers = pd.DataFrame({n: as_floats(X[n]) for n in X if kinds[n] in ("number", "date")})
    ranks = centred_ranks(numbers.to_numpy(float))
    close = np.triu(np.abs(ranks.T @ ranks), 1)
    for position in np.argsort(-close, axis=None, kind="stable")[:MOST_DIFFERENCES]:
        if close.flat[position] > CLOSE_RANKS:
            first, second = np.unravel_index(position, close.shape)
            a, b = numbers.iloc[:, first], numbers.iloc[:, second]
            slope = float(np.sign(ranks[:, first] @ ranks[:, second])) * _spread(a) / _spread(b)
            derived.append(((str(a.name), str(b.name)), (a - slope * b).to_numpy()))
    added = {f"derived {k}": values for k, (_, values) in enumerate(derived)}
    return with_columns(X, added=added), [*((name,) for name in X), *(each for each, _ in derived)]


def _spread(values: pd.Series) -> float:
    return float((values - values.median()).abs().mean()) or 1.0
