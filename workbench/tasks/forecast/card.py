"""The record of a saved forecast. Its models are fitted anew on the history, so none is stored."""

from pathlib import Path

from workbench.base.errors import WorkbenchError
from workbench.base.project import Project
from workbench.deploy.card import REFIT, SavedModel
from workbench.saved.translation import NewerFormatError, read_manifest
from workbench.tasks.forecast.calendar import Calendar


class ForecastCard(SavedModel):
    """An interval reaches so many times its series' noise: `reaches`, for each step."""

    calendar: Calendar
    seasons: list[int]
    repeats: str
    ahead: list[str]  # the columns that are known ahead
    weights: dict[str, float]
    whole: bool
    reaches: list[float]

    def history_path(self, project: Project) -> Path:
        return forecast_path(project).with_name(f"{self.stamp}.parquet")


def forecast_path(project: Project) -> Path:
    return project.folder / "forecast" / "manifest.json"


def find_forecast(project: Project) -> ForecastCard | None:
    if not (path := forecast_path(project)).exists():
        return None
    try:
        return ForecastCard.model_validate(read_manifest(path))
    except NewerFormatError:
        raise
    except (ValueError, RecursionError, KeyError, TypeError):
        raise WorkbenchError(f"{path} is damaged. It was left as it is; {REFIT}") from None


def load_forecast(project: Project) -> ForecastCard:
    if card := find_forecast(project):
        return card
    raise WorkbenchError(
        f"{project.folder} has no saved forecast. `workbench run` makes one, with --time and "
        "--horizon."
    )
