"""The file of `data.test`, read as a model of the table would read it."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from workbench.estimators.steps.population import before_predict
from workbench.evaluate.other_file import read_like
from workbench.problem.problem import Problem
from workbench.sources.related import RelatedTables
from workbench.sources.table import Table


@dataclass(frozen=True, eq=False)
class SecondFile:
    """`rows` has every column of the table. Those that the file lacks are `absent`, and empty."""

    name: str
    rows: pd.DataFrame
    absent: list[str]


def read_second_file(path: Path, table: Table, problem: Problem) -> SecondFile:
    known = read_like(path, table)
    related = RelatedTables(table.links, problem.recipe.data.related)
    known = related.joined(known) if set(related.ours) <= set(known) else known
    absent = [name for name in table.frame if name not in known]
    rows = pd.concat([known, table.frame[absent].head(0).reindex(known.index)], axis=1)
    return SecondFile(
        path.name, before_predict(rows, problem.recipe.steps, problem.context), absent
    )
