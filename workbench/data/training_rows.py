"""The rows on which columns are related to each other: with a target, never the holdout's."""

import pandas as pd

from workbench.base.weights import uniform_rows
from workbench.problem.problem import Problem
from workbench.sources.sampling import uniform_frame
from workbench.sources.table import Table


def training_rows(table: Table, problem: Problem | None) -> tuple[pd.DataFrame, list[str]]:
    """The source rows that models train on, with a note if that is not all of them.

    Of a sample, each class has only its share.
    """
    if problem is None or not problem.task.supervised or len(problem.X) == len(table.frame):
        return uniform_frame(table), []
    rows = uniform_rows(problem.X).index
    which = "the" if len(rows) == len(problem.X) else "a sample of"
    return table.frame.loc[rows], [f"On {which} {len(rows):,} training rows."]
