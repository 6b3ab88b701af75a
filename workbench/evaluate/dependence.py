"""Partial dependence: the mean prediction as one column varies and the others stay as they are."""

from functools import partial

import numpy as np
import pandas as pd

from workbench.base.chart import Bars, Chart, Figure, Series
from workbench.base.columns import as_floats, column_kind, sample_positions, with_columns
from workbench.base.errors import require_columns
from workbench.base.metrics import some
from workbench.base.values import Result
from workbench.base.weights import sample_weights, uniform_positions
from workbench.data.plots import date_ticks
from workbench.estimators.blend import response
from workbench.estimators.steps.pipeline import StepPipeline
from workbench.evaluate.permutation_importance import PERMUTATION, WIDE, asked_folds, each_fold
from workbench.evaluate.run_rows import input_columns
from workbench.models.replay import Replay
from workbench.problem.analysis import analysis
from workbench.problem.context import Context
from workbench.problem.problem import Problem

AVERAGED_ROWS, PRETRAINED_ROWS = 150, 50
GRID_POINTS = 16
FIRST_COLUMNS = 12
PLOTTED_CLASSES = 4
# Rows that respond this many times as much as their mean does are worth a warning.
UNEVEN = 2.0


class Curve(Result):
    """The mean prediction as one column varies, which moves by `swing` at most.

    `uneven` says that single rows respond far more than their mean: an interaction.
    """

    column: str
    figure: Figure
    swing: float
    uneven: bool


class Dependence(Result):
    """`curves` for some of `columns`, each averaged over `rows` rows."""

    rows: int
    columns: list[str]
    curves: list[Curve]


@analysis("dependence", "Varying each column", ())
def DEPENDENCE(context: Context, *, run: str, model: str, column: str | None = None) -> Dependence:
    """For the columns that matter most, or with `column` for that one."""
    replay = Replay.open(context, run)
    problem = replay.problem
    X = problem.X
    columns = [n for n in input_columns(problem) if column_kind(X[n]) != "text" and X[n].count()]
    if column is not None:
        require_columns([column], columns, "what the model reads")
    elif len(columns) > FIRST_COLUMNS:
        weights = context.result(PERMUTATION, run=run, model=model).weights
        columns = _by_importance(columns, [name for each in weights for name in each.columns])
    first = FIRST_COLUMNS // 3 if X.shape[1] > WIDE else FIRST_COLUMNS
    chosen = columns[:first] if column is None else [column]
    folds = asked_folds(problem)
    grids = {name: grid_of(X[name]) for name in chosen}
    averaged = PRETRAINED_ROWS if replay.run.pretrained(model) else AVERAGED_ROWS
    fitted, rows = replay.fold_models(model), averaged // len(folds)
    responses = each_fold(context, partial(_respond, problem, fitted, grids, rows), folds)
    curves = [
        _curve(problem, grid, np.concatenate([each[name] for each in responses], axis=1))
        for name, grid in grids.items()
    ]
    return Dependence(
        rows=sum(min(rows, len(problem.folds[fold][1])) for fold in folds),
        columns=columns,
        curves=sorted(curves, key=lambda curve: -curve.swing),
    )


def _by_importance(columns: list[str], ranked: list[str]) -> list[str]:
    """A column that the steps replaced ranks with the best of those that bear its name."""
    place = {name: k for k, name in enumerate(ranked)}
    made = [name for name in ranked if name not in set(columns)]
    for column in set(columns) - place.keys():
        place[column] = next((place[name] for name in made if column in name), len(ranked))
    return sorted(columns, key=place.__getitem__)


def grid_of(column: pd.Series) -> pd.Series:
    """Values that occur: the commonest levels, or numbers spread over all but the extremes."""
    if column_kind(column) == "category":
        counts = column.value_counts()
        common = counts.index[counts > 0][:GRID_POINTS]
        return pd.Series(common, dtype=column.dtype, name=column.name)
    known = column[~np.isnan(as_floats(column))].sort_values()
    if known.nunique() > 1.5 * GRID_POINTS:
        # Half by rows and half by distance, so that neither a spike nor a tail goes undrawn.
        values = as_floats(known)
        by_rows = np.linspace(0.01, 0.99, GRID_POINTS // 2 + 2) * (len(known) - 1)
        low, high = values[by_rows[[0, -1]].astype(int)]
        by_distance = np.searchsorted(values, np.linspace(low, high, GRID_POINTS // 2 + 1))
        picked = known.iloc[np.sort(np.r_[by_rows.astype(int), by_distance])]
        known = picked if picked.nunique() > 1 else known.iloc[[0, -1]]
    return known.drop_duplicates().reset_index(drop=True)


def _respond(
    problem: Problem, models: list[StepPipeline], grids: dict[str, pd.Series], most: int, fold: int
) -> dict[str, np.ndarray]:
    """For each column, predictions by grid value, row and class (one, for a number)."""
    scored = problem.folds[fold][1]
    scored = scored[uniform_positions(len(scored), some(sample_weights(problem.X), scored))]
    scored = scored[sample_positions(len(scored), most, fold)]
    responses = {}
    for name, grid in grids.items():
        rows = problem.X.iloc[np.tile(scored, len(grid))].reset_index(drop=True)
        rows = with_columns(rows, {name: grid.array.repeat(len(scored))})
        responses[name] = response(models[fold], rows).reshape(len(grid), len(scored), -1)
    return responses


def _curve(problem: Problem, grid: pd.Series, responses: np.ndarray) -> Curve:
    classes, means = problem.classes, responses.mean(axis=1)
    swings = np.ptp(means, axis=0)
    moved = np.argsort(-swings, kind="stable")[:PLOTTED_CLASSES].tolist()
    plotted = [1] if len(classes) == 2 else moved
    first, name = plotted[0], str(grid.name)
    label = f"P({classes[first]})" if classes else f"predicted {problem.context.target}"
    figure: Figure
    if column_kind(grid) == "category":
        order = np.argsort(-means[:, first], kind="stable")
        labels, values = grid.astype(str).iloc[order].tolist(), means[order, first].tolist()
        figure = Bars(labels=labels, values=values, value_label=label)
    else:
        x, several = as_floats(grid).tolist(), len(plotted) > 1
        series = [
            Series(kind="line", x=x, y=means[:, k].tolist(), label=classes[k] if several else "")
            for k in plotted
        ]
        ticks = date_ticks(x[0], x[-1]) if column_kind(grid) == "date" else []
        figure = Chart(
            series=series, x_label=name, y_label="probability" if several else label, x_ticks=ticks
        )
    single = np.ptp(responses[:, :, first], axis=0).mean()
    matters = single > responses[:, :, first].std() / 2
    uneven = bool(matters and single > UNEVEN * swings[first])
    return Curve(column=name, figure=figure, swing=float(swings[first]), uneven=uneven)
