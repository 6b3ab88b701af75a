"""The whole table's holdout, predicted a batch at a time, here or on a cluster."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import pandas as pd

from workbench.base import memory
from workbench.base.errors import WorkbenchError
from workbench.base.jobs.pool import in_order, open_pool
from workbench.estimators.blend import response
from workbench.estimators.steps.pipeline import StepPipeline
from workbench.models.every_row.rows import Role, WholeRows
from workbench.models.replay import Replay
from workbench.sources.sampling import chances, unit_keys
from workbench.sources.scan import Part

# Past this many rows an interval is narrower than a score's last digit.
MOST_SCORED = 5_000_000
SCORING_BYTES, CLASS_BYTES = 250, 50  # for each row, while its scores and intervals are worked out


@dataclass(frozen=True, eq=False)
class Holdout:
    """`X` has only the columns that scores need: the group, the time, weights and payoffs."""

    X: pd.DataFrame
    y: np.ndarray
    predicted: np.ndarray
    read: int = 0


@dataclass(frozen=True, eq=False)
class _Scorer:
    rows: WholeRows
    model: StepPipeline
    columns: list[str]
    share: float

    def batches(self, part: Part | None = None) -> Iterator[Holdout]:
        for batch in self.rows.batches(part):
            kept = batch.roles == Role.HOLDOUT
            if self.share < 1:
                kept &= chances(unit_keys(batch.X.index), 0, 3) < self.share
            X = batch.X[kept]
            predicted = response(self.model, X) if len(X) else np.zeros(0)
            yield Holdout(X[self.columns], batch.y[kept], predicted, batch.read)


def _of_part(scorer: _Scorer, part: Part) -> list[Holdout]:
    return list(scorer.batches(part))


def whole_holdout(replay: Replay, model: str, columns: list[str]) -> Holdout:
    context, whole = replay.context, replay.context.problem
    rows = WholeRows.of(context.table, whole, replay.problem)
    most = min(memory.room() / (SCORING_BYTES + CLASS_BYTES * len(whole.classes)), MOST_SCORED)
    share = min(most / (rows.count * whole.recipe.validation.holdout), 1)
    scorer, found, read = _Scorer(rows, replay.evaluated(model), columns, share), [], 0
    for each in _scored(scorer, context.scheduler):
        read += each.read
        context.progress(0.9 * read / rows.count, "Scoring the holdout of the whole table")
        if len(each.y):
            found.append(each)
    if not found:
        raise WorkbenchError("No row of the holdout is left in the table.")
    memory.release()
    y, predicted = (
        np.concatenate([getattr(e, name) for e in found]) for name in ("y", "predicted")
    )
    return Holdout(pd.concat([each.X for each in found]), y, predicted)


def _scored(scorer: _Scorer, scheduler: str | None) -> Iterator[Holdout]:
    if scorer.rows.scan.kind != "parquet":
        yield from scorer.batches()
        return
    with closing(open_pool(scorer, scheduler)) as pool:
        for batches in in_order(pool, _of_part, [(part,) for part in scorer.rows.scan.parts]):
            yield from batches
