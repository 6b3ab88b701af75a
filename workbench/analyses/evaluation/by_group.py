"""A model's score, errors and calibration within each group of one column."""

import numpy as np
import pandas as pd

from workbench.analyses.evaluation.audit.results import Limit
from workbench.analyses.evaluation.results import ByGroup, GroupFigures
from workbench.analyses.evaluation.scored import ScoredRows
from workbench.analyses.evaluation.slices import cut_column
from workbench.base.columns import as_kind, column_kind, is_hidden
from workbench.base.errors import require_columns
from workbench.base.influence import Influence
from workbench.base.metrics import decide, some
from workbench.base.uncertainty import UNBOUNDED, Estimate, estimate
from workbench.training.scoring import Predictions

SHARE = (0.0, 1.0)
OF_PROBABILITIES = ("predicted", "confidence", "calibration gap")


def by_group(scored: ScoredRows, column: str) -> ByGroup:
    """Numbers and dates are cut into fifths. The first group is all the rows."""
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
        found = Influence.of_mean(1.0 * values[kept], some(rows.weights, kept))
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
        called = decide(predicted, rows.threshold) == 1
        figures = {
            "called positive": average(called),
            "false positive rate": average(called, among=y == 0),
            "false negative rate": average(~called, among=y == 1),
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
