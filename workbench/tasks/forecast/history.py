"""The history that a saved forecast starts from: its own rows, with newer ones and with plans."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from workbench.base.columns import as_levels
from workbench.base.errors import WorkbenchError, listed, require_columns
from workbench.base.read_options import LAYOUT_ORDER, ReadOptions
from workbench.base.recipe import Recipe
from workbench.base.text import count
from workbench.sources.batches import apply_formats, read_batches
from workbench.sources.source import FrameSource
from workbench.tasks.forecast.card import ForecastCard
from workbench.tasks.forecast.panel import Panel, panel_of, series_rows

Rows: TypeAlias = Path | pd.DataFrame


@dataclass(eq=False)
class History:
    """What there is to say of the rows is added to `notes`."""

    card: ForecastCard
    recipe: Recipe
    saved_rows: pd.DataFrame
    notes: list[str]

    def panel(
        self, history: Rows | None, future: Rows | None, reading: Mapping[str, Any]
    ) -> tuple[Panel, np.ndarray]:
        """With a mask of the series to forecast: those of a newer history, or else all."""
        goal, card = self.recipe.goal, self.card
        target, time, series = str(goal.target), str(goal.time), list(goal.series)
        rows, newer = series_rows(self.saved_rows, self.recipe), None
        if history is not None:
            newer = self._read(history, _name(history, "history"), [*series, time, target], reading)
            rows = _continued(rows, newer, series, time, target, card)
        if future is not None:
            if not card.ahead:
                raise WorkbenchError(
                    "--future is for columns that are known ahead, and there are none."
                )
            plans = self._read(future, _name(future, "future"), [time], {})
            require_columns(card.ahead, plans, _name(future, "future"))
            absent = [name for name in series if name not in plans]
            if absent:  # the plans then hold for every series
                plans = plans.merge(rows[absent].drop_duplicates(), how="cross")
            end = np.nanmax(card.calendar.periods(rows[time][rows[target].notna()]))
            rows = rows[~(card.calendar.periods(rows[time]) > end)]
            plans = plans[card.calendar.periods(plans[time]) > end]
            rows = _stacked(rows, plans[list(dict.fromkeys([*series, time, *card.ahead]))])
        panel = panel_of(rows, self.recipe, (card.calendar, card.seasons))
        asked = _keyed(rows if newer is None else newer, series)
        wanted = _keyed(panel.keys, series).isin(asked).to_numpy()
        if wanted.all():
            self.notes += panel.notes
        else:
            own = rows[_keyed(rows, series).isin(asked)]
            with suppress(WorkbenchError):  # they may be too short alone
                self.notes += panel_of(own, self.recipe, (card.calendar, card.seasons)).notes
            lacking = (name for name, kept in zip(panel.names, wanted, strict=True) if not kept)
            self.notes.append(f"Not in the newer history, and not forecast: {listed(lacking)}.")
        return panel, wanted

    def _read(
        self, rows: Rows, name: str, needed: list[str], reading: Mapping[str, Any]
    ) -> pd.DataFrame:
        """Typed as in training, and after the steps."""
        formats, time = self.card.formats, str(self.recipe.goal.time)
        if odd := [key for key in reading if key not in (*LAYOUT_ORDER, "footer_rows")]:
            raise WorkbenchError(
                f"--{odd[0].removesuffix('s')} does not apply: cells are read as in training."
            )
        if isinstance(rows, Path):
            cells = pd.concat(read_batches(rows, ReadOptions(**reading), list(formats)))
        else:
            (cells,) = FrameSource(rows).batches(list(formats))
        require_columns([each for each in needed if each in formats], cells.columns, name)
        typed, failed = apply_formats(cells, {n: each for n, each in formats.items() if n in cells})
        for column in (each for each in failed if failed[each].any()):
            said = f"{count(int(failed[column].sum()), 'cell')} of `{column}` in {name}"
            example = cells[column][failed[column]].iloc[0]
            said += f" cannot be read as in training, such as `{example}`."
            if column == time or failed[column].mean() > 0.5:
                raise WorkbenchError(said)
            self.notes.append(said)
        typed = series_rows(typed, self.recipe, strict=False)
        require_columns(needed, typed, name)
        if typed[needed[-1]].isna().all():
            raise WorkbenchError(f"No row of {name} has a value in `{needed[-1]}`.")
        return typed


def _name(rows: Rows, argument: str) -> str:
    return rows.name if isinstance(rows, Path) else f"`{argument}`"


def _keyed(rows: pd.DataFrame, series: list[str]) -> pd.Series:
    """One value for each series, however its columns are typed."""
    labels = pd.DataFrame({name: as_levels(rows[name]) for name in series} or {"": 0}, rows.index)
    return pd.util.hash_pandas_object(labels, index=False)


def _continued(
    saved: pd.DataFrame,
    newer: pd.DataFrame,
    series: list[str],
    time: str,
    target: str,
    card: ForecastCard,
) -> pd.DataFrame:
    """The newer rows, after those saved ones of each series that they do not reach back to."""
    known = newer[newer[target].notna()]
    periods = pd.Series(card.calendar.periods(known[time]), known.index)
    starts = _keyed(saved, series).map(periods.groupby(_keyed(known, series)).min())
    return _stacked(
        saved[card.calendar.periods(saved[time]) < starts.fillna(periods.max() + 1)], newer
    )


def _stacked(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    labels = [name for name in first if first[name].dtype == "category"]
    return pd.concat([first, second], ignore_index=True).astype(dict.fromkeys(labels, "category"))
