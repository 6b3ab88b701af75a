"""Saving a forecast, and making the next periods from its history or from a newer one."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.errors import WorkbenchError
from workbench.base.project import Project
from workbench.base.recipe import Recipe
from workbench.base.text import count, number
from workbench.base.values import Result
from workbench.deploy.card import REFIT, replaceable
from workbench.deploy.destination import predictions_file
from workbench.deploy.writer import as_text, with_times_as_text, write_frame
from workbench.problem.analysis import analysis
from workbench.problem.context import Context
from workbench.sources.containers import file_digest
from workbench.tasks.forecast.backtest import finished, forecast_metric
from workbench.tasks.forecast.card import ForecastCard, load_forecast
from workbench.tasks.forecast.catalog import FORECAST_NEEDS
from workbench.tasks.forecast.evaluation import Raced, reaches_ahead, unknown_ahead
from workbench.tasks.forecast.history import History, Rows
from workbench.tasks.forecast.inputs import Asked, Inputs
from workbench.tasks.forecast.panel import usable_columns
from workbench.tasks.forecast.race import from_record, members_in

OUTPUTS = ("step", "prediction", "lower", "upper")
FIRST_ROWS = 200


class Forecasted(Result):
    """A file of forecasts in brief. `first` holds its first rows, under `header`."""

    is_record = True

    run: str
    model: str
    out: str
    rows: int
    series: int
    header: list[str]
    first: list[list[str]]
    notes: list[str]


@analysis("forecast", "Forecasting", ())
def FORECAST(
    context: Context, *, run: str, model: str, out: str, history: str | None, future: str | None
) -> Forecasted:
    save_forecast(context, run, model)
    forecaster = Forecaster.open(context.home, context.recipe, context.progress)
    newer, plans = (Path(each) if each else None for each in (history, future))
    return forecaster.write(Path(out), newer, plans)


def save_forecast(context: Context, run_id: str, model: str, again: bool = False) -> ForecastCard:
    """Make a row of a run the project's saved forecast. The card is written last."""
    project, raced = context.home, Raced.open(context, run_id)
    card = replaceable(lambda: ForecastCard.find(project), again)
    if card and not again and card.is_of(raced.run, model) and card.history_path(project).exists():
        return card
    table = raced.context.table
    history = usable_columns(table, raced.context.recipe)
    weights, whole = members_in(raced.run.entry(model))
    card = ForecastCard.of(
        raced.context,
        raced.run,
        model,
        formats={name: table.formats[name] for name in history},
        calendar=raced.panel.calendar,
        seasons=list(raced.panel.seasons),
        repeats=raced.panel.repeats,
        ahead=list(raced.panel.ahead),
        weights=weights,
        whole=whole,
        reaches=raced.test.reaches(raced.predicted(model)).tolist(),
    )
    with project.replacing(card.history_path(project)) as scratch:
        history.to_parquet(scratch, index=False)
    card.write(project)
    project.sweep(card.manifest(project).parent, ".parquet", keep=[card.stamp])
    return card


@dataclass(eq=False)
class Forecaster:
    """`recipe` is the forecast's own. `notes` has what there is to say of the last one made."""

    project: Project
    card: ForecastCard
    recipe: Recipe
    current: Recipe
    saved_rows: pd.DataFrame
    progress: Callable[[float, str], None]
    notes: list[str] = field(default_factory=list)

    @classmethod
    def open(
        cls,
        project: Project,
        current: Recipe,
        progress: Callable[[float, str], None] = lambda share, message: None,
    ) -> "Forecaster":
        card = load_forecast(project)
        recipe = card.recorded_recipe().edit({"forecast.repeats": card.repeats})
        try:
            rows = pd.read_parquet(path := card.history_path(project))
        except (OSError, ValueError) as error:
            raise WorkbenchError(f"{path} is missing or damaged. {REFIT}") from error
        return cls(project, card, recipe, current, rows, progress)

    def answer(self, tables: Mapping[str, Rows]) -> tuple[pd.DataFrame, list[str]]:
        return self.forecast(tables.get("history"), tables.get("future")), self.notes

    def forecast(
        self,
        history: Rows | None = None,
        future: Rows | None = None,
        reading: Mapping[str, Any] | None = None,
    ) -> pd.DataFrame:
        """The series and the time, then `OUTPUTS`. `reading` says how `history` is laid out."""
        self.notes = self._cautions(history is None)
        known = History(self.card, self.recipe, self.saved_rows, self.notes)
        panel, wanted = known.panel(history, future, reading or {})
        for name, (series, period) in unknown_ahead(panel, wanted).items():
            raise WorkbenchError(
                f"`{name}` is known ahead, and has no value for {panel.names[series]} at "
                f"{panel.label(period)}. Give the periods to forecast with --future FILE."
            )
        inputs, card, origins = Inputs(panel), self.card, panel.origins
        squared = forecast_metric(self.recipe).name == "rmse"
        predicted = from_record(inputs, card.weights, card.whole, squared, origins, self.progress)
        reaches = reaches_ahead(inputs, predicted, np.array(card.reaches))
        lower = finished(inputs, (predicted - reaches)[None], origins[None], False)[0]
        asked = Asked.ahead_of(origins, panel.horizon)
        rows = panel.keys.iloc[asked.series].reset_index(drop=True)
        rows[str(self.recipe.goal.time)] = panel.calendar.times(panel.first + asked.target)
        rows = rows.rename(columns={name: f"input_{name}" for name in OUTPUTS})
        made = (asked.step, predicted, lower, predicted + reaches)
        rows = rows.assign(
            **{name: np.ravel(each) for name, each in zip(OUTPUTS, made, strict=True)}
        )
        if np.isnan(card.reaches).any():
            self.notes.append("There were too few backtests to give intervals.")
        return rows[wanted[asked.series]].reset_index(drop=True)

    def _cautions(self, is_own_history: bool) -> list[str]:
        recorded, cautions = self.card.recorded_recipe(), []
        if recorded.fingerprint(FORECAST_NEEDS) != self.current.fingerprint(FORECAST_NEEDS):
            cautions.append("The recipe has changed since the forecast was saved.")
        with suppress(OSError, WorkbenchError):
            if (
                is_own_history
                and file_digest(path := Path(self.current.data.path)) != self.card.digest
            ):
                cautions.append(
                    f"{path.name} has changed. To forecast from it, give it as --history."
                )
        return cautions

    def write(
        self,
        out: Path | None,
        history: Path | None = None,
        future: Path | None = None,
        reading: Mapping[str, Any] | None = None,
    ) -> Forecasted:
        """Without `out`, to standard output."""
        inputs = filter(None, (history, future))
        destination = predictions_file(out, self.project, self.current, *inputs) if out else None
        rows = self.forecast(history, future, reading)
        if formulas := write_frame(rows, destination):
            self.notes.append(f"A spreadsheet would run {count(formulas, 'cell')} as a formula.")
        head = with_times_as_text(rows).head(FIRST_ROWS)
        shown = [
            head[n].map(number) if n in OUTPUTS else as_text(head[n]).to_pylist() for n in head
        ]
        return Forecasted(
            run=self.card.run,
            model=self.card.model,
            out=str(out or "standard output"),
            rows=len(rows),
            series=len(rows) // (self.recipe.goal.horizon or 1),
            header=list(rows),
            first=[list(row) for row in zip(*shown, strict=True)],
            notes=self.notes,
        )
