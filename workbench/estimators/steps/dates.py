"""Steps for time: the parts of a date, and values from earlier rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from workbench.base.columns import (
    DATE_FIELDS,
    as_floats,
    as_kind,
    column_kind,
    date_part,
    require_room,
    with_columns,
)
from workbench.base.errors import WorkbenchError, require_columns
from workbench.base.step import ColumnStep, Several
from workbench.estimators.codegen import Script
from workbench.estimators.steps.transformer import (
    StatelessTransformer,
    StepTransformer,
    ordered_source,
)
from workbench.sources.as_of import preceding

Part = Literal["year", "quarter", "month", "day", "weekday", "dayofyear", "hour", "minute"]
USUAL_DATE_PARTS = ("year", "month", "day", "weekday", "hour")
Periods = Several[Annotated[int, Field(ge=1, le=1_000_000)]]


@dataclass(eq=False, repr=False, kw_only=True)
class DatePartsExtractor(StatelessTransformer):
    op = "date_parts"
    accepts = ("date",)

    parts: list[str] | None = None
    keep: bool = False

    def _fit(self, X: pd.DataFrame, y: Any) -> None:
        require_room(len(self.columns_) * len(self.parts or USUAL_DATE_PARTS), len(X))

    def _transform(self, X: pd.DataFrame) -> pd.DataFrame:
        added = {
            f"{name} {part}": date_part(X[name], part)
            for name in self.columns_
            for part in self.parts or USUAL_DATE_PARTS
        }
        return with_columns(X, added=added, removed=() if self.keep else self.columns_)

    def source(self, script: Script) -> list[str]:
        lines = [
            f'rows[f"{{name}} {part}"] = rows[name].dt.{DATE_FIELDS.get(part, part)}.astype(float)'
            for part in self.parts or USUAL_DATE_PARTS
        ]
        if not self.keep:
            lines.append("del rows[name]")
        return script.for_each_column(self.columns_, *lines)


class DateParts(ColumnStep):
    transformer = DatePartsExtractor
    title = "Date parts"
    family = "Processing"
    does = "Replaces a date with its year, month, day, weekday (Monday is 0) and hour."
    hurts = "the rows span less than a cycle: one December says little about the next."

    op: Literal["date_parts"] = "date_parts"
    parts: Several[Part] | None = Field(
        None, min_length=1, description="Also quarter, dayofyear, minute. Left out: the five above."
    )
    keep: bool = Field(False, title="Keep original", description="Keep the date beside its parts.")


def before_gap(past: pd.Series, groups: Any, times: pd.Series, gap: int) -> pd.Series:
    """For each row, what `past` was at its group's first row within `gap` periods before it."""
    rows = pd.DataFrame({"group": groups, "period": times.rank(method="dense")}).loc[past.index]
    rows = rows.dropna().sort_values("period", kind="stable")
    firsts, asked = rows.assign(past=past).drop_duplicates(["group", "period"]), rows.copy()
    asked["period"] -= gap
    found = pd.merge_asof(asked, firsts, on="period", by="group", direction="forward")
    return found["past"].set_axis(rows.index)


@dataclass(eq=False, repr=False, kw_only=True)
class PastValues(StepTransformer):
    """Columns worked out from earlier rows before the split, and only revealed in a fold."""

    prefers = ("number",)
    takes_target = True
    adds_history = True

    periods: Sequence[int] = (1,)

    def from_past(
        self, column: pd.Series, start: np.ndarray, end: np.ndarray
    ) -> Iterator[tuple[str, Any]]:
        """Each output's suffix and values. Row i may use the rows from start[i] up to end[i]."""
        raise NotImplementedError

    def history(self, frame: pd.DataFrame, order: pd.DataFrame) -> dict[str, Any]:
        target = self.roles.target
        require_columns(self.named(), frame.columns, "the table, which must bring its history")
        names = self.choose(frame)
        if target in names and not self.roles.scheme.time:
            raise WorkbenchError(
                f"Past values of the target `{target}` need a time column. With random folds "
                "they would put the scored rows' answers into the training rows."
            )
        require_room(len(names) * len(self.periods), len(frame))
        rows, here = order["row"].to_numpy(), np.arange(len(order))
        new_group = order["group"].diff().ne(0).to_numpy()
        start = np.maximum.accumulate(np.where(new_group, here, 0))
        # The target of a row in the same period, or in the gap, is as unknown as this row's own.
        delay, period = self.roles.label_delay, order["period"].to_numpy()
        moment = np.cumsum(new_group) * (period.max(initial=0) + delay + 2) + period
        first_unknown = np.searchsorted(moment, moment - delay)
        back, history = np.argsort(rows), {}
        for name in names:
            end = first_unknown if name == target else here
            for suffix, values in self.from_past(frame[name].iloc[rows], start, end):
                history[self.hidden(f"{name} {suffix}")] = values[back]
        return history

    def revealed(self, X: pd.DataFrame) -> list[str]:
        prefix = self.hidden("")
        return [name.removeprefix(prefix) for name in X if name.startswith(prefix)]

    def reveal(self, X: pd.DataFrame) -> pd.DataFrame:
        return with_columns(X, added={name: X[self.hidden(name)] for name in self.revealed(X)})

    def _fit(self, X: pd.DataFrame, y: Any) -> None:
        self.history_ = {name: column_kind(X[self.hidden(name)]) for name in self.revealed(X)}

    def _transform(self, X: pd.DataFrame) -> pd.DataFrame:
        if absent := [name for name in self.history_ if self.hidden(name) not in X]:
            raise WorkbenchError(f"`{absent[0]}` needs earlier rows, and these came without any.")
        added = {name: as_kind(X[self.hidden(name)], kind) for name, kind in self.history_.items()}
        return with_columns(X, added=added)

    def past_source(self, script: Script, column: str, periods: int) -> tuple[str, str]:
        """What `from_past` yields, as code. `column` is in order, and perhaps grouped."""
        raise NotImplementedError

    def history_source(self, script: Script) -> list[str]:
        lines = ordered_source(script)
        for name in self.columns_:
            for periods in self.periods:
                suffix, past = self.past_source(script, f"ordered[{script(name)}]", periods)
                if name == self.roles.target and self.roles.label_delay:
                    group = f"rows[{script(script.group)}]" if script.group else "0"
                    timing = f"{group}, rows[{script(script.time)}], {self.roles.label_delay}"
                    past = f"{script(before_gap)}({past}, {timing})"
                elif name == self.roles.target:  # which is unknown for its whole period
                    keys = (f"rows[{script(key)}]" for key in (script.group, script.time) if key)
                    past += f'.groupby([{", ".join(keys)}]).transform("first", skipna=False)'
                lines.append(f"rows[{script(f'{name} {suffix}')}] = {past}")
        return script.for_each_frame(*lines)

    def source(self, script: Script) -> list[str]:
        moves = {self.carried(name): name for name in self.history_}
        return script.replace_frames(f"rows.rename(columns={script(moves)})")


class Lags(PastValues):
    op = "lag"
    accepts = ("number", "category", "date")

    def from_past(
        self, column: pd.Series, start: np.ndarray, end: np.ndarray
    ) -> Iterator[tuple[str, Any]]:
        values = pd.array(as_floats(column), float) if column.dtype.kind in "biuf" else column.array
        oldest = preceding(np.arange(len(column)), start, end, [("min", n) for n in self.periods])
        for periods, at in zip(self.periods, oldest, strict=True):
            source = np.where(at == end - periods, at, -1).astype(int)
            yield f"lag {periods}", values.take(source, allow_fill=True)

    def past_source(self, script: Script, column: str, periods: int) -> tuple[str, str]:
        return f"lag {periods}", f"{column}.shift({periods})"


class Lag(ColumnStep):
    transformer = Lags
    title = "Lag"
    family = "Processing"
    does = "Adds the value from some rows earlier, in time order within each group."
    hurts = "that value is not yet known when you predict. New files must bring their history."

    op: Literal["lag"] = "lag"
    periods: Periods = Field((1,), min_length=1, description="How many rows back: 1, 7, 28.")

    def summary(self) -> str:
        return f"{', '.join(map(str, self.periods))} back: {super().summary()}"


def steadied(means: Any) -> Any:
    """Rounded to 11 digits, which the order of adding does not reach."""
    fraction, exponent = np.frexp(means)
    return np.ldexp(np.rint(fraction * 2**38), exponent - 38)


class RollingMeans(PastValues):
    op = "rolling"
    accepts = ("number",)

    def from_past(
        self, column: pd.Series, start: np.ndarray, end: np.ndarray
    ) -> Iterator[tuple[str, Any]]:
        means = preceding(as_floats(column), start, end, [("mean", n) for n in self.periods])
        for periods, values in zip(self.periods, means, strict=True):
            yield f"mean of last {periods}", steadied(values)

    def past_source(self, script: Script, column: str, periods: int) -> tuple[str, str]:
        mean = f"lambda values: values.rolling({periods}, min_periods=1).mean().shift()"
        apply = "transform" if script.group else "pipe"
        return f"mean of last {periods}", f"{column}.{apply}({mean}).pipe({script(steadied)})"


class Rolling(ColumnStep):
    transformer = RollingMeans
    title = "Rolling mean"
    family = "Processing"
    does = "Adds the mean of the rows just before this one, in time order within each group."
    hurts = "things change faster than the window. New files must bring their history."

    op: Literal["rolling"] = "rolling"
    periods: Periods = Field((7,), min_length=1, description="How many rows to average: 7, 28.")

    def summary(self) -> str:
        return f"last {', '.join(map(str, self.periods))}: {super().summary()}"
