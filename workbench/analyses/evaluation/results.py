"""How good a model is, as plain data, with the analyses that compute it.

Every analysis takes `run` and `model`, and describes out-of-fold predictions. With `holdout=True`,
`FIT`, `CURVES` and `CONFUSION` describe the holdout instead, and enter the model in the ledger.
In an audit they describe the file's own predictions, and `run` only names the result.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from workbench.analyses.evaluation.sweep import Sweep
from workbench.base.chart import Chart
from workbench.base.metrics import METRICS
from workbench.base.recipe import Goal
from workbench.base.step import Step
from workbench.base.uncertainty import Estimate
from workbench.base.values import Result
from workbench.sources.table import Table
from workbench.training.analysis import analysis
from workbench.training.context import Context
from workbench.training.run import load_run

if TYPE_CHECKING:
    from workbench.analyses.evaluation.scored import ScoredRows

Verdict = Literal["met", "missed", "inconclusive"]

# All that an evaluation reads of the current recipe; the rest is in the run's record.
DECISION = ("goal.threshold", "goal.payoff")
MOST_GROUPS = 12


class GroupScore(Result):
    label: str
    rows: int
    score: Estimate


class Scores(Result):
    """Every metric that these rows define, the run's own `metric` first.

    `baseline` is what ignoring every column scores. `unreliable` gives the reason to distrust a
    metric. `coverage` is the share of holdout rows inside their 90% interval.
    """

    metric: str
    rows: int = 0
    scores: dict[str, Estimate] = {}
    baseline: dict[str, float] = {}
    threshold: float | None = None
    unreliable: dict[str, str] = {}
    groups: list[GroupScore] = []
    coverage: Estimate | None = None

    def verdict(self, goal: Goal) -> Verdict | None:
        """Whether the whole interval is on one side of `goal.success`; None without a goal."""
        name = goal.metric or self.metric
        if goal.success is None or name not in self.scores:
            return None
        found, sign = self.scores[name], METRICS[name].sign
        if not found.has_interval:
            return "inconclusive"
        worst, best = sorted([sign * found.low, sign * found.high])
        if worst >= sign * goal.success:
            return "met"
        return "missed" if best < sign * goal.success else "inconclusive"


class Band(Result):
    """Rows with predictions from `low` to `high`: how many their intervals cover, and how wide."""

    low: float
    high: float
    rows: int
    coverage: Estimate
    width: float


class Fit(Result):
    """A regression's errors, as actual minus predicted. Scatter plots hold `plotted` of the rows.

    `outside` rows lie beyond the training range, and the errors beside it are mean absolute ones.
    `coverage` is evidence only if `checked`: the intervals were set on other rows.
    """

    rows: int
    plotted: int
    actual: Chart
    residuals: list[Chart]
    bias: Estimate
    outside: int
    outside_columns: list[str]
    error_inside: float
    error_outside: float
    intervals: Chart
    coverage: Estimate
    checked: bool = False
    bands: list[Band]


class Gain(Result):
    """Acting on the top `share` of rows finds `found` of the class, at `lift` times chance."""

    share: float
    rows: int
    precision: float
    found: float
    lift: float


class ClassCurves(Result):
    """One class against the rest."""

    label: str
    rows: int
    auc: float
    average_precision: float
    calibration_error: float
    mean_probability: float
    roc: Chart
    precision_recall: Chart
    calibration: Chart
    gains: Chart
    tops: list[Gain]


class Curves(Result):
    """For the positive class, or for each of several that has rows here."""

    rows: int
    classes: list[ClassCurves]


class ClassReport(Result):
    label: str
    rows: int
    precision: float
    recall: float
    f1: float
    mistaken_for: str | None
    mistaken_rows: int


class Confusion(Result):
    """`counts[actual][predicted]`, with the classes in the order of `classes`."""

    classes: list[ClassReport]
    counts: list[list[int]]
    threshold: float | None


class Slice(Result):
    """Rows whose error is `ratio` times that of the rest. Unless `sure`, it could be luck."""

    rule: str
    columns: list[str]
    rows: int
    ratio: float
    score: float
    actual: float  # the mean target or the positive share; NaN with several classes
    predicted: float
    sure: bool

    @property
    def bias(self) -> float:
        return self.actual - self.predicted


class Slices(Result):
    """Weakest first, of the `tried`. `score` is the metric on all `rows`; `loss` the error."""

    rows: int
    tried: int
    loss: str
    metric: str
    score: float
    slices: list[Slice]


class Miss(Result):
    """`row` counts the table's rows from 1. `error` is actual minus predicted, or for classes the
    probability that was given to the actual one. Of a raw score it is the share of the other class
    that lies on its wrong side.
    """

    row: int
    actual: float | str
    predicted: float | str
    error: float
    outside: list[str]
    cells: list[str]


class Worst(Result):
    """The largest errors, with the `share` of the whole loss that they carry."""

    rows: int
    share: float
    columns: list[str]
    misses: list[Miss]


class Contrast(Result):
    """`lead` is how much better the first model is, paired on the same folds."""

    metric: str
    first: float
    second: float
    lead: Estimate

    @property
    def winner(self) -> Literal["first", "second"] | None:
        return "first" if self.lead.low > 0 else "second" if self.lead.high < 0 else None


class Comparison(Result):
    """`agreement` is the share of rows given one class, or else the correlation of the errors."""

    contrasts: list[Contrast]
    folds_won: int
    folds: int
    agreement: float
    chart: Chart


class GroupFigures(Result):
    """`figures` are shares for classes, and in the target's units for a number."""

    label: str
    rows: int
    score: Estimate
    figures: dict[str, Estimate]


class ByGroup(Result):
    column: str
    metric: str
    groups: list[GroupFigures]


def grouping_columns(table: Table, goal: Goal, steps: Sequence[Step]) -> list[str]:
    """The categories of few levels: first those that are kept from the models, as sex may be."""
    dropped = {
        name for step in steps if step.op == "drop_columns" for name in step.plain()["columns"]
    }
    labelled = [n for n, kind in table.kinds.items() if kind in ("categorical", "boolean")]
    few = [n for n in labelled if n != goal.target and 1 < table.frame[n].nunique() <= MOST_GROUPS]
    return sorted(few, key=lambda name: name not in {*dropped, *goal.unavailable})


def _scored(
    context: Context,
    run: str,
    model: str,
    holdout: bool = False,
    goal: Goal | None = None,
    with_domain: bool = False,
) -> "ScoredRows":
    if context.recipe.audit:
        from workbench.analyses.evaluation.audit.rows import audited_rows

        return audited_rows(context, model, with_domain)

    from workbench.analyses.evaluation.rows import holdout_rows, out_of_fold_rows
    from workbench.training.replay import Replay

    return (holdout_rows if holdout else out_of_fold_rows)(Replay.open(context, run), model, goal)


@analysis("scores", "Scoring the model", DECISION)
def SCORES(context: Context, *, run: str, model: str) -> Scores:
    from workbench.analyses.evaluation.scores import scorecard

    return scorecard(_scored(context, run, model, goal=context.recipe.goal))


@analysis("holdout", "Scoring the holdout", DECISION)
def HOLDOUT(context: Context, *, run: str, model: str) -> Scores:
    from workbench.analyses.evaluation.rows import holdout_rows
    from workbench.analyses.evaluation.scores import scorecard
    from workbench.training.replay import Replay

    if not (record := load_run(context.home, run)).holdout_rows:
        return Scores(metric=record.metric)
    return scorecard(
        holdout_rows(Replay.open(context, run), model, context.recipe.goal, whole=True)
    )


@analysis("fit", "Measuring the errors", ())
def FIT(context: Context, *, run: str, model: str, holdout: bool = False) -> Fit:
    from workbench.analyses.evaluation.regression import fit

    return fit(_scored(context, run, model, holdout, with_domain=True))


@analysis("class-curves", "Drawing the curves", ())
def CURVES(context: Context, *, run: str, model: str, holdout: bool = False) -> Curves:
    from workbench.analyses.evaluation.classification import curves

    return curves(_scored(context, run, model, holdout))


@analysis("confusion", "Counting the mistakes", DECISION)
def CONFUSION(context: Context, *, run: str, model: str, holdout: bool = False) -> Confusion:
    from workbench.analyses.evaluation.classification import confusion_matrix

    return confusion_matrix(_scored(context, run, model, holdout, context.recipe.goal))


@analysis("sweep", "Trying every threshold", ("goal.payoff",))
def SWEEP(context: Context, *, run: str, model: str) -> Sweep:
    """Always out of fold: a threshold chosen on the holdout would spoil it."""
    from workbench.analyses.evaluation.thresholds import sweep

    return sweep(_scored(context, run, model, goal=context.recipe.goal))


@analysis("slices", "Looking for weak slices", DECISION)
def SLICES(context: Context, *, run: str, model: str, by_bias: bool = False) -> Slices:
    from workbench.analyses.evaluation.slices import weakest

    return weakest(_scored(context, run, model, goal=context.recipe.goal), by_bias)


@analysis("by-group", "Scoring each group", DECISION)
def BY_GROUP(
    context: Context, *, run: str, model: str, column: str, holdout: bool = False
) -> ByGroup:
    from workbench.analyses.evaluation.by_group import by_group

    return by_group(_scored(context, run, model, holdout, context.recipe.goal), column)


@analysis("worst-rows", "Finding the worst rows", DECISION)
def WORST(context: Context, *, run: str, model: str) -> Worst:
    from workbench.analyses.evaluation.worst import worst_rows

    return worst_rows(_scored(context, run, model, goal=context.recipe.goal, with_domain=True))


@analysis("side-by-side", "Comparing the models", DECISION)
def SIDE_BY_SIDE(context: Context, *, run: str, model: str, other: str) -> Comparison:
    from workbench.analyses.evaluation.rows import out_of_fold_rows
    from workbench.analyses.evaluation.side_by_side import compare
    from workbench.training.replay import Replay

    if context.recipe.audit:
        return compare(_scored(context, run, model), _scored(context, run, other), model, other)
    replay, goal = Replay.open(context, run), context.recipe.goal
    first, second = (
        out_of_fold_rows(replay, replay.run.entry(name).model, goal) for name in (model, other)
    )
    return compare(first, second, model, other)
