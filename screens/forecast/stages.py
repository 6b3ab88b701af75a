"""The stages of a forecast."""

from screens.data.stage import data_stage
from screens.deploy.export import ExportView
from screens.deploy.saved import is_deployed
from screens.features.steps import StepsView, steps_run
from screens.forecast.ahead import ForecastView
from screens.forecast.backtests import BacktestView, SeriesView
from screens.forecast.goal import AheadView, ForecastGoalView, PeriodsView
from screens.forecast.holidays import HolidaysView
from screens.forecast.race import ForecastRaceView, InputsView
from screens.forecast.total import TotalView
from screens.models.runs import RunsView
from screens.stages import Stage, TaskScreens, has_model, is_raced

EXPORT_HELP = """The report has the total, the largest and the worst series, and the backtests.
    It shows the holdout only if you already have. It names series, and plots their values.

    The server answers POST /predict with the next periods of every series. Its body may give
    "history", the latest rows, and "future", the columns that are known ahead; also "by", "per" and
    "quantiles". GET /health says that it is up."""

SCREENS = TaskScreens(
    [
        Stage("goal", [ForecastGoalView, AheadView, PeriodsView, HolidaysView]),
        data_stage(),
        Stage("features", [InputsView, StepsView], steps_run),
        Stage("models", [ForecastRaceView, RunsView], is_raced),
        Stage("evaluate", [TotalView, BacktestView, SeriesView], has_model),
        Stage("deploy", [ForecastView, ExportView], is_deployed),
    ],
    help={ExportView: EXPORT_HELP},
)
