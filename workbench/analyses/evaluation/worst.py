"""The rows that the model gets most wrong."""

import numpy as np

from workbench.analyses.evaluation.cells import brief_cell
from workbench.analyses.evaluation.results import Miss, Worst
from workbench.analyses.evaluation.rows import judged_rows
from workbench.analyses.evaluation.thresholds import threshold_for
from workbench.base.columns import is_hidden
from workbench.base.metrics import decide
from workbench.training.context import Context
from workbench.training.replay import Replay

MOST_ROWS = 100
MOST_COLUMNS = 100


def worst_rows(context: Context, run: str, model: str) -> Worst:
    replay = Replay.open(context, run)
    judged = judged_rows(replay, model)
    classes, losses = judged.problem.classes, judged.losses()
    rows = np.argsort(-losses, kind="stable")[:MOST_ROWS]
    y, predicted = judged.y[rows], judged.predicted[rows]
    if classes:
        threshold = threshold_for(context.recipe, replay.problem, replay.out_of_fold(model))
        errors = predicted[np.arange(len(rows)), y]
        y, predicted = np.take(classes, y), np.take(classes, decide(predicted, threshold))
    else:
        errors = y - predicted
    columns = [name for name in judged.X if not is_hidden(name)][:MOST_COLUMNS]
    X, outside = judged.X[columns].iloc[rows], judged.outside().iloc[rows]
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
