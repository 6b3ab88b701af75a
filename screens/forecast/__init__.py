"""The stages of a forecast. Data, the steps and the list of runs are those of any project."""

from screens.features.steps import StepsView
from screens.forecast.ahead import ForecastView
from screens.forecast.backtests import BacktestView, SeriesView
from screens.forecast.goal import AheadView, ForecastGoalView, PeriodsView
from screens.forecast.race import ForecastRaceView, InputsView
from screens.models.runs import RunsView
from screens.view import View

VIEWS: dict[str, list[type[View]]] = {
    "goal": [ForecastGoalView, AheadView, PeriodsView],
    "features": [InputsView, StepsView],
    "models": [ForecastRaceView, RunsView],
    "evaluate": [BacktestView, SeriesView],
    "deploy": [ForecastView],
}
