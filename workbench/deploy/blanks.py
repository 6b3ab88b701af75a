"""Inputs that a model was trained with and that new rows leave empty."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from workbench.analyses.evaluation.domain import HARDLY_EVER, Domain
from workbench.base.errors import listed
from workbench.base.text import count

BY_CHANCE = 1e-4  # that rows like the training rows would all be empty in a column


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
            self.blank_rows += int(empty.all(axis=1).sum()) * (len(names) > 1)
        self.rows += len(frame)
        self.doubted |= self.doubts(frame)
        return self

    def warnings(self) -> list[str]:
        shares, warnings = self.domain.empty, [*self.doubted.values()]
        whole = [name for name, cells in self.cells.items() if cells == self.rows > 0]
        odd = [n for n in whole if shares[n] <= HARDLY_EVER or shares[n] ** self.rows < BY_CHANCE]
        if odd:
            verb, were = ("is", "it was") if len(odd) == 1 else ("are", "they were")
            warnings.append(
                f"{listed(odd)} {verb} empty in every row, but {were} filled in training, so the "
                "model's scores do not hold for these predictions. If a column is not known yet "
                "when you predict, mark it so under Goal, or with `run --unavailable`, and retrain."
            )
        if 0 < self.blank_rows < self.rows:
            warnings.append(
                f"Every input is empty in {count(self.blank_rows, 'row')}: the prediction there "
                "rests on nothing."
            )
        return warnings
