"""`goal.monotone` in a race: that the steps keep to it, and what it costs."""

import numpy as np
import pandas as pd

from workbench.base import text
from workbench.base.columns import KIND_NOUNS, column_kind, known_floats
from workbench.base.errors import WorkbenchError
from workbench.estimators.steps.pipeline import StepPipeline
from workbench.models.cross_validation import CandidateResult
from workbench.models.fold_leaderboard import FoldLeaderboard
from workbench.models.run import UNCONSTRAINED, StopReason
from workbench.models.scoring import lead, out_of_fold

PROBED_ROWS, PROBED_VALUES = 20, 25


def check_constraints(steps: StepPipeline, X: pd.DataFrame) -> None:
    """Refuse a constrained column that the fitted steps hide, reorder, or make others from.

    Rows are put through them with that column alone rising.
    """
    if not steps.context.directions:
        return
    after = steps.visible(steps.transform(X))
    for name in steps.context.directions:
        if name not in after:
            raise WorkbenchError(f"`{name}` is in `goal.monotone`, but no model sees it.")
        if (kind := column_kind(after[name])) != "number":
            raise WorkbenchError(
                f"`goal.monotone` needs numbers, and `{name}` holds {KIND_NOUNS[kind]}."
            )
        if name in X and column_kind(X[name]) == "number" and steps.transformers:
            _probe(steps, X, name)


def _probe(steps: StepPipeline, X: pd.DataFrame, name: str) -> None:
    shares = np.linspace(0, 1, PROBED_VALUES)
    values = np.unique(np.quantile(np.r_[known_floats(X[name]), 0], shares, method="nearest"))
    some = np.argsort(-X.isna().sum(axis=1).to_numpy(), kind="stable")[:PROBED_ROWS]
    rows = X.iloc[np.repeat(some, len(values))].reset_index(drop=True)
    frame = steps[0].transform(rows.assign(**{name: np.tile(values, len(some))}))
    known = np.ones(len(frame), bool)  # a code for a missing value is on no scale
    for step in steps.transformers:
        frame = step.transform(frame)
        known &= frame[name].notna().to_numpy() if name in frame else True
    by_row = steps.visible(frame)[known].groupby(np.repeat(some, len(values))[known])
    moved = by_row.nunique(dropna=False).max().drop(name) > 1
    if moved.any():
        raise WorkbenchError(
            f"The steps make `{moved.idxmax()}` from `{name}`, so a model could go against "
            "`goal.monotone` through it. Remove that step, or the constraint."
        )
    if (by_row[name].diff() < 0).any():
        raise WorkbenchError(f"A step changes the order of `{name}`, which is in `goal.monotone`.")


def without_twin(board: FoldLeaderboard, outcome: CandidateResult) -> CandidateResult:
    """The unconstrained twin must never be saved, so it leaves only its score and its lead."""
    name, problem = outcome.entry.model, board.problem
    if outcome.predicted is None:
        return outcome
    if name.endswith(UNCONSTRAINED):
        board.twin, bound = outcome, board.outcomes[name.removesuffix(UNCONSTRAINED)]
        reason = "Left out: it breaks the constraints, and raced only to show what they cost."
        left_out = {"status": "skipped", "stop": StopReason.LEFT_OUT, "error": reason}
        outcome = CandidateResult(outcome.entry.model_copy(update=left_out))
    elif board.twin and board.twin.entry.model == name + UNCONSTRAINED:
        bound = outcome
    else:
        return outcome
    free = board.twin
    if free.predicted is not None and bound.predicted is not None:
        both = (out_of_fold(problem, each) for each in (free.predicted, bound.predicted))
        cost = lead(problem.metric, *both)
        verdict = "cost" if cost.low > 0 else "helped" if cost.high < 0 else "cost nothing clear"
        board.run = board.run.model_copy(update={"constraint_cost": cost})
        board.note(
            f"The constraints {verdict}: {bound.entry.model} has {problem.metric.label} "
            f"{text.score(bound.entry.score)} with them and {text.score(free.entry.score)} without "
            f"(cost {text.score(cost.value)}, {cost.span})."
        )
    return outcome
