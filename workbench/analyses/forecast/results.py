"""What is computed of a forecast's run, as plain data. It is light to import."""

from workbench.analyses.evaluation.results import Scores
from workbench.base.values import Result
from workbench.training.analysis import analysis
from workbench.training.context import Context


class Part(Result):
    """A step or a series. `naive` is the baseline's score, and `reach` half its mean interval."""

    name: str
    score: float
    naive: float
    reach: float
    cover: float


class Backtests(Scores):
    """`series` are ranked, the worst against the baseline first."""

    origins: list[str] = []
    steps: list[Part] = []
    series: list[Part] = []


class Ahead(Result):
    """By series and step. Where it cannot be made, `why_not` says so."""

    predicted: list[list[float]] = []
    reaches: list[list[float]] = []
    why_not: str = ""


@analysis("backtests", "Scoring the backtests", ())
def BACKTESTS(context: Context, *, run: str, model: str, holdout: bool = False) -> Backtests:
    from workbench.analyses.forecast.backtests import Raced

    raced = Raced.open(context, run)
    return raced.holdout_scores(model) if holdout else raced.scores(model)


@analysis("ahead", "Forecasting", ())
def AHEAD(context: Context, *, run: str, model: str) -> Ahead:
    from workbench.analyses.forecast.backtests import Raced

    return Raced.open(context, run).ahead(model)
