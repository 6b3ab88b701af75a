"""The record of a saved forecast. Its models are fitted anew on the history, so none is stored."""

from pathlib import Path

from workbench.base.errors import WorkbenchError
from workbench.base.project import Project
from workbench.deploy.card import SavedModel
from workbench.tasks.forecast.calendar import Calendar


class ForecastCard(SavedModel):
    """An interval reaches so many times its series' noise: `reaches`, for each step."""

    FOLDER = "forecast"

    calendar: Calendar
    seasons: list[int]
    repeats: str
    ahead: list[str]  # the columns that are known ahead
    weights: dict[str, float]
    whole: bool
    reaches: list[float]

    def history_path(self, project: Project) -> Path:
        return self.path(project, "parquet")


def load_forecast(project: Project) -> ForecastCard:
    if card := ForecastCard.find(project):
        return card
    raise WorkbenchError(
        f"{project.folder} has no saved forecast. `workbench run` makes one, with --time and "
        "--horizon."
    )
