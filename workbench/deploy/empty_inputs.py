"""Inputs that a model was trained with and that new rows leave empty."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from workbench.base.applicability_domain import Domain, emptied_warning
from workbench.base.text import count


@dataclass
class Blanks:
    """Counts the empty cells of typed rows, a batch at a time."""

    domain: Domain
    doubts: Callable[[pd.DataFrame], dict[str, str]] = lambda frame: {}  # of related tables
    doubted: dict[str, str] = field(default_factory=dict)
    rows: int = 0
    blank_rows: int = 0
    cells: Counter[str] = field(default_factory=Counter)

    def add(self, frame: pd.DataFrame) -> "Blanks":
        names = [name for name in self.domain.empty if name in frame]
        if names:
            empty = np.column_stack([pd.isna(frame[name].array) for name in names])
            self.cells.update(dict(zip(names, empty.sum(axis=0).tolist(), strict=True)))
            if len(names) > 1:
                self.blank_rows += int(empty.all(axis=1).sum())
        self.rows += len(frame)
        self.doubted |= self.doubts(frame)
        return self

    def warnings(self) -> list[str]:
        warnings = [*self.doubted.values()]
        if emptied := self.domain.emptied(self.cells, self.rows):
            warnings.append(
                f"{emptied_warning(emptied)} If a column is not known yet when you predict, mark "
                "it so under Goal, or with `run --unavailable`, and retrain."
            )
        if 0 < self.blank_rows < self.rows:
            warnings.append(
                f"Every input is empty in {count(self.blank_rows, 'row')}: the prediction there "
                "rests on nothing."
            )
        return warnings
