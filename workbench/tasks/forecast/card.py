"""The record of a saved forecast. Its models are fitted anew on the history, so none is stored."""

from pathlib import Path

from workbench.base.errors import WorkbenchError
from workbench.base.project import Project
from workbench.deploy.card import SavedModel
from workbench.tasks.forecast.calendar import Calendar
from workbench.tasks.forecast.reconcile import Method


class ForecastCard(SavedModel, Method):
    """Beside it are the history, and what the model forecast from the backtests' `origins`.

    One saved without backtests has `reaches`: for each step, its interval over its series' noise.
    """

    FOLDER = "forecast"

    calendar: Calendar
    seasons: list[int]
    repeats: str
    zeros: bool = False  # whether a period with no row is zero
    ahead: list[str]  # the columns that are known ahead
    metric: str = ""
    origins: list[int] = []
    reaches: list[float] = []

    def history_path(self, project: Project) -> Path:
        return self.path(project, "parquet")

    def backtests_path(self, project: Project) -> Path:
        return self.path(project, "backtests.parquet")


def load_forecast(project: Project) -> ForecastCard:
    if card := ForecastCard.find(project):
        return card
    raise WorkbenchError(
        f"{project.folder} has no saved forecast. `workbench run` makes one, with --time and "
        "--horizon."
    )
