"""The rows and columns of a table that a forecast reads."""

import pandas as pd

from workbench.base.errors import WorkbenchError, listed, require_columns
from workbench.base.recipe import Recipe
from workbench.base.step_context import StepContext
from workbench.estimators.steps.pipeline import transformers_of
from workbench.estimators.steps.population import UnlearntView
from workbench.estimators.steps.transformer import RowSelector, step_failure
from workbench.sources.summaries import FIRST_EASTERN
from workbench.sources.table import Table
from workbench.sources.zones import UTC, may_be_midnights

UNSUITED = ("group", "weight", "exposure", "monotone", "transform")


def series_rows(frame: pd.DataFrame, recipe: Recipe, strict: bool = True) -> pd.DataFrame:
    """The rows after the steps, of which a forecast takes those that learn nothing."""
    if not recipe.steps:
        return frame

    view = UnlearntView(frame, strict)
    for step in transformers_of(recipe.steps, StepContext(recipe.goal.target)):
        try:
            if isinstance(step, RowSelector):
                if strict or step.judges_new_rows(view.frame):
                    view.require(step)
                    view.frame = view.frame[step.fit(view.frame).keep(view.frame)]
            elif step.looks_around() or step.learns(view.frame):
                raise WorkbenchError("A forecast makes its own lags and scales. Remove the step.")
            else:
                view.follow(step)
        except WorkbenchError as error:
            raise step_failure(step, error) from None
    return view.frame


def require_a_forecast(table: Table, recipe: Recipe) -> None:
    goal = recipe.goal
    for key, what in (
        ("target", "column to forecast"),
        ("time", "time column"),
        ("horizon", "horizon, in periods"),
    ):
        if not getattr(goal, key):
            raise WorkbenchError(f"A forecast needs a {what} (`goal.{key}`, or --{key}).")
    roles = [str(goal.target), str(goal.time), *goal.series]
    require_columns([*roles, *goal.unavailable], table.frame, table.path.name)
    if len(set(roles)) < len(roles):
        raise WorkbenchError("The target, the time and the series must be different columns.")
    if unsuited := [f"goal.{key}" for key in UNSUITED if getattr(goal, key)]:
        raise WorkbenchError(f"A forecast takes no {listed(unsuited)}.")
    if recipe.data.related or recipe.tuning or recipe.models.params:
        raise WorkbenchError("A forecast takes no related tables, tuning or parameters.")
    if table.sample:
        raise WorkbenchError(
            "A forecast needs every row in memory. Add them up in a query, or use --sample 0."
        )


def require_certain_days(table: Table, time: str) -> None:
    """East of UTC, a midnight that is given in UTC has the date of the day before."""
    if table.options.zone or table.zone != UTC or table.kinds.get(time) != "datetime":
        return
    known = table.frame[time].dropna()
    if may_be_midnights(known, UTC) and known.dt.hour.min() * 3600 >= FIRST_EASTERN:
        raise WorkbenchError(
            f"`{time}` is at {known.iloc[0]:%H:%M} in UTC, which may be a local midnight, and then "
            "each date is a day early. Set `data.zone` (--zone) to the zone of its days, such as "
            "Europe/Berlin or Asia/Tokyo, or to UTC if the dates are right."
        )


def usable_columns(table: Table, recipe: Recipe) -> pd.DataFrame:
    goal = recipe.goal
    named = {
        goal.target,
        goal.time,
        *goal.series,
        *(n for s in recipe.steps for n in s.build().named()),
    }
    unused = [n for n, kind in table.kinds.items() if kind in ("id", "empty", "text")]
    return table.as_read.frame.drop(columns=[name for name in unused if name not in named])


def stacked(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    labels = [name for name in first if first[name].dtype == "category"]
    return pd.concat([first, second]).astype(dict.fromkeys(labels, "category"))
