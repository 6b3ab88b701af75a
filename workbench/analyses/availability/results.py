"""The evidence for the question of what is known when. Light to import."""

from workbench.base.values import Result
from workbench.training.analysis import analysis
from workbench.training.context import Context


class Reliance(Result):
    """Columns that stand in for each other, and what a quick model loses without all of them."""

    columns: list[str]
    share: float  # of its skill
    without: float  # its score


class Reliances(Result):
    """`groups` are those that matter, the weightiest first; `rest` the other columns in use.

    The `leading` columns carry most of the skill between them. Without them the score falls to
    `without_leading`.
    """

    metric: str  # its label
    score: float
    baseline: float
    rows: int
    groups: list[Reliance] = []
    rest: list[str] = []
    leading: list[str] = []
    leading_share: float = 0.0
    without_leading: float = 0.0


@analysis("reliance", "Measuring what the skill rests on")
def RELIANCE(context: Context) -> Reliances:
    from workbench.analyses.availability.reliance import measure_reliance

    past = [name for link in context.table.links if link.query.known for name in link.outputs]
    return measure_reliance(context.problem, lambda at: context.progress(at, "Refitting"), past)
