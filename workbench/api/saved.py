"""The saved model of a task that answers whole tables, such as a forecast."""

import os
import warnings
from pathlib import Path

import pandas as pd

from workbench.api.findings import Rows, as_source
from workbench.base.errors import WorkbenchError, listed
from workbench.base.project import Project
from workbench.sources.origins import as_file
from workbench.tasks.catalog import saved_task


class Saved:
    """What `load` and `run` return for a task with no class of its own."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._project = Project(Path(folder).expanduser().absolute())
        self._task = saved_task(self._project, self._project.read_recipe())
        self._card = self._task.require_saved(self._project)

    def __repr__(self) -> str:
        return f"<Workbench {self._task.name}: {self._card.summary}>"

    @property
    def name(self) -> str:
        """Its row on the leaderboard."""
        return self._card.model

    def answer(self, **tables: Rows | None) -> pd.DataFrame:
        """For frames or paths, by the names that the task takes. Its notes come as warnings."""
        if not tables.keys() <= set(self._task.takes):
            raise WorkbenchError(f"It takes only {listed(self._task.takes)}.")
        given = {}
        for name, rows in tables.items():
            if rows is not None:
                source = as_source(rows, self._task.name)
                given[name] = source if isinstance(source, pd.DataFrame) else as_file(source)
        answer, notes = self._task.answerer(self._project, self._project.read_recipe())(given)
        for note in notes:
            warnings.warn(note, stacklevel=3)
        return answer


class Forecast(Saved):
    """`load` and `run` return one for a project that forecasts."""

    def forecast(self, history: Rows | None = None, future: Rows | None = None) -> pd.DataFrame:
        """What `workbench forecast` writes. Its notes come as warnings."""
        return self.answer(history=history, future=future)
