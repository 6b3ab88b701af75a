"""The slow parts of making a table, as jobs: drawing its sample, and joining related tables."""

from workbench.base.values import Result
from workbench.problem.analysis import analysis
from workbench.problem.context import DRAWING, JOINING, Context


class Sampled(Result):
    """The rows themselves are kept in the project."""

    rows: int


_ROLES = ("goal.target", "goal.task", "goal.metric", "goal.exposure", "goal.group")


@analysis("sample", DRAWING, (*_ROLES, "validation.block", "validation.seed", "steps"))
def DRAW(context: Context) -> Sampled:
    return Sampled(rows=len(context.table.frame))


@analysis("join", JOINING, ())
def JOIN(context: Context, *, asked: str | None) -> Sampled:
    """`asked` only names the result."""
    return Sampled(rows=len(context.table.frame))
