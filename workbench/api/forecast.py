"""A project's saved forecast, from Python."""

import os
import warnings
from pathlib import Path

import pandas as pd

from workbench.api.findings import Rows, as_source
from workbench.base.project import Project
from workbench.sources.origins import as_file
from workbench.tasks.forecast.card import load_forecast


class Forecast:
    """`load` and `run` return one for a project that forecasts."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._project = Project(Path(folder).expanduser().absolute())
        self._card = load_forecast(self._project)

    def __repr__(self) -> str:
        return f"<Workbench forecast: {self._card.summary}>"

    @property
    def name(self) -> str:
        """Its row on the leaderboard."""
        return self._card.model

    def forecast(self, history: Rows | None = None, future: Rows | None = None) -> pd.DataFrame:
        """What `workbench forecast` writes. Its notes come as warnings."""
        from workbench.tasks.forecast.forecaster import Forecaster

        forecaster = Forecaster.open(self._project, self._project.read_recipe())
        rows = forecaster.forecast(_rows(history), _rows(future))
        for note in forecaster.notes:
            warnings.warn(note, stacklevel=2)
        return rows


def _rows(given: Rows | None) -> pd.DataFrame | Path | None:
    source = None if given is None else as_source(given, "forecast")
    return source if source is None or isinstance(source, pd.DataFrame) else as_file(source)
