"""`extrapolation`: rows lie beyond the training range, where a tree's prediction cannot follow."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from workbench.chart import Chart, Figure, Series
from workbench.checks.catalog import Check
from workbench.checks.fixes import using
from workbench.checks.scout import SCOUT_ROWS, Scout
from workbench.checks.subject import Subject
from workbench.data import plots
from workbench.errors import listed
from workbench.evaluation.domain import Domain
from workbench.features.columns import as_floats, column_kind, sample_positions
from workbench.features.correlation import correlation
from workbench.features.importance import naive_loss
from workbench.findings import Finding, Fix
from workbench.models.catalog import models
from workbench.models.labels import encode_target
from workbench.models.replay import members_of
from workbench.models.run import Entry
from workbench.text import number, percent

NEW_ROWS = 200_000
MEASURED_ROWS = 5_000
LEAST_SHARE = 0.01  # of the new rows, in one column
ALPHA = 0.001  # the chance that rows from the training population pass for extrapolation
TREND = 0.3  # later dates are always outside, which matters only if the target follows them
WORSE = 1.25  # the error outside, as a multiple of the error inside
FEWEST_ROWS = 5
FOLLOWING_MODELS = ["linear", "linear_plus_trees"]

WHY = (
    "A tree predicts an average of training targets, so past the last value it has seen its "
    "answer stays flat. Validation inside the range cannot show this. A model with a trend can "
    "follow, though only new data proves that the trend goes on."
)


@dataclass(frozen=True, eq=False)
class Ahead:
    """Rows that come after training: a second file, or the last stretch of validation by time.

    `y` is NaN where a row has no label. `scored` are the positions of that last stretch.
    """

    name: str
    train: pd.DataFrame
    y_train: np.ndarray
    rows: pd.DataFrame
    y: np.ndarray
    scored: np.ndarray | None = None


def extrapolation(subject: Subject) -> Iterator[Finding]:
    if (ahead := rows_ahead(subject)) is None:
        return
    train, new = subject.as_features(ahead.train), subject.as_features(ahead.rows)
    beyond = cells_beyond(train[_relevant(subject, train, ahead.y_train)], new)
    if beyond.empty:
        return
    outside, names = beyond.any(axis=1).to_numpy(), list(beyond)
    errors = _errors(subject, ahead, train, new, outside)
    message = (
        f"{outside.sum():,} of {len(outside):,} rows ({percent(outside.mean())}) of {ahead.name} "
        f"lie beyond the training range in {listed(names)}."
    )
    evidence = {"rows_outside": outside.sum(), "share_outside": outside.mean()}
    follows = bool(subject.replay) and _follows(subject, subject.chosen)
    harmless = follows
    if errors:
        who = subject.chosen.model if subject.replay else "a quick tree model"
        measure = "log loss" if subject.problem.classes else "RMSE"
        message += (
            f" The {measure} of {who} is {number(errors[1], 3)} there, against "
            f"{number(errors[0], 3)} inside."
        )
        evidence |= {"error_inside": errors[0], "error_outside": errors[1]}
        harmless = errors[1] < WORSE * errors[0] + 0.01 * subject.problem.y.std()
    yield Finding(
        check="extrapolation",
        severity="info" if harmless else "warning",
        stage="evaluate" if subject.replay else "models",
        columns=names,
        message=message,
        why=WHY,
        evidence=evidence,
        figure=_figure(subject, ahead, train[names[0]], new[names[0]]),
        fix=None if follows else _fix(subject),
    )


def rows_ahead(subject: Subject) -> Ahead | None:
    problem = subject.problem
    if test := subject.test:
        rows = test.rows.iloc[sample_positions(len(test.rows), NEW_ROWS, 0)]
        name = test.name if len(rows) == len(test.rows) else f"a sample of {test.name}"
        y = encode_target(rows[subject.target], problem.classes)
        return Ahead(name, problem.X, problem.y, rows.drop(columns=subject.target), y)
    if problem.context.scheme.time:
        train, scored = problem.folds[-1]
        parts = (problem.X.iloc[train], problem.y[train], problem.X.iloc[scored], problem.y[scored])
        return Ahead("the latest fold", *parts, scored)
    return None


def _relevant(subject: Subject, train: pd.DataFrame, y: np.ndarray) -> list[str]:
    def matters(name: str) -> bool:
        if column_kind(train[name]) == "date" or name == subject.recipe.goal.time:
            return abs(correlation(train[name], y, subject.problem.task) or 0) >= TREND
        return column_kind(train[name]) == "number"

    return [name for name in subject.sources if name in train and matters(name)]


def cells_beyond(train: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """The cells outside the range, in the columns that have more than chance gives, most first."""
    train, new = (pd.DataFrame({name: as_floats(X[name]) for name in train}) for X in (train, new))
    domain = Domain.of(train)
    flags, found = domain.outside(new), {}
    for name, (low, high) in domain.ranges.items():
        beyond = int(flags[name].sum())
        # Of rows from one population, the most extreme fall to each side by the sides' sizes.
        side = new[name].count() / (new[name].count() + train[name].count())
        chance = (beyond + 1) * side**beyond if beyond else 1.0
        common = beyond >= LEAST_SHARE * len(new) and chance < ALPHA / len(domain.ranges)
        if common and high > low:
            found[name] = beyond
    return flags[sorted(found, key=lambda name: -found[name])]


def _errors(
    subject: Subject, ahead: Ahead, train: pd.DataFrame, new: pd.DataFrame, outside: np.ndarray
) -> tuple[float, float] | None:
    """The error inside and outside. With no new row inside, validation rows stand in for them."""
    labelled = np.flatnonzero(~np.isnan(ahead.y))
    rows = labelled[sample_positions(len(labelled), MEASURED_ROWS, 0)]
    if outside[rows].sum() < FEWEST_ROWS:
        return None
    measure = _raced_losses if subject.replay else _scouted_losses
    validation, losses = measure(subject, ahead, train, new, rows)
    inside = losses[~outside[rows]] if (~outside[rows]).sum() >= 4 * FEWEST_ROWS else validation
    power = 1 if subject.problem.classes else 0.5
    return float(inside.mean() ** power), float(losses[outside[rows]].mean() ** power)


def _scouted_losses(
    subject: Subject, ahead: Ahead, train: pd.DataFrame, new: pd.DataFrame, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    known = np.random.default_rng(0).permutation(len(train))[:SCOUT_ROWS]
    X = pd.concat([train.iloc[known], new.iloc[rows]], ignore_index=True)
    X = X.astype({name: "category" for name in train if column_kind(train[name]) == "category"})
    y = np.r_[ahead.y_train[known], ahead.y[rows].astype(ahead.y_train.dtype)]
    scout, cut = Scout.of(X, y, subject.problem.task), len(known) * 4 // 5
    unit = naive_loss(scout.y, scout.classes) if scout.classes else y.var()
    losses = unit * scout.losses(np.arange(cut), np.arange(cut, len(y)))
    return losses[: len(known) - cut], losses[len(known) - cut :]


def _raced_losses(
    subject: Subject, ahead: Ahead, train: pd.DataFrame, new: pd.DataFrame, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    problem, model = subject.problem, subject.chosen.model
    out_of_fold = subject.raced.out_of_fold(model)
    if ahead.scored is None:
        predicted = subject.raced.fold_models(model).predict(ahead.rows.iloc[rows])
    else:
        predicted = out_of_fold[ahead.scored[rows]]
    scored = problem.scored
    return _losses(problem.y[scored], out_of_fold[scored]), _losses(ahead.y[rows], predicted)


def _losses(y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    if predicted.ndim == 1:
        return (y - predicted) ** 2
    return -np.log(np.maximum(predicted[np.arange(len(y)), y.astype(int)], 1e-6))


def _follows(subject: Subject, entry: Entry) -> bool:
    members = members_of(subject.run, entry.model)
    return all(models()[candidate.model].extrapolates for _, candidate, _ in members)


def _fix(subject: Subject) -> Fix | None:
    if subject.replay:
        done = subject.run.done
        able = next((entry for entry in done if _follows(subject, entry)), None)
        if able and (able.tied or done.index(able) < done.index(subject.chosen)):
            return using(able)
    if subject.recipe.models.names == tuple(FOLLOWING_MODELS):
        return None
    return Fix(
        label="Race models that extrapolate: linear and linear_plus_trees",
        changes={"models.names": FOLLOWING_MODELS, "models.use": None},
    )


def _figure(subject: Subject, ahead: Ahead, before: pd.Series, after: pd.Series) -> Figure:
    if subject.problem.classes or np.isnan(ahead.y).all():
        return plots.overlay({"training": before, ahead.name: after}, str(before.name))
    known, values = plots.known_floats(before), as_floats(after)
    beyond = (values < known.min()) | (values > known.max())
    sides = [
        ("points", "training", before, ahead.y_train),
        ("marked", "beyond its range", after[beyond], ahead.y[beyond]),
    ]
    series = []
    for kind, label, x, y in sides:
        points = plots.scatter(x, pd.Series(y)).series[0]
        series.append(Series(kind=kind, x=points.x[:400], y=points.y[:400], label=label))
    return Chart(series=series, x_label=str(before.name), y_label=subject.target)


CHECK = Check(
    "extrapolation",
    "New rows lie beyond the training range, where trees cannot follow.",
    "problem",
    extrapolation,
    again_with_run=True,
)
