"""What the product would show for one generated table, beside the truth.

Each part yields the name of a figure and what happened: whether an interval covered or an alarm
went off, the share of new rows inside their intervals, or None where nothing was shown.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, cached_property

import numpy as np
import pandas as pd

from benchmarks.calibration_tables import (
    COLUMNS,
    LAWS,
    LAYOUTS,
    fit,
    least_squares,
    population,
    population_target,
)
from workbench.analyses.evaluation.importance import mean_rises, repeated_loss
from workbench.analyses.evaluation.intervals import Intervals, coverage_of
from workbench.analyses.evaluation.regression import bias
from workbench.analyses.evaluation.results import Scores
from workbench.analyses.evaluation.scored import ScoredRows, baseline_predictions
from workbench.analyses.evaluation.slices import weakest
from workbench.base.design import Design
from workbench.base.metrics import METRICS, Metric, measure
from workbench.base.recipe import Goal
from workbench.base.splits import make_folds, set_aside, single_split
from workbench.base.uncertainty import Estimate, over_fits
from workbench.checks.drift import Clustering, column_drift
from workbench.checks.no_skill import shows_skill
from workbench.training.scoring import lead

Outcomes = Iterator[tuple[str, float | None]]
EVERY, ONLY_A, ONLY_B, ONLY_IDLE = (0, 1, 2), (0,), (1,), (2,)
HOLDOUT, FOLDS = 0.2, 5
OF_NUMBERS = ("rmse", "mae", "r2")
OF_CLASSES = ("roc_auc", "log_loss", "average_precision", "f1", "accuracy")


class Study:
    """One table, split as the product splits it. A model is named by the columns that it uses."""

    def __init__(self, rng: np.random.Generator, layout: str, law: str, rows: int) -> None:
        self.rng, self.layout, self.law = rng, LAYOUTS[layout], LAWS[law]
        self.classes, self.y_population = self.law.classes, population_target(law)
        self.scheme = replace(self.layout.scheme, stratify=bool(self.classes))
        self.table, self.draws = self.layout.draw(rng, rows)
        self.y = self.law.target(self.draws)
        self.train, self.held = set_aside(self.table, self.y, self.scheme, HOLDOUT)
        self.X_train, self.y_train = self.table.iloc[self.train], self.y[self.train]
        given = self.X_train, self.y_train, self.scheme
        split = self.layout.split
        self.folds = single_split(*given, split) if split else make_folds(*given, FOLDS)
        self.known = np.sort(np.concatenate([scored for _, scored in self.folds]))
        self.metrics = [METRICS[name] for name in (OF_CLASSES if self.classes else OF_NUMBERS)]
        self.loss = METRICS["log_loss" if self.classes else "rmse"]
        self.fold_models, self.model = cache(self._fold_models), cache(self._model)
        self.out_of_fold, self.on_population = cache(self._out_of_fold), cache(self._on_population)

    def _fold_models(self, used: tuple[int, ...]) -> list[Callable]:
        trained = (self.train[rows] for rows, _ in self.folds)
        return [fit(self.draws[rows], self.y[rows], self.classes, list(used)) for rows in trained]

    def _model(self, used: tuple[int, ...]) -> Callable:
        return fit(self.draws[self.train], self.y_train, self.classes, list(used))

    def _on_population(self, used: tuple[int, ...]) -> np.ndarray:
        return self.model(used)(population())

    def truth(self, metric: Metric, used: tuple[int, ...] = EVERY) -> float:
        """The score, on new rows, of the model that learnt from all the training rows."""
        return measure(metric, self.y_population, self.on_population(used))

    def _out_of_fold(self, used: tuple[int, ...]) -> ScoredRows:
        pairs = zip(self.fold_models(used), self.folds, strict=True)
        predicted = np.concatenate([f(self.draws[self.train[rows]]) for f, (_, rows) in pairs])
        order = np.argsort(np.concatenate([rows for _, rows in self.folds]))
        folds = [(train, np.searchsorted(self.known, rows)) for train, rows in self.folds]
        return self._scored(self.train[self.known], predicted[order], folds)

    @cached_property
    def holdout(self) -> ScoredRows:
        folds = [(np.arange(len(self.train)), np.arange(len(self.held)))]
        held = self._scored(self.held, self.model(EVERY)(self.draws[self.held]), folds)
        return replace(held, more=self.out_of_fold(EVERY))

    def _scored(self, rows: np.ndarray, predicted: np.ndarray, folds: list) -> ScoredRows:
        return ScoredRows(
            X=self.table.iloc[rows],
            y=self.y[rows],
            predicted=predicted,
            classes=list(map(str, range(self.classes))),
            metric=self.metrics[0],
            scheme=self.scheme,
            inputs=COLUMNS,
            X_train=self.X_train,
            y_train=self.y_train,
            folds=folds,
        )


def covers(found: Estimate, truth: float) -> bool | None:
    return found.low <= truth <= found.high if found.has_interval else None


def scores(study: Study) -> Outcomes:
    """The default metric for every table, and one of the others in turn by lot."""
    own, other = study.metrics[0], study.metrics[study.rng.integers(1, len(study.metrics))]
    for metric, kind in ((own, ""), (other, ", other metrics")):
        truth, held = study.truth(metric), study.holdout.estimate(metric)
        yield f"leaderboard{kind}", covers(study.out_of_fold(EVERY).estimate(metric), truth)
        yield f"holdout{kind}", covers(held, truth)
        if metric is own:
            shown = Scores(metric=metric.name, scores={metric.name: held})
            out_of_reach = Goal(success=truth + metric.sign * 1e-9)
            yield "goal out of reach is met", shown.verdict(out_of_reach) == "met"


def ties(study: Study) -> Outcomes:
    metric = study.metrics[0]
    full, first, second, idle = map(study.out_of_fold, (EVERY, ONLY_A, ONLY_B, ONLY_IDLE))
    truth = metric.sign * (study.truth(metric) - study.truth(metric, ONLY_A))
    yield "lead of one model over another", covers(lead(metric, full, first), truth)
    tied = covers(lead(metric, first, second), 0)
    yield "equal models do not tie", None if tied is None else not tied
    naive = replace(idle, predicted=baseline_predictions(idle))
    yield "useless model escapes `no-skill`", shows_skill(idle, naive, study.loss)[0]


def coefficients(study: Study) -> Outcomes:
    X, y = study.draws[study.train, :-1], study.y_train
    fits = np.column_stack([least_squares(X[rows], y[rows])[1:] for rows, _ in study.folds])
    centres, margins, _ = over_fits(fits, study.folds, Design.of(study.X_train, study.scheme))
    truths = least_squares(population()[:, :-1], study.y_population)[1:]
    k = study.rng.integers(len(COLUMNS))
    yield "coefficient", None if np.isnan(margins[k]) else abs(centres[k] - truths[k]) <= margins[k]


def importance(study: Study) -> Outcomes:
    column, rng, folds = study.rng.choice([0, 2]), study.rng, []

    def shuffled(rows: np.ndarray) -> np.ndarray:
        rows = rows.copy()
        rows[:, column] = rng.permutation(rows[:, column])
        return rows

    for model, (_, rows) in zip(study.fold_models(EVERY), study.folds, strict=True):
        X, y = study.draws[study.train[rows]], study.y_train[rows]
        plain, worse = (repeated_loss(study.loss, y, model(each)) for each in (X, shuffled(X)))
        folds.append((rows, {(COLUMNS[column],): worse.minus(plain)}))
    (found,) = mean_rises(folds, Design.of(study.X_train, study.scheme))
    worse = measure(study.loss, study.y_population, study.model(EVERY)(shuffled(population())))
    yield "permutation importance", covers(found, worse - study.truth(study.loss))


def predictions(study: Study) -> Outcomes:
    if study.classes:
        return
    scored, held, predicted = study.out_of_fold(EVERY), study.holdout, study.on_population(EVERY)
    intervals = Intervals.of(scored.y, scored.predicted, scored.design)
    truth = intervals.covers(study.y_population, predicted).mean()
    yield "prediction interval", truth
    checked = coverage_of(intervals.covers(held.y, held.predicted), held.design)
    yield "its cover on the holdout", covers(checked, truth)
    yield (
        "mean residual on the holdout",
        covers(bias(held), np.mean(study.y_population - predicted)),
    )


def slices(study: Study) -> Outcomes:
    """By a column on which neither the target nor the model depends."""
    scored = replace(study.out_of_fold((0, 1)), inputs=["idle"])
    found = [each for each in weakest(scored).slices if study.scheme.group not in each.columns]
    yield "even model has a sure weak slice", any(each.sure for each in found)


def drift(study: Study) -> Outcomes:
    """A second table from the same population: a number, a category and the target."""

    def columns(draws: np.ndarray) -> pd.DataFrame:
        levels = pd.Categorical(np.digitize(draws[:, 2], [-0.5, 0.5, 1.5]))
        return pd.DataFrame({"a": draws[:, 0], "level": levels, "y": study.law.target(draws)})

    table, draws = study.layout.draw(study.rng, len(study.y) // study.rng.integers(1, 4))
    clustering = Clustering.of(study.table, table, study.scheme)
    found = column_drift(columns(study.draws), columns(draws), clustering)
    yield "same population drifts", any(each.drifted for each in found)


PARTS = {
    each.__name__: each
    for each in (scores, ties, coefficients, importance, predictions, slices, drift)
}
