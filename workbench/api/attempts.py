"""`workbench.runs`: a project's runs side by side."""

import math
import os
from pathlib import Path

import pandas as pd

from workbench.base.project import Project
from workbench.base.uncertainty import Estimate
from workbench.evaluate.attempts import Attempt
from workbench.tasks.catalog import attempts_in

COLUMNS = [
    *("id", "name", "note", "changed", "model", "metric", "score", "low", "high"),
    *("comparable", "why_not", "difference", "difference_low", "difference_high", "started"),
]


def runs(project: str | os.PathLike[str]) -> pd.DataFrame:
    """What `workbench runs` gives, newest first. `attrs` has `best`, `lead`, `luck` and `notes`."""
    listed, found = attempts_in(Project(Path(project).expanduser().absolute()))
    table = pd.DataFrame([_row(each) for each in listed], columns=COLUMNS)
    table.attrs = found.model_dump(exclude={"by_run"})
    return table


def _row(attempt: Attempt) -> dict[str, object]:
    gap = attempt.difference or Estimate(value=math.nan)
    paired = {"difference": gap.value, "difference_low": gap.low, "difference_high": gap.high}
    return dict(attempt) | paired
