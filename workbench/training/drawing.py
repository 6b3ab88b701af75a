"""Drawing a large table's sample, as a job."""

from workbench.base.values import Result
from workbench.training.analysis import analysis
from workbench.training.context import DRAWING, Context


class Sampled(Result):
    """The sample itself is kept in the project."""

    rows: int


_ROLES = ("goal.target", "goal.task", "goal.metric", "goal.exposure", "goal.group")


@analysis("sample", DRAWING, (*_ROLES, "validation.block", "validation.seed", "steps"))
def DRAW(context: Context) -> Sampled:
    return Sampled(rows=len(context.table.frame))
