"""One row with some cells changed, and how its prediction moves."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.chart import Bars, Chart, Figure, Series
from workbench.base.errors import WorkbenchError
from workbench.base.metrics import decide
from workbench.base.project import Project
from workbench.base.recipe import Recipe
from workbench.base.values import Result
from workbench.data import plots
from workbench.deploy.card import Card
from workbench.deploy.predictor import Predictor
from workbench.sources.formats import ColumnFormat, cell_text, parse_column
from workbench.sources.origins import afresh
from workbench.sources.times import columns_of, with_joined_times

NUDGES = 20  # across a column's training range
MOST_LEVELS = 12


class RowPrediction(Result):
    """`value` is the number, or the probability of the class that `measure` names."""

    label: str | None
    value: float | None
    interval: tuple[float, float] | None


class WhatIf(Result):
    """`figure` follows the prediction as the chosen column alone takes other values."""

    measure: str
    before: RowPrediction
    after: RowPrediction
    outside: str
    figure: Figure | None


@dataclass(frozen=True, eq=False)
class LoadedModel:
    """A loaded model and a table's rows, with the history that it needs."""

    predictor: Predictor
    rows: pd.DataFrame


def load_for_what_if(
    project: Project, recipe: Recipe, stamp: str, frame: pd.DataFrame
) -> LoadedModel:
    """`stamp` tells one saved model from the next."""
    predictor = Predictor.open(project, afresh(recipe))
    return LoadedModel(predictor, predictor.typed(frame, "the table")[0])


def read_cell(typed: str, name: str, format: ColumnFormat) -> Any:
    values, failed = parse_column(pd.Series([typed], dtype="str"), format)
    if failed.iloc[0]:
        noun = "date" if format.kind == "datetime" else "number"
        raise WorkbenchError(f"`{name}` needs a {noun}, not `{typed}`.")
    return values.iloc[0]


def nudged(card: Card, name: str, cell: Any, direction: int) -> Any:
    """The next level, or a round step up or down."""
    if levels := card.domain.levels.get(name):
        place = levels.index(cell) + direction if cell in levels else min(direction, 0)
        return levels[place % len(levels)]
    if name not in card.domain.ranges:
        raise WorkbenchError(f"`{name}` has no next value. Press Enter to type one.")
    (low, high), format = card.domain.ranges[name], card.formats[name]
    step = float(f"{high / NUDGES - low / NUDGES:.1g}") or 1
    if format.kind == "datetime":
        start = pd.Timestamp(int(low), unit="D") if pd.isna(cell) else cell
        return start + direction * pd.Timedelta(days=max(round(step), 1))
    step = max(round(step), 1) if format.whole else step
    return low if pd.isna(cell) else float(f"{cell + direction * step:.12g}")


def what_if(
    loaded: LoadedModel, row: int, changes: Mapping[str, Any], column: str | None
) -> WhatIf:
    predictor, original = loaded.predictor, loaded.rows.iloc[[row]]
    changed = original
    for name, cell in changes.items():
        changed = _with_cells(predictor, changed, name, [cell])
    before, after = (predictor.raw(each) for each in (original, changed))
    # Of two classes the positive one is followed; of more, the one first predicted.
    classes, followed = predictor.card.classes, 0
    if classes:
        followed = 1 if len(classes) == 2 else int(before.argmax())
    measure = f"P({classes[followed]})" if classes else "prediction"
    now = _outcome(predictor, changed, after, followed)
    return WhatIf(
        measure=measure,
        before=_outcome(predictor, original, before, followed),
        after=now,
        outside=predictor.flags(changed, {})[1][0],
        figure=_curve(predictor, changed, column, followed, now, measure) if column else None,
    )


def _with_cells(
    predictor: Predictor, row: pd.DataFrame, name: str, cells: list[Any]
) -> pd.DataFrame:
    """The row once for each of `cells`, which stand in the column `name`."""
    rows = row.iloc[[0] * len(cells)].reset_index(drop=True)
    rows[name] = parse_column(pd.Series(cells, dtype=object), predictor.card.formats[name])[0]
    formats, related = predictor.card.formats, predictor.related
    joined_by = [each for key in related.ours for each in columns_of(key, formats[key])]
    return related.joined(with_joined_times(rows, formats), anew=name in joined_by)


def _outcome(
    predictor: Predictor, row: pd.DataFrame, raw: np.ndarray, followed: int
) -> RowPrediction:
    if intervals := predictor.card.intervals:
        lower, upper = intervals.bounds(raw, row)
        return RowPrediction(label=None, value=raw[0], interval=(lower[0], upper[0]))
    if raw.ndim == 1:
        return RowPrediction(label=predictor.labels[raw[0]], value=None, interval=None)
    label = predictor.labels[decide(raw, predictor.threshold)[0]]
    return RowPrediction(label=label, value=raw[0, followed], interval=None)


def _curve(
    predictor: Predictor,
    row: pd.DataFrame,
    name: str,
    followed: int,
    now: RowPrediction,
    measure: str,
) -> Figure | None:
    card, here = predictor.card, plots.as_floats(row[name])
    measure = measure if now.value is not None else "segment"

    def along(cells: list[Any]) -> list[float]:
        raw = predictor.raw(_with_cells(predictor, row, name, cells))
        if card.classes:
            return list(raw[:, followed])
        return list(raw + 1 if now.value is None else raw)  # segments are shown from 1

    if levels := card.domain.levels.get(name):
        shown = [*dict.fromkeys([*row[name].dropna(), *levels])][:MOST_LEVELS]
        return Bars(labels=sorted(shown), values=along(sorted(shown)), value_label=measure)
    if name not in card.domain.ranges:
        return None
    low, high = card.domain.ranges[name]
    x = np.linspace(np.nanmin([low, *here]), np.nanmax([high, *here]), 2 * NUDGES + 1)
    x = np.unique(x.round()) if card.formats[name].whole else x
    dated = card.formats[name].kind == "datetime"
    cells = [cell_text(pd.Timestamp(int(day), unit="D")) for day in x] if dated else x.tolist()
    series = [Series(kind="line", x=x.tolist(), y=along(cells))]
    if not np.isnan(here[0]):
        series.append(Series(kind="marked", x=[here[0]], y=along([row[name].iloc[0]])))
    ticks = plots.date_ticks(x[0], x[-1]) if dated else []
    segments = (1, card.segments) if card.segments else None
    return Chart(series=series, x_label=name, y_label=measure, x_ticks=ticks, y_range=segments)
