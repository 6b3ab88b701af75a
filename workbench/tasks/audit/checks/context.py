"""What a check on an audit is given to look at."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd

from workbench.base.recipe import Audit
from workbench.base.text import score
from workbench.checks.context import CheckContext
from workbench.checks.evidence.groupings import Grouping, GroupSearch
from workbench.evaluate.other_file import read_like
from workbench.evaluate.scored_rows import ScoredRows
from workbench.problem.context import Context
from workbench.tasks.audit.checks.trained_on import Matches, shared_rows
from workbench.tasks.audit.columns import AuditedModel
from workbench.tasks.audit.rows import Audited, audited


@dataclass(kw_only=True)
class AuditContext(CheckContext):
    """The `problem` has the audited rows, and its features are the file's other columns."""

    tries_fixes: ClassVar[bool] = False  # the model is not here to train again

    audit: Audit
    audited: Audited

    @classmethod
    def of(cls, context: Context) -> "AuditContext":
        found, audit = audited(context), context.recipe.audit
        assert audit, "which `audited` has checked"
        first = found.scored(found.summary.models[0].name, context.recipe)
        return cls(context, replace(found.problem, metric=first.metric), audit=audit, audited=found)

    @cached_property
    def columns(self) -> list[str]:
        own = [name for name in self.problem.X if name in self.table.formats]
        return [name for name in own if name not in self.audit.predictions]

    def models(self) -> Iterator[tuple[AuditedModel, ScoredRows]]:
        for model in self.audited.summary.models:
            yield model, self.audited.scored(model.name, self.recipe)

    @cached_property
    def groupings(self) -> list[Grouping]:
        """The columns that surely name people or things with several rows each."""
        return [each for each in GroupSearch(self.problem, self.columns).named() if each.sign]

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The audited rows with their target, and without the predictions."""
        return self.table.frame.loc[self.problem.X.index, [*self.columns, self.target]]

    @cached_property
    def training(self) -> pd.DataFrame:
        """The training file, in those of the columns of `rows` that it has."""
        assert self.audit.train, "only a check that needs a second file may ask for it"
        known = read_like(Path(self.audit.train), self.table)
        return known[[name for name in self.rows if name in known]]

    @cached_property
    def shared(self) -> Matches:
        ids = [name for name, kind in self.table.kinds.items() if kind == "id"]
        return shared_rows(self.rows, self.training, ids, self.target, self.problem.task)

    def split_scores(self, among: np.ndarray) -> str:
        """A sentence on the first model's score on these rows and on the rest, if both have one."""
        model, scored = next(self.models())
        if among.all():
            return ""
        inside, rest = (
            scored.take(np.flatnonzero(side)).estimate(scored.metric) for side in (among, ~among)
        )
        if not np.isfinite([inside.value, rest.value]).all():
            return ""
        return (
            f" `{model.name}` has {scored.metric.label} {score(inside.value)} on them, and "
            f"{score(rest.value)} ({rest.span}) on the other {(~among).sum():,}."
        )
