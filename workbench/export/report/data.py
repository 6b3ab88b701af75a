"""What the report is written from."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from workbench.base.address import is_there
from workbench.base.errors import WorkbenchError
from workbench.base.findings import Finding
from workbench.deploy.card import Card, load_card, with_decisions
from workbench.deploy.reference import training_rows
from workbench.evaluate.holdout_ledger import is_revealed
from workbench.evaluate.scores import HOLDOUT, Scores
from workbench.models.run import Run, load_run, race_needs
from workbench.problem.analysis import Analysis, R
from workbench.problem.context import Context

T = TypeVar("T")


@dataclass
class ReportData:
    """`context` has the saved model's recipe. `omissions` says what could not be worked out."""

    context: Context
    card: Card
    run: Run
    find: Callable[[Context, Run], list[Finding]]
    omissions: list[str] = field(default_factory=list)
    _asked: int = 0

    @classmethod
    def of(cls, context: Context, find: Callable[[Context, Run], list[Finding]]) -> "ReportData":
        card, current = load_card(context.home), context.recipe
        run, recipe = load_run(context.home, card.run), card.recorded_recipe()
        needs, same_rows = race_needs(recipe), recipe.data.queries == current.data.queries
        if same_rows and recipe.fingerprint(needs) == current.fingerprint(needs):
            recipe = current
        else:
            kept = {"data.path": current.data.path, "data.test": current.data.test}
            recipe = with_decisions(recipe, current).edit(
                kept | current.model_dump(include={"dismissed", "by_group"})
            )
        if run.chosen(recipe) != card.model:
            recipe = recipe.edit({"models.use": card.model})
        return cls(context.with_recipe(recipe), card, run, find)

    def attempt(self, work: Callable[[], T]) -> T | None:
        try:
            return work()
        except WorkbenchError as error:
            if str(error) not in self.omissions:
                self.omissions.append(str(error))
            return None

    def result(self, analysis: Analysis[..., R], **arguments: Any) -> R | None:
        """A saved result is found by the run's own table, which need not be here any more."""
        if "stamp" not in arguments:
            arguments = {"run": self.run.id, "model": self.card.model, **arguments}
        key = analysis.key(self.context.recipe, self.run.source, arguments)
        self._asked += 1
        self.context.progress(self._asked / (self._asked + 4), analysis.title)
        # Without the table, what an earlier version worked out is all that there is.
        table_gone = not is_there(Path(self.context.recipe.data.path))
        saved = self.context.home.load_result(key, analysis.result, any_version=table_gone)
        return saved or self.attempt(lambda: self.context.result(analysis, **arguments))

    @cached_property
    def holdout(self) -> Scores | None:
        """Only if the user has revealed it."""
        revealed = is_revealed(self.context.home, self.run, self.card.model)
        return self.result(HOLDOUT) if self.run.holdout_rows and revealed else None

    @cached_property
    def findings(self) -> list[Finding] | None:
        return self.attempt(lambda: self.find(self.context, self.run))

    @cached_property
    def rows(self) -> pd.DataFrame:
        return training_rows(self.context.home, self.card)
