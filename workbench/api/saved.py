"""The saved model of a task that answers whole tables, such as a forecast."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from workbench.api.findings import Rows, as_source
from workbench.base.errors import WorkbenchError, listed
from workbench.base.findings import SEVERITIES, Finding, Severity, at_least
from workbench.base.project import Project
from workbench.base.recipe import Per
from workbench.checks.decay import Decay
from workbench.sources.origins import as_file
from workbench.tasks.catalog import saved_task
from workbench.tasks.forecast.forecaster import Forecaster, as_asked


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
        given = {name: self._table(rows) for name, rows in tables.items() if rows is not None}
        answer, notes = self._task.answerer(self._project, self._project.read_recipe())(given)
        _warn(notes)
        return answer

    def _table(self, rows: Rows) -> pd.DataFrame | Path:
        source = as_source(rows, self._task.name)
        return source if isinstance(source, pd.DataFrame) else as_file(source)


class Forecast(Saved):
    """`load` and `run` return one for a project that forecasts.

    After a forecast from a newer history, `decay` has the verdict on the one before, and `findings`
    what the checks found.
    """

    decay: Decay | None = None
    findings: Sequence[Finding] = ()

    def forecast(
        self,
        history: Rows | None = None,
        future: Rows | None = None,
        *,
        by: str | Sequence[str] | None = None,
        per: Per | None = None,
        quantiles: float | Sequence[float] | None = None,
        fail_on: Severity | None = None,
        dismiss: str | Sequence[str] = (),
    ) -> pd.DataFrame:
        """What `workbench forecast` writes. Its notes and findings come as warnings.

        `by="none"` gives the total of all series. A finding as grave as `fail_on` is raised.
        """
        if fail_on not in (None, *SEVERITIES):
            raise WorkbenchError(f"`fail_on` is one of {listed(SEVERITIES)}.")
        dismiss = [dismiss] if isinstance(dismiss, str) else dismiss
        recipe = as_asked(self._project.read_recipe(), dismiss, by=by, per=per, quantiles=quantiles)
        newer, plans = (None if rows is None else self._table(rows) for rows in (history, future))
        made = Forecaster.open(self._project, recipe).forecast(newer, plans, checked=bool(fail_on))
        self.decay, self.findings = made.decay, made.findings
        if fail_on and (grave := at_least(fail_on, made.findings)):
            raise WorkbenchError(str(grave[0]))
        _warn(made.warnings)
        return made.rows


def _warn(notes: Sequence[str]) -> None:
    for note in notes:
        warnings.warn(note, stacklevel=3)
