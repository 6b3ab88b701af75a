"""The file of `data.test`, read as a model of the table would read it."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from workbench.base.errors import WorkbenchError
from workbench.estimators.steps.population import before_predict
from workbench.sources.batches import apply_formats
from workbench.sources.source import FileSource
from workbench.sources.table import Table
from workbench.training.problem import Problem


@dataclass(frozen=True, eq=False)
class SecondFile:
    """`rows` has every column of the table. Those that the file lacks are `absent`, and empty."""

    name: str
    rows: pd.DataFrame
    absent: list[str]


def read_second_file(path: Path, table: Table, problem: Problem) -> SecondFile:
    batches = FileSource(path).batches(list(table.formats))
    typed = []
    for cells in batches:
        formats = {name: format for name, format in table.formats.items() if name in cells}
        if not formats:
            raise WorkbenchError(f"{path.name} has none of the columns of {table.path.name}.")
        typed.append(apply_formats(cells, formats)[0])
    if not sum(map(len, typed)):
        raise WorkbenchError(f"{path.name} has no rows of data.")
    known = pd.concat(typed)
    absent = [name for name in table.frame if name not in known]
    # Batches with different levels are joined as text.
    labels = [name for name in known if table.frame[name].dtype == "category"]
    rows = pd.concat(
        [
            known.astype(dict.fromkeys(labels, "category")),
            table.frame[absent].head(0).reindex(known.index),
        ],
        axis=1,
    )
    return SecondFile(
        path.name, before_predict(rows, problem.recipe.steps, problem.context), absent
    )
