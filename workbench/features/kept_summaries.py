"""Which columns from related tables a fit on all the training rows keeps."""

from workbench.base.values import Result
from workbench.estimators.steps.pipeline import ColumnTypes
from workbench.problem.analysis import analysis
from workbench.problem.context import Context


class KeptSummaries(Result):
    idle: list[str]


@analysis("kept-summaries", "Testing the columns against probes")
def KEPT_SUMMARIES(context: Context) -> KeptSummaries:
    problem = context.problem
    return KeptSummaries(idle=ColumnTypes(problem.context).fit(problem.X, problem.y).dropped)
