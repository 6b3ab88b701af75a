"""What a model relies on, as plain data, with the analyses that compute it.

Every analysis takes `run` and `model`, and asks each fold's model about rows that it never saw.
"""

from math import nan
from typing import Literal

from workbench.base.chart import Bars, Figure
from workbench.base.uncertainty import Estimate
from workbench.base.values import Result
from workbench.training.analysis import analysis
from workbench.training.context import Context

Kind = Literal["permutation", "builtin", "loss"]


class Weight(Estimate):
    """The importance of one column, or of several so alike that they were shuffled together."""

    columns: list[str]


class Ranking(Result):
    """Columns as `model` sees them after the steps, and the random `probes`, each largest first."""

    kind: Kind
    model: str
    measure: str
    rows: int
    folds: int
    weights: list[Weight]
    probes: list[Weight] = []
    untested: int = 0  # columns of a wide table that moved the predictions least

    @property
    def luck(self) -> float:
        """What the luckiest probe scores, and no less than zero."""
        return max([0, *(probe.value for probe in self.probes)])

    @property
    def above_probes(self) -> list[Weight]:
        return [weight for weight in self.weights if weight.value > self.luck]

    @property
    def clearly_above_probes(self) -> list[Weight]:
        """With the whole interval: a useless column beats five probes one time in six."""
        return [weight for weight in self.weights if weight.low > self.luck]

    def bars(self, most: int = 20) -> Bars:
        """The largest weights, and the luckiest probe in its place among them."""
        named = [(" + ".join(each.columns), each.value) for each in self.weights[:most]]
        named += [("(random probe)", probe.value) for probe in self.probes[:1]]
        labels, values = zip(*sorted(named, key=lambda each: -each[1]), strict=True)
        return Bars(labels=list(labels), values=list(values), value_label=self.measure)


class Rankings(Result):
    rankings: list[Ranking]


class Coefficient(Result):
    """`standardised` is per standard deviation of the term, and `per_unit` per unit of it."""

    term: str
    standardised: float
    margin: float
    per_unit: float


class Equation(Result):
    """The terms for the target or one class, largest first. `left_out` more were smaller still."""

    label: str
    terms: list[Coefficient]
    left_out: int
    intercept: float = nan  # beside the terms' `per_unit`


class Coefficients(Result):
    """`scale` is what the standardised coefficients are counted in."""

    scale: str
    equations: list[Equation]
    no_interval: str = ""  # why every margin is NaN, if it is


class Curve(Result):
    """The mean prediction as one column varies, which moves by `swing` at most.

    `uneven` says that single rows respond far more than their mean: an interaction.
    """

    column: str
    figure: Figure
    swing: float
    uneven: bool


class Dependence(Result):
    """`curves` for some of `columns`, each averaged over `rows` rows."""

    rows: int
    columns: list[str]
    curves: list[Curve]


class Push(Result):
    column: str
    cell: str
    value: float


class Explanation(Result):
    """`usual` plus all the `pushes` is `predicted`: a number, or the probability of `label`."""

    row: int
    actual: float | str
    label: str | None
    usual: float
    predicted: float
    pushes: list[Push]


@analysis("permutation", "Shuffling each column", ())
def PERMUTATION(context: Context, *, run: str, model: str, probes: bool = False) -> Ranking:
    """`probes` also refits the model with random columns, which takes about as long as its race."""
    from workbench.analyses.evaluation.importance import permutation

    return permutation(context, run, model, probes)


@analysis("built-in", "Refitting with probes", ())
def BUILT_IN(context: Context, *, run: str, family: str) -> Rankings:
    """CatBoost has a second ranking, by loss."""
    from workbench.analyses.evaluation.built_in import built_in

    return built_in(context, run, family)


@analysis("coefficients", "Reading the coefficients", ())
def COEFFICIENTS(context: Context, *, run: str, model: str) -> Coefficients:
    from workbench.analyses.evaluation.linear import coefficients

    return coefficients(context, run, model)


@analysis("dependence", "Varying each column", ())
def DEPENDENCE(context: Context, *, run: str, model: str, column: str | None = None) -> Dependence:
    """For the columns that matter most, or with `column` for that one."""
    from workbench.analyses.evaluation.dependence import dependence

    return dependence(context, run, model, column)


@analysis("why", "Explaining the row", ())
def WHY(context: Context, *, run: str, model: str, row: int) -> Explanation:
    """`row` counts from 1."""
    from workbench.analyses.evaluation.why import explain

    return explain(context, run, model, row)
