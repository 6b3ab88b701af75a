"""The history that a saved forecast starts from: its own rows, with newer ones and with plans."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from workbench.base.columns import as_floats, as_levels
from workbench.base.errors import WorkbenchError, listed, require_columns
from workbench.base.read_options import LAYOUT_ORDER, ReadOptions
from workbench.base.recipe import Recipe
from workbench.base.text import count
from workbench.sources.as_of import DAY
from workbench.sources.batches import apply_formats, formats_for, read_batches
from workbench.sources.formats import cell_text
from workbench.sources.shaping import queried_cells
from workbench.sources.source import FrameSource
from workbench.sources.times import columns_of, require_no_stray
from workbench.tasks.forecast.aggregation import RARE, Aggregation
from workbench.tasks.forecast.card import ForecastCard
from workbench.tasks.forecast.grid import Layout
from workbench.tasks.forecast.panel import Panel, panel_of
from workbench.tasks.forecast.rows import series_rows, stacked

Rows: TypeAlias = Path | pd.DataFrame
MISTYPED = 300  # days; a lone date so long after the saved ones has the wrong year
LATELY, CHANCE = 60, 0.001  # periods; that a series with no newer row has merely had none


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
        goal = self.recipe.goal
        target, time, series = str(goal.target), str(goal.time), list(goal.series)
        saved = series_rows(self.saved_rows, self.recipe).dropna(subset=time)
        if history is None:
            # A forecast that was saved with no backtests knew no closed or unfinished periods.
            panel = self._laid_out(saved, self._plans(future, saved), not self.card.origins)
            self.notes += panel.notes
            return panel, np.ones(len(panel.keys), bool)
        name = _name(history, "history")
        newer = self._read(history, name, [*series, time, target], reading)
        old, new = self._placed(saved), self._placed(newer).dropna(subset="time")
        self._require_the_calendar(old, new, name)
        rows = stacked(saved[~self._replaced(old, new)], newer)
        panel = self._laid_out(rows, self._plans(future, rows))
        old, new, keys = old.dropna(), new.dropna(), _keyed(panel.keys, series)
        wanted = keys.isin(_keyed(newer, series)).to_numpy()
        if panel.zeros:
            panel, wanted = self._without_false_zeros(panel, wanted, old, new)
        if wanted.all():
            self.notes += panel.notes
        else:
            own = rows[_keyed(rows, series).isin(keys[wanted]).to_numpy()]
            with suppress(WorkbenchError):  # they may be too short alone
                self.notes += self._laid_out(own, None).notes
            lacking = (name for name, kept in zip(panel.names, wanted, strict=True) if not kept)
            self.notes.append(f"Not in the newer history, and not forecast: {listed(lacking)}.")
        return panel, wanted

    @property
    def _zeros(self) -> bool:
        return self.card.zeros or self.recipe.forecast.gaps == "zero"

    def _laid_out(
        self, rows: pd.DataFrame, plans: pd.DataFrame | None, every_period: bool = False
    ) -> Panel:
        card = self.card
        aggregation = Aggregation(card.repeats, self._zeros)
        like = Layout(card.calendar, tuple(card.seasons), aggregation, every_period)
        format = card.formats.get(str(self.recipe.goal.time))
        return panel_of(rows, card.recorded_recipe(), like, format, plans)

    def _plans(self, future: Rows | None, rows: pd.DataFrame) -> pd.DataFrame | None:
        if future is None:
            return None
        name, ahead = _name(future, "future"), self.card.ahead
        time, series = str(self.recipe.goal.time), list(self.recipe.goal.series)
        if not ahead:
            raise WorkbenchError(f"{name} is for columns that are known ahead, and there are none.")
        plans = self._read(future, name, [time], {})
        require_columns(ahead, plans, name)
        if absent := [column for column in series if column not in plans]:
            plans = plans.merge(rows[absent].drop_duplicates(), how="cross")  # for every series
        return plans[list(dict.fromkeys([*series, time, *ahead]))]

    def _placed(self, rows: pd.DataFrame) -> pd.DataFrame:
        goal = self.recipe.goal
        return pd.DataFrame(
            {
                "series": _keyed(rows, list(goal.series)),
                "period": self.card.calendar.periods(rows[goal.time]),
                "time": rows[goal.time],
                "y": as_floats(rows[goal.target]),
            }
        )

    def _require_the_calendar(self, old: pd.DataFrame, new: pd.DataFrame, name: str) -> None:
        """Refuse newer rows that the saved periods would misplace."""
        calendar, time = self.card.calendar, str(self.recipe.goal.time)
        old, new = old.dropna(), new.dropna()
        if new.empty:
            raise WorkbenchError(f"No row of {name} has both a time and a value.")
        if calendar.is_dated:
            beyond = (new["time"].max() - old["time"].max()).days
            before = (old["time"].min() - new["time"].min()).days
            if new["time"].nunique() > 3 or max(beyond, before) > MISTYPED:
                both = pd.concat([new["time"], old["time"]])
                require_no_stray(
                    both.rename(time), name, 2 if name.endswith((".csv", ".tsv")) else None
                )
        distinct = new.drop_duplicates(["series", "time"])
        odd = distinct["time"][calendar.is_closed(distinct["time"])]
        if calendar.regular and (self.card.repeats != "sum" or calendar.seconds > DAY):
            finer = distinct["time"][distinct.duplicated(["series", "period"])]
            odd = finer if len(finer) > len(distinct) / 3 else odd
        if odd.nunique() > max(RARE * distinct["time"].nunique(), 1):
            raise WorkbenchError(
                f"`{time}` came {calendar.words} when the forecast was saved, and {name} has "
                f"times between those, such as {cell_text(odd.iloc[0])}. Run the forecast again "
                "on all the rows."
            )

    def _replaced(self, old: pd.DataFrame, new: pd.DataFrame) -> np.ndarray:
        """The saved rows that the newer ones stand for.

        A value replaces that of its period. Where rows are gathered, it is those of the same day
        from the first newer time to the last, so an afternoon leaves its morning alone.
        """
        calendar, known = self.card.calendar, new.dropna()
        cell = ["series", "period"]
        is_plan = old["y"].isna().to_numpy() & _among(old, new, cell)
        is_given = old["series"].isin(known["series"])
        times = old[is_given].dropna()["time"]
        is_inside = times.between(known["time"].min(), known["time"].max()).all()
        if is_inside and times.isin(known["time"]).mean() > 0.5:  # the whole table, anew
            return np.asarray(is_given)
        if calendar.regular:
            replaced = _among(old, known, cell)
        else:
            old, known = (rows.assign(day=rows["time"].dt.normalize()) for rows in (old, known))
            days = known.groupby(["series", "day"])["time"].agg(["min", "max"])
            found = old.join(days, on=["series", "day"])
            replaced = found["time"].between(found["min"], found["max"]).to_numpy()
        return np.asarray((replaced & ~self._is_continued(old, known)) | is_plan)

    def _is_continued(self, old: pd.DataFrame, new: pd.DataFrame) -> np.ndarray:
        """The saved lines of the last time, if the newer ones begin there and are other lines."""
        end = old.dropna()["time"].max()
        is_last = (old["time"] == end).to_numpy()
        are_lines = self._zeros and old.duplicated(["series", "period"]).mean() >= RARE
        if not are_lines or new["time"].min() != end:
            return np.zeros(len(old), bool)
        lines = [rows[rows["time"] == end].value_counts(["series", "y"]) for rows in (old, new)]
        again = np.minimum(lines[0], lines[1].reindex(lines[0].index, fill_value=0)).sum()
        return np.asarray(is_last & (again <= lines[0].sum() / 2))

    def _without_false_zeros(
        self, panel: Panel, given: np.ndarray, old: pd.DataFrame, new: pd.DataFrame
    ) -> tuple[Panel, np.ndarray]:
        """No row means zero, but not in a stretch or a series that the newer rows leave out."""
        end, start = (
            int(each) - panel.first for each in (old["period"].max(), new["period"].min())
        )
        values, added = panel.values.copy(), max(panel.periods - 1 - end, 0)
        empty_share = (np.nan_to_num(values[:, : end + 1]) == 0)[:, -LATELY:].mean(axis=1)
        wanted = given | (empty_share**added > CHANCE)
        values[~wanted, end + 1 :] = np.nan
        skipped = start - end - 1
        if skipped > np.diff(np.unique(old["period"])).max(initial=1):
            values[:, end + 1 : start] = np.nan
            self.notes.append(
                f"{count(skipped, panel.calendar.noun)} between the saved rows and the newer "
                "ones: imputed, and not taken as zero."
            )
        return replace(panel, values=values), wanted

    def _read(
        self, rows: Rows, name: str, needed: list[str], reading: Mapping[str, Any]
    ) -> pd.DataFrame:
        """Typed as in training, and after the steps."""
        formats, time = self.card.formats, str(self.recipe.goal.time)
        reading, shaping = dict(reading), self.card.shaping
        query = reading.pop("query", None)
        if odd := [key for key in reading if key not in (*LAYOUT_ORDER, "footer_rows")]:
            raise WorkbenchError(
                f"--{odd[0].removesuffix('s')} does not apply: cells are read as in training."
            )
        header = shaping.header(formats)
        if isinstance(rows, Path):
            cells = pd.concat(read_batches(rows, ReadOptions(**reading), header))
        else:
            (cells,) = FrameSource(rows).batches(header)
        own = [c for each in needed if each in formats for c in columns_of(each, formats[each])]
        if query and query not in self.recipe.data.queries:  # the model's own is run in any case
            cells = queried_cells(cells, shaping.formats or formats, query)
        # Plans have no target, so they may be rows that the queries could not have made.
        if needed != [time] or set(shaping.needs([*own, *self.card.ahead])) <= set(cells):
            cells = shaping.cells(cells, name, own, self.notes)
        require_columns(own, cells.columns, name)
        typed, failed = apply_formats(cells, formats_for(formats, cells.columns))
        for column in (each for each in failed if failed[each].any()):
            said = f"{count(int(failed[column].sum()), 'cell')} of `{column}` in {name}"
            example = cells[column][failed[column]].iloc[0]
            said += f" cannot be read as in training, such as `{example}`."
            if (dayfirst := formats[column].dayfirst) is not None:
                said += f" The saved dates have the {'day' if dayfirst else 'month'} first."
            elif formats[column].kind == "datetime":
                said += " No order of day and month was saved, so write dates as 2024-01-31."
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


def _among(rows: pd.DataFrame, others: pd.DataFrame, columns: list[str]) -> np.ndarray:
    return pd.MultiIndex.from_frame(rows[columns]).isin(pd.MultiIndex.from_frame(others[columns]))
