"""The record of a saved forecast. Its models are fitted anew on the history, so none is stored."""

import json
from pathlib import Path
from typing import Any

from pydantic import Field

from workbench.base.errors import WorkbenchError
from workbench.base.project import Project
from workbench.base.recipe import FORMAT
from workbench.deploy.card import REFIT, STAMP, NewerFormatError, Shipped
from workbench.sources.formats import ColumnFormat
from workbench.tasks.forecast.calendar import Calendar


class ForecastCard(Shipped):
    """An interval reaches so many times its series' noise: `reaches`, for each step."""

    format: int = FORMAT
    stamp: str = Field(pattern=STAMP)
    record: str
    versions: dict[str, str]
    digest: str
    recipe: dict[str, Any]
    formats: dict[str, ColumnFormat]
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
        if (plain := json.loads(path.read_bytes()))["format"] <= FORMAT:
            return ForecastCard.model_validate(plain)
    except (ValueError, RecursionError, KeyError, TypeError):
        raise WorkbenchError(f"{path} is damaged. It was left as it is; {REFIT}") from None
    raise NewerFormatError(f"{path} has format {plain['format']}. Upgrade Workbench to open it.")


def load_forecast(project: Project) -> ForecastCard:
    if card := find_forecast(project):
        return card
    raise WorkbenchError(
        f"{project.folder} has no saved forecast. `workbench run` makes one, with --time and "
        "--horizon."
    )
