"""What the product would show for one generated table, beside the truth."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.calibration_tables import (
    COLUMNS,
    LAWS,
    LAYOUTS,
    fit,
    fit_tree,
    population,
    population_target,
    slopes,
    true_slopes,
)
from workbench.base.design_effect import Design
from workbench.base.influence import Influence
from workbench.base.metrics import METRICS, Metric, measure
from workbench.base.recipe import Goal
from workbench.base.splits import make_folds, set_aside, single_split
from workbench.base.uncertainty import CONFIDENCE, NORMAL_QUANTILE, Estimate, over_fits
from workbench.checks.drift import DRIFT_ALPHA, Clustering, column_drift
from workbench.checks.no_skill import beats_baseline
from workbench.evaluate.permutation_importance import mean_rises, repeated_loss
from workbench.evaluate.prediction_intervals import COVERAGE, Intervals, coverage_of
from workbench.evaluate.regression import bias
from workbench.evaluate.scored_rows import ScoredRows, baseline_predictions
from workbench.evaluate.scores import Scores
from workbench.evaluate.slices import FALSE_ALARMS, weakest
from workbench.models.scoring import lead

EVERY, ONLY_A, ONLY_B, ONLY_IDLE = (0, 1, 2), (0,), (1,), (2,)
TREE = ()  # in place of a model's columns
HOLDOUT, FOLDS = 0.2, 5
MOST_TREE_ROWS = 1_000  # more are slow, and steady a tree's score
OF_NUMBERS = ("rmse", "mae", "r2")
OF_CLASSES = ("roc_auc", "log_loss", "average_precision", "f1", "accuracy")


class Outcome(NamedTuple):
    """Whether an interval covered or an alarm went off, the share of new rows inside their
    intervals, or None where nothing was shown. `width` is over that of a naive interval.
    """

    figure: str
    happened: float | None
    width: float = np.nan


Outcomes = Iterator[Outcome]


class Study:
    """One table, split as the product splits it. A model is named by the columns that it uses."""

    def __init__(self, rng: np.random.Generator, layout: str, law: str, rows: int) -> None:
        self.rng, self.layout, self.law = rng, LAYOUTS[layout], LAWS[law]
        self.law_name = law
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
        return [self._fit(self.train[rows], used) for rows, _ in self.folds]

    def _model(self, used: tuple[int, ...]) -> Callable:
        return self._fit(self.train, used)

    def _fit(self, rows: np.ndarray, used: tuple[int, ...]) -> Callable:
        given = self.draws[rows], self.y[rows], self.classes
        return fit_tree(*given) if used == TREE else fit(*given, list(used))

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


def covers(figure: str, found: Estimate, truth: float, naive: Influence | None = None) -> Outcome:
    """The naive interval is the value ± 1.96 standard errors, as if rows were independent."""
    if not found.has_interval:
        return Outcome(figure, None)
    width = 2 * NORMAL_QUANTILE * np.linalg.norm(naive.rows) if naive else 0
    return Outcome(
        figure, found.low <= truth <= found.high, (found.high - found.low) / (width or np.nan)
    )


def scores(study: Study) -> Outcomes:
    """The default metric for every table, and one of the others by lot."""
    own, other = study.metrics[0], study.metrics[study.rng.integers(1, len(study.metrics))]
    for metric, kind in ((own, ""), (other, ", other metrics")):
        truth, folds = study.truth(metric), study.out_of_fold(EVERY)
        yield covers(f"leaderboard{kind}", folds.estimate(metric), truth, folds.influence(metric))
        held = study.holdout.estimate(metric)
        yield covers(f"holdout{kind}", held, truth, study.holdout.influence(metric))
        if metric is own:
            shown = Scores(metric=metric.name, scores={metric.name: held})
            met = shown.verdict(Goal(success=truth + metric.sign * 1e-9)) == "met"
            yield Outcome("goal out of reach is met", met if held.has_interval else None)


def tree(study: Study) -> Outcomes:
    if len(study.y) <= MOST_TREE_ROWS:
        metric, folds = study.metrics[0], study.out_of_fold(TREE)
        found, truth = folds.estimate(metric), study.truth(metric, TREE)
        yield covers("leaderboard, deep tree", found, truth, folds.influence(metric))


def ties(study: Study) -> Outcomes:
    metric = study.metrics[0]
    full, first, second, idle = map(study.out_of_fold, (EVERY, ONLY_A, ONLY_B, ONLY_IDLE))
    truth = metric.sign * (study.truth(metric) - study.truth(metric, ONLY_A))
    paired = full.influence(metric).minus(first.influence(metric))
    yield covers("lead of one model over another", lead(metric, full, first), truth, paired)
    even = lead(metric, first, second)
    apart = not even.low <= 0 <= even.high
    yield Outcome("equal models do not tie", apart if even.has_interval else None)
    naive = replace(idle, predicted=baseline_predictions(idle))
    yield Outcome("useless model escapes `no-skill`", beats_baseline(idle, naive, study.loss)[0])


def coefficients(study: Study) -> Outcomes:
    X, y, k = study.draws[study.train, :-1], study.y_train, study.rng.integers(len(COLUMNS))
    fits = np.column_stack([slopes(X[rows], y[rows], study.classes) for rows, _ in study.folds])
    design, target = Design.of(study.X_train, study.scheme), 1.0 * (y > 0) if study.classes else y
    centres, margins, _ = over_fits(fits, study.folds, design, target)
    found = Estimate(value=centres[k], low=centres[k] - margins[k], high=centres[k] + margins[k])
    truth = true_slopes(study.law_name, max(len(rows) for rows, _ in study.folds))[k]
    naive, centred = None, X - X.mean(axis=0)
    if not study.classes:
        residuals = y - y.mean() - centred @ centres
        naive = Influence(centres[k], np.linalg.pinv(centred)[k] * residuals, len(y))
    yield covers("coefficient", found, truth, naive)


def importance(study: Study) -> Outcomes:
    column, rng, folds = study.rng.choice([0, 2]), study.rng, []
    group = (COLUMNS[column],)

    def shuffled(rows: np.ndarray) -> np.ndarray:
        rows = rows.copy()
        rows[:, column] = rng.permutation(rows[:, column])
        return rows

    for model, (_, rows) in zip(study.fold_models(EVERY), study.folds, strict=True):
        X, y = study.draws[study.train[rows]], study.y_train[rows]
        plain, worse = (repeated_loss(study.loss, y, model(each)) for each in (X, shuffled(X)))
        folds.append((rows, {group: worse.minus(plain)}))
    (found,) = mean_rises(folds, Design.of(study.X_train, study.scheme))
    loss = measure(study.loss, study.y_population, study.model(EVERY)(shuffled(population())))
    naive = Influence.mean_of([rises[group] for _, rises in folds])
    yield covers("permutation importance", found, loss - study.truth(study.loss), naive)


def predictions(study: Study) -> Outcomes:
    if study.classes:
        return
    scored, held, predicted = study.out_of_fold(EVERY), study.holdout, study.on_population(EVERY)
    intervals = Intervals.of(scored.y, scored.predicted, scored.design)
    truth = intervals.covers(study.y_population, predicted).mean()
    lower, upper = intervals.bounds(predicted)
    naive = np.ptp(np.quantile(scored.y - scored.predicted, [0.05, 0.95]))
    yield Outcome("prediction interval", truth, np.mean(upper - lower) / (naive or np.nan))
    inside = intervals.covers(held.y, held.predicted)
    checked = coverage_of(intervals, held)
    yield covers("its cover on the holdout", checked, truth, Influence.of_mean(1.0 * inside))
    errors, truth = Influence.of_mean(held.y - held.predicted), study.y_population - predicted
    yield covers("mean residual on the holdout", bias(held), truth.mean(), errors)


def slices(study: Study) -> Outcomes:
    """By a column on which neither the target nor the model depends."""
    scored = replace(study.out_of_fold((0, 1)), inputs=["idle"])
    found = [each for each in weakest(scored).slices if study.scheme.group not in each.columns]
    yield Outcome("even model has a sure weak slice", any(each.sure for each in found))


def drift(study: Study) -> Outcomes:
    """A second table from the same population: a number, a category and the target."""

    def columns(draws: np.ndarray) -> pd.DataFrame:
        levels = pd.Categorical(np.digitize(draws[:, 2], [-0.5, 0.5, 1.5]))
        return pd.DataFrame({"a": draws[:, 0], "level": levels, "y": study.law.target(draws)})

    table, draws = study.layout.draw(study.rng, len(study.y) // study.rng.integers(1, 4))
    clustering = Clustering.of(study.table, table, study.scheme)
    found = column_drift(columns(study.draws), columns(draws), clustering)
    yield Outcome("same population drifts", any(each.drifted for each in found))


ONE_SIDED = (1 - CONFIDENCE) / 2
# For each part, its figures and the rate that the product states for each.
PARTS: dict[Callable[[Study], Outcomes], dict[str, float]] = {
    scores: {
        "leaderboard": CONFIDENCE,
        "leaderboard, other metrics": CONFIDENCE,
        "holdout": CONFIDENCE,
        "holdout, other metrics": CONFIDENCE,
        "goal out of reach is met": ONE_SIDED,
    },
    tree: {"leaderboard, deep tree": CONFIDENCE},
    ties: {
        "lead of one model over another": CONFIDENCE,
        "equal models do not tie": 1 - CONFIDENCE,
        "useless model escapes `no-skill`": ONE_SIDED,
    },
    coefficients: {"coefficient": CONFIDENCE},
    importance: {"permutation importance": CONFIDENCE},
    predictions: {
        "prediction interval": COVERAGE,
        "its cover on the holdout": CONFIDENCE,
        "mean residual on the holdout": CONFIDENCE,
    },
    slices: {"even model has a sure weak slice": FALSE_ALARMS},
    drift: {"same population drifts": DRIFT_ALPHA},
}
