"""The stages of a forecast. Data, the steps and the list of runs are those of any project."""

from screens.features.steps import StepsView
from screens.forecast.ahead import ForecastView
from screens.forecast.backtests import BacktestView, SeriesView
from screens.forecast.goal import AheadView, ForecastGoalView, PeriodsView
from screens.forecast.race import ForecastRaceView, InputsView
from screens.models.runs import RunsView

GOAL_VIEWS = [ForecastGoalView, AheadView, PeriodsView]
FEATURES_VIEWS = [InputsView, StepsView]
MODELS_VIEWS = [ForecastRaceView, RunsView]
EVALUATE_VIEWS = [BacktestView, SeriesView]
DEPLOY_VIEWS = [ForecastView]
