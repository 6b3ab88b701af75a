"""Forecasting as a task."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from workbench.base.project import Project
from workbench.base.recipe import Goal, Recipe
from workbench.base.task_type import TaskType
from workbench.checks.inspections import Inspection, Wanted
from workbench.evaluate import holdout_ledger
from workbench.evaluate.attempts import Scorings
from workbench.models.run import Raced, Run
from workbench.problem.analysis import PROBLEM, analysis
from workbench.problem.context import Context
from workbench.sources.table import Table
from workbench.tasks.forecast.catalog import FORECAST_NEEDS, FORECASTERS, PANEL_NEEDS
from workbench.tasks.forecast.suggest import forecast_changes
from workbench.tasks.forecast.wide import wide_changes
from workbench.tasks.task import Answerer, Task

if TYPE_CHECKING:
    from workbench.checks.catalog import Check
    from workbench.deploy.card import Shipped
    from workbench.deploy.serve import Service
    from workbench.evaluate.scores import Scores
    from workbench.export.report.page import Section
    from workbench.models.budget import Budget
    from workbench.tasks.forecast.card import ForecastCard

OPTIONS = {  # of a request
    "by": 'The series columns to keep apart, or "none" for the total of all.',
    "per": 'Totals for each "day", "week", "month", "quarter" or "year", or for "all".',
    "quantiles": "Such as [0.5, 0.95].",
}


class Forecasting(Task):
    name = "forecast"
    verb = "forecast"
    types = (TaskType.FORECASTING,)
    takes = ("history", "future")
    own_keys = ("goal.series", "goal.horizon", "forecast", "output")
    report_needs = ("dismissed", "output")

    def applies(self, recipe: Recipe) -> bool:
        return recipe.goal.forecasts

    def proposal(self, table: Table, goal: Goal) -> dict[str, Any]:
        return forecast_changes(table, goal)

    def reshaping(self, table: Table, recipe: Recipe) -> dict[str, Any]:
        return wide_changes(table, recipe.goal, recipe.data.shape)

    def models(self, kind: TaskType) -> dict[str, str]:
        return FORECASTERS

    def race_needs(self, recipe: Recipe) -> tuple[str, ...]:
        return FORECAST_NEEDS

    def validate(self, context: Context) -> None:
        from workbench.tasks.forecast.race import check_forecast

        check_forecast(context)

    def race(self, context: Context, budget: "Budget | None" = None) -> Raced:
        from workbench.tasks.forecast.reconcile import race_forecasts

        return race_forecasts(context, budget.ends if budget else None)

    def holdout(self, context: Context, run: str, model: str) -> "Scores":
        from workbench.tasks.forecast.evaluation import BACKTESTS

        return context.result(BACKTESTS, run=run, model=model, holdout=True)

    def save(self, context: Context, run: str, model: str, again: bool = False) -> "Shipped":
        from workbench.tasks.forecast.saving import save_forecast

        return save_forecast(context, run, model, again).shipped()

    def scorings(self, context: Context, models: Mapping[str, tuple[Run, str]]) -> Scorings:
        from workbench.tasks.forecast.attempts import scorings

        return scorings(context, models)

    def checks(self) -> Sequence["Check"]:
        from workbench.tasks.forecast.checks import FORECAST_CHECKS

        return FORECAST_CHECKS

    def inspections(self, recipe: Recipe, project: Project | None, run: Run | None) -> Wanted:
        wanted: Wanted = [(SERIES_CHECKS, {})]
        if project and run and run.done and self.owns(run):
            version = [holdout_ledger.models_scored(project)]
            wanted.append((BACKTEST_CHECKS, {"run": run.id, "version": version}))
        return wanted

    def saved(self, project: Project) -> "ForecastCard | None":
        from workbench.tasks.forecast.card import ForecastCard

        return ForecastCard.find(project)

    def answerer(self, project: Project, recipe: Recipe) -> Answerer:
        from workbench.tasks.forecast.forecaster import Forecaster

        return Forecaster.open(project, recipe).answer

    def service(self, project: Project, recipe: Recipe, reasons: int = 0) -> "Service":
        from workbench.deploy.endpoint import tables_service
        from workbench.tasks.forecast.forecaster import Forecaster

        if reasons:
            raise self._lacks("reasons to give")
        forecaster = Forecaster.open(project, recipe)
        return tables_service(forecaster.card, self.takes, forecaster.answer, OPTIONS)

    def sections(self, context: Context, run: Run, model: str) -> list["Section"]:
        from workbench.tasks.forecast.report import sections

        return sections(context, run, model)


@analysis("series-checks", "Checking the series", (*PROBLEM, *PANEL_NEEDS))
def SERIES_CHECKS(context: Context) -> Inspection:
    from workbench.tasks.forecast.checks import inspect_forecast

    return inspect_forecast(context, None)


@analysis("backtest-checks", "Checking the backtests", ("models",))
def BACKTEST_CHECKS(context: Context, *, run: str, version: Sequence[int] = ()) -> Inspection:
    from workbench.tasks.forecast.checks import inspect_forecast

    return inspect_forecast(context, run)
