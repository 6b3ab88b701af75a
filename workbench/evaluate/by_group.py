"""A model's score, errors and calibration within each group of one column."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from workbench.base.columns import as_kind, column_kind, is_hidden
from workbench.base.errors import require_columns
from workbench.base.influence import Influence
from workbench.base.metrics import decide, some
from workbench.base.recipe import Goal
from workbench.base.step import Step
from workbench.base.uncertainty import UNBOUNDED, Estimate, estimate
from workbench.base.values import Result
from workbench.evaluate.run_rows import DECISION, scored_rows_of
from workbench.evaluate.scored_rows import Limit
from workbench.evaluate.slices import cut_column
from workbench.models.scoring import Predictions
from workbench.problem.analysis import analysis
from workbench.problem.context import Context
from workbench.sources.table import Table

SHARE = (0.0, 1.0)
OF_PROBABILITIES = ("predicted", "confidence", "calibration gap")
MOST_GROUPS = 12


class GroupFigures(Result):
    """`figures` are shares for classes, and in the target's units for a number."""

    label: str
    rows: int
    score: Estimate
    figures: dict[str, Estimate]


class ByGroup(Result):
    column: str
    metric: str
    groups: list[GroupFigures]


def grouping_columns(table: Table, goal: Goal, steps: Sequence[Step]) -> list[str]:
    """The categories of few levels: first those that are kept from the models, as sex may be."""
    dropped = {
        name for step in steps if step.op == "drop_columns" for name in step.plain()["columns"]
    }
    labelled = [n for n, kind in table.kinds.items() if kind in ("categorical", "boolean")]
    few = [n for n in labelled if n != goal.target and 1 < table.frame[n].nunique() <= MOST_GROUPS]
    return sorted(few, key=lambda name: name not in {*dropped, *goal.unavailable})


@analysis("by-group", "Scoring each group", DECISION)
def BY_GROUP(
    context: Context, *, run: str, model: str, column: str, holdout: bool = False
) -> ByGroup:
    """Numbers and dates are cut into fifths. The first group is all the rows."""
    scored = scored_rows_of(context, run, model, holdout, context.recipe.goal)
    require_columns([column], [name for name in scored.X if not is_hidden(name)], "the scored rows")
    cells: pd.Series = scored.X[column]
    cut = cut_column(as_kind(cells, "category") if column_kind(cells) == "text" else cells)
    groups = [_figures("all rows", scored, scored.limited_to)]
    for code in np.unique(cut.codes):
        label = cut.rules[code].removeprefix(f"{column} = ")
        rows = scored.take(np.flatnonzero(cut.codes == code))
        groups.append(_figures(label, rows, scored.limited_to))
    return ByGroup(column=column, metric=scored.metric.name, groups=groups)


def _figures(label: str, rows: Predictions, limited_to: Limit | None) -> GroupFigures:
    def average(
        values: np.ndarray, bounds: tuple[float, float] = SHARE, among: np.ndarray | None = None
    ) -> Estimate:
        kept = np.arange(len(values)) if among is None else np.flatnonzero(among)
        if not len(kept):
            return Estimate(value=np.nan, why="there are no such rows")
        found = Influence.of_mean(values[kept].astype(float), some(rows.weights, kept))
        return estimate(found, rows.design.take(kept), bounds, rows.overlap)

    y, predicted = rows.y, rows.predicted
    if predicted.ndim == 1:
        figures = {
            "actual": average(y, UNBOUNDED),
            "predicted": average(predicted, UNBOUNDED),
            "calibration gap": average(predicted - y, UNBOUNDED),
            "mean error": average(np.abs(predicted - y), (0, np.inf)),
        }
    elif predicted.shape[1] == 2:
        positive = rows.labels() == 1
        figures = {
            "called positive": average(positive),  # a JSON key; shown as "predicted positive"
            "false positive rate": average(positive, among=y == 0),
            "false negative rate": average(~positive, among=y == 1),
            "actual": average(y),
            "predicted": average(predicted[:, 1]),
            "calibration gap": average(predicted[:, 1] - y, (-1, 1)),
        }
    else:
        right = decide(predicted) == y
        figures = {
            "error rate": average(~right),
            "confidence": average(predicted.max(axis=1)),
            "calibration gap": average(predicted.max(axis=1) - right, (-1, 1)),
        }
    if limited_to == "ranks" and rows.threshold is None:
        figures = {"actual": average(y)}
    elif limited_to:
        figures = {name: each for name, each in figures.items() if name not in OF_PROBABILITIES}
    return GroupFigures(label=label, rows=len(y), score=rows.estimate(rows.metric), figures=figures)
