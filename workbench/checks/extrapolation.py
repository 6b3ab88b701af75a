"""`extrapolation`: rows lie beyond the training range, where a tree's prediction cannot follow."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from workbench.base.applicability_domain import Domain
from workbench.base.chart import Chart, Figure, Series
from workbench.base.columns import as_floats, column_kind, sample_positions
from workbench.base.errors import listed
from workbench.base.findings import Finding, Fix
from workbench.base.labels import encode_target
from workbench.base.text import number, percent
from workbench.checks.catalog import Check
from workbench.checks.context import CheckContext
from workbench.checks.fixes import using
from workbench.data import plots
from workbench.estimators.blend import response
from workbench.estimators.models.catalog import models
from workbench.estimators.permutation import row_losses
from workbench.estimators.quick_booster import BOOSTER_ROWS, QuickBooster
from workbench.features.correlation import correlation
from workbench.models.replay import members_of
from workbench.models.run import Entry

NEW_ROWS = 200_000
MEASURED_ROWS = 5_000
LEAST_SHARE = 0.01  # of the new rows, in one column
ALPHA = 0.001  # the probability that rows from the training population pass for extrapolation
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

    `y` is NaN where a row has no label.
    """

    name: str
    train: pd.DataFrame
    y_train: np.ndarray
    rows: pd.DataFrame
    y: np.ndarray


def extrapolation(given: CheckContext) -> Iterator[Finding]:
    if (ahead := rows_ahead(given)) is None:
        return
    train, new = given.as_features(ahead.train), given.as_features(ahead.rows)
    beyond = cells_beyond(train[_relevant(given, train, ahead.y_train)], new)
    if beyond.empty:
        return
    outside, names = beyond.any(axis=1).to_numpy(), list(beyond)
    errors = _errors(given, ahead, train, new, outside)
    message = (
        f"{outside.sum():,} of {len(outside):,} rows ({percent(outside.mean())}) of {ahead.name} "
        f"lie beyond the training range in {listed(names)}."
    )
    evidence = {"rows_outside": outside.sum(), "share_outside": outside.mean()}
    follows = bool(given.replay) and _follows(given, given.chosen)
    harmless = follows
    if errors:
        who = given.chosen.model if given.replay else "a quick tree model"
        measure = "log loss" if given.problem.classes else "RMSE"
        message += (
            f" The {measure} of {who} is {number(errors[1], 3)} there, against "
            f"{number(errors[0], 3)} inside."
        )
        evidence |= {"error_inside": errors[0], "error_outside": errors[1]}
        harmless = errors[1] < WORSE * errors[0] + 0.01 * given.problem.y.std()
    yield Finding(
        check="extrapolation",
        severity="info" if harmless else "warning",
        stage="evaluate" if given.replay else "models",
        columns=names,
        message=message,
        why=WHY,
        evidence=evidence,
        figure=_figure(given, ahead, train[names[0]], new[names[0]]),
        fix=None if follows else _fix(given),
    )


def rows_ahead(given: CheckContext) -> Ahead | None:
    problem = given.problem
    if test := given.test:
        rows = test.rows.iloc[sample_positions(len(test.rows), NEW_ROWS, 0)]
        name = test.name if len(rows) == len(test.rows) else f"a sample of {test.name}"
        y = encode_target(rows[given.target], problem.classes)
        return Ahead(name, problem.X, problem.y, rows.drop(columns=given.target), y)
    if problem.context.scheme.time:
        train, scored = problem.folds[-1]
        parts = (problem.X.iloc[train], problem.y[train], problem.X.iloc[scored], problem.y[scored])
        return Ahead("the latest fold", *parts)
    return None


def _relevant(given: CheckContext, train: pd.DataFrame, y: np.ndarray) -> list[str]:
    def matters(name: str) -> bool:
        if column_kind(train[name]) == "date" or name == given.recipe.goal.time:
            return abs(correlation(train[name], y, given.problem.task) or 0) >= TREND
        return column_kind(train[name]) == "number"

    return [name for name in given.sources if name in train and matters(name)]


def cells_beyond(train: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """The cells outside the range, in the columns that have more than chance gives, most first."""
    train, new = (pd.DataFrame({name: as_floats(X[name]) for name in train}) for X in (train, new))
    domain = Domain.of(train)
    flags, found = domain.outside(new), {}
    for name, (low, high) in domain.ranges.items():
        beyond = int(flags[name].sum())
        # Of rows from one population, the most extreme fall to each side by the sides' sizes.
        side = new[name].count() / (new[name].count() + train[name].count())
        p_value = (beyond + 1) * side**beyond if beyond else 1.0
        common = beyond >= LEAST_SHARE * len(new) and p_value < ALPHA / len(domain.ranges)
        if common and high > low:
            found[name] = beyond
    return flags[sorted(found, key=lambda name: -found[name])]


def _errors(
    given: CheckContext, ahead: Ahead, train: pd.DataFrame, new: pd.DataFrame, outside: np.ndarray
) -> tuple[float, float] | None:
    """The error inside and outside. With no new row inside, validation rows stand in for them."""
    labelled = np.flatnonzero(~np.isnan(ahead.y))
    rows = labelled[sample_positions(len(labelled), MEASURED_ROWS, 0)]
    if outside[rows].sum() < FEWEST_ROWS:
        return None
    measure = _raced_losses if given.replay else _booster_losses
    validation, losses = measure(given, ahead, train, new, rows)
    inside = losses[~outside[rows]] if (~outside[rows]).sum() >= 4 * FEWEST_ROWS else validation
    power = 1 if given.problem.classes else 0.5
    return float(inside.mean() ** power), float(losses[outside[rows]].mean() ** power)


def _booster_losses(
    given: CheckContext, ahead: Ahead, train: pd.DataFrame, new: pd.DataFrame, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    known = np.random.default_rng(0).permutation(len(train))[:BOOSTER_ROWS]
    X = pd.concat([train.iloc[known], new.iloc[rows]], ignore_index=True)
    X = X.astype({name: "category" for name in train if column_kind(train[name]) == "category"})
    y = np.r_[ahead.y_train[known], ahead.y[rows].astype(ahead.y_train.dtype)]
    booster, cut = QuickBooster.for_check(X, y, given.problem.task), len(known) * 4 // 5
    unit = booster.baseline_loss if booster.classes else y.var()
    losses = unit * booster.losses(np.arange(cut), np.arange(cut, len(y)))
    return losses[: len(known) - cut], losses[len(known) - cut :]


def _raced_losses(
    given: CheckContext, ahead: Ahead, train: pd.DataFrame, new: pd.DataFrame, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    scored, model = given.scored, given.chosen.model
    if given.test:
        predicted = np.mean(
            [response(each, ahead.rows.iloc[rows]) for each in given.raced.fold_models(model)],
            axis=0,
        )
    else:
        predicted = scored.predicted[scored.parts[-1][rows]]
    y = ahead.y[rows].astype(scored.y.dtype)
    return row_losses(scored.predicted, scored.y), row_losses(predicted, y)


def _follows(given: CheckContext, entry: Entry) -> bool:
    members = members_of(given.run, entry.model)
    return all(models()[candidate.model].extrapolates for _, candidate, _ in members)


def _fix(given: CheckContext) -> Fix | None:
    if given.replay:
        done = given.run.done
        able = next((entry for entry in done if _follows(given, entry)), None)
        if able and (able.tied or done.index(able) < done.index(given.chosen)):
            return using(able)
    if given.recipe.models.names == tuple(FOLLOWING_MODELS):
        return None
    return Fix(
        label="Race models that extrapolate: linear and linear_plus_trees",
        changes={"models.names": FOLLOWING_MODELS, "models.use": None},
    )


def _figure(given: CheckContext, ahead: Ahead, before: pd.Series, after: pd.Series) -> Figure:
    if given.problem.classes or np.isnan(ahead.y).all():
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
    return Chart(series=series, x_label=str(before.name), y_label=given.target)


CHECK = Check(
    "extrapolation",
    "New rows lie beyond the training range, where trees cannot follow.",
    "problem",
    extrapolation,
    again_with_run=True,
)
