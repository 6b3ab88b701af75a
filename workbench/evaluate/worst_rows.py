"""The rows that the model gets most wrong."""

import numpy as np

from workbench.base.columns import is_hidden
from workbench.base.values import Result
from workbench.evaluate.cells import brief_cell
from workbench.evaluate.run_rows import DECISION, scored_rows_of
from workbench.evaluate.scored_rows import ScoredRows
from workbench.problem.analysis import analysis
from workbench.problem.context import Context

MOST_ROWS = 100
MOST_COLUMNS = 100


class Miss(Result):
    """`row` counts the table's rows from 1. `error` is actual minus predicted, or for classes the
    probability that was given to the actual one. Of a raw score it is the share of the other class
    that lies on its wrong side.
    """

    row: int
    actual: float | str
    predicted: float | str
    error: float
    outside: list[str]
    cells: list[str]


class Worst(Result):
    """The largest errors, with the `share` of the whole loss that they carry."""

    rows: int
    share: float
    columns: list[str]
    misses: list[Miss]


@analysis("worst-rows", "Finding the worst rows", DECISION)
def WORST(context: Context, *, run: str, model: str) -> Worst:
    return worst_rows(
        scored_rows_of(context, run, model, goal=context.recipe.goal, with_domain=True)
    )


def worst_rows(scored: ScoredRows) -> Worst:
    classes, losses = scored.classes, scored.losses()
    if scored.weights is not None:
        losses = losses * scored.weights
    rows = np.argsort(-losses, kind="stable")[:MOST_ROWS]
    if scored.limited_to:
        rows = rows[losses[rows] > 0]
    y, predicted = scored.y[rows], scored.predicted[rows]
    if classes:
        errors = predicted[np.arange(len(rows)), y]
        y, predicted = np.take(classes, y), np.take(classes, scored.labels()[rows])
    else:
        errors = y - predicted
    if scored.raw_scores is not None:
        predicted, errors = scored.raw_scores[rows], scored.losses()[rows]
    columns = [name for name in scored.X if not is_hidden(name)][:MOST_COLUMNS]
    X, outside = scored.X[columns].iloc[rows], scored.outside().iloc[rows]
    misses = [
        Miss(
            row=X.index[k] + 1,
            actual=y[k].item(),
            predicted=predicted[k].item(),
            error=errors[k],
            outside=outside.columns[outside.iloc[k].to_numpy(bool)].tolist(),
            cells=[brief_cell(cell) for cell in cells],
        )
        for k, cells in enumerate(X.itertuples(index=False, name=None))
    ]
    share = losses[rows].sum() / (losses.sum() or 1)
    return Worst(rows=len(losses), share=share, columns=columns, misses=misses)
