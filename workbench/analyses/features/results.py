"""What the Features stage computes, and the analyses that compute it. Light to import."""

from typing import Any, Literal

from workbench.base import text
from workbench.base.chart import Chart, Figure
from workbench.base.recipe import Recipe
from workbench.base.values import Result
from workbench.training.analysis import PROBLEM, analysis
from workbench.training.context import Context

Form = Literal["square", "log", "sqrt", "bins", "product", "ratio", "cells", "curves"]
Verdict = Literal["keep", "unsure", "noise"]

CURVE_BINS = 12
CELL_BINS = 4
FORM_LABELS = {
    "square": "{}²",
    "log": "log({})",
    "sqrt": "√{}",
    "bins": "{} in bins",
    "product": "{} × {}",
    "ratio": "{} / {}",
    "cells": "{} × {} in bins",
    "curves": "{} in bins × {}",
}


class Signal(Result):
    """A curve (one column) or an interaction (two) that a linear model misses.

    `gain` is the share of a know-nothing model's loss that the term removes on unseen rows: for
    regression, the rise in R². `error` is its standard error.
    """

    form: Form
    columns: list[str]
    categories: list[str] = []  # those of `columns` that are not numbers
    gain: float
    error: float

    @property
    def label(self) -> str:
        return FORM_LABELS[self.form].format(*self.columns)

    def steps(self) -> list[dict[str, Any]]:
        """The recipe steps that add the term."""
        columns = self.columns
        if self.form in ("square", "log", "sqrt"):
            return [{"op": "transform", "columns": columns, "method": self.form}]
        if self.form == "bins":
            return [{"op": "bin", "columns": columns, "bins": CURVE_BINS, "keep": True}]
        if self.form in ("product", "ratio"):
            return [{"op": "interact", "columns": columns, "method": self.form}]
        sizes = (CURVE_BINS if self.form == "curves" else CELL_BINS, CELL_BINS)
        bins = {n: k for n, k in zip(columns, sizes, strict=True) if n not in self.categories}
        crossed = [f"{name} in {bins[name]} bins" if name in bins else name for name in columns]
        return [
            *({"op": "bin", "columns": [n], "bins": k, "keep": True} for n, k in bins.items()),
            {"op": "interact", "columns": crossed},
        ]


class RankedColumn(Result):
    """`correlation` is Pearson's r, or where a side is a category, its unsigned counterpart."""

    name: str
    correlation: float | None
    importance: float
    error: float
    verdict: Verdict
    twins: list[str] = []
    untested: bool = False  # free text


class Ranking(Result):
    """Columns and signals, the strongest first. `probe` is the best random column's importance."""

    features: list[RankedColumn]
    signals: list[Signal]
    charts: list[Chart]  # one for each signal
    probe: float
    notes: list[str] = []

    def remark(self, column: RankedColumn) -> str:
        """What the two figures of a column do not say."""
        if column.untested:
            return "free text: not tested"
        if column.twins:
            more = f" and {len(column.twins) - 1:,} more" if len(column.twins) > 1 else ""
            return f"shuffled with {column.twins[0]}{more}"
        own = [signal.label for signal in self.signals if column.name in signal.columns]
        return f"through {own[0]}" if own else ""

    def cost_of_dropping(self, names: list[str]) -> list[str]:
        """A warning for each of `names` that matters, those that correlation hides first."""
        hidden, plain = [], []
        for column in (each for each in self.features if each.name in names):
            if set(column.twins) - set(names):
                continue  # its twin takes over
            own = [signal for signal in self.signals if column.name in signal.columns]
            gain, link = min(sum(signal.gain for signal in own), 1), column.correlation or 0
            if gain > link**2:
                hidden.append(
                    f"`{column.name}` correlates at only {link:z.2f} but matters through "
                    f"{own[0].label}: about {text.percent(gain)} of the target's variation."
                )
            elif column.verdict == "keep":
                plain.append(f"`{column.name}` matters (importance {column.importance:.3f}).")
        return [*hidden, *plain]


class ColumnNote(Result):
    """A column as a step finds it, for forms and completion."""

    name: str
    kind: str
    missing: float = 0.0  # as a share of the rows
    levels: list[str] = []


class Distribution(Result):
    name: str
    line: str
    figure: Figure | None = None


class Change(Result):
    """A column as a step found it, and what the step made of it."""

    before: Distribution | None = None
    after: Distribution | None = None


class StepPreview(Result):
    """Rows and columns before and after a step, and some of the columns that it changed."""

    rows: tuple[int, int] = (0, 0)
    rows_are: Literal["all", "training"] = "training"
    columns: tuple[int, int] = (0, 0)
    added: list[str] = []
    removed: list[str] = []
    changes: list[Change] = []
    remark: str = ""
    error: str | None = None
    offered: list[ColumnNote] = []  # the columns that it adds or changes, as they are afterwards


class Previews(Result):
    """One preview for each step up to the first that cannot run."""

    steps: list[StepPreview]
    note: str = ""

    def columns_before(self, index: int, source: list[ColumnNote]) -> list[ColumnNote]:
        """The columns that a step at this index, from 0, can name."""
        columns = {column.name: column for column in source}
        for step in self.steps[:index]:
            for name in step.removed:
                columns.pop(name, None)
            columns |= {column.name: column for column in step.offered}
        return list(columns.values())


class FoldScores(Result):
    """For each of the ablation's models, a score in each fold."""

    scores: list[list[float]]


class VariantScore(Result):
    """One model's score with one variant, and its paired difference from the reference."""

    score: float
    change: float = 0.0
    low: float = 0.0
    high: float = 0.0
    verdict: Literal["better", "worse", "unclear", "same", "reference"]


class Variant(Result):
    """A version of the steps; `outcomes` has one for each of the ablation's models."""

    label: str
    steps: list[dict[str, Any]]
    outcomes: list[VariantScore] = []
    error: str | None = None


class Ablation(Result):
    """Variants cross-validated on the same folds. The first is the reference."""

    metric: str
    models: list[str]
    variants: list[Variant]
    notes: list[str] = []


class Suggestion(Result):
    """Steps that the data asks for. Those that come `first` clean what the others read."""

    label: str
    reason: str
    steps: list[dict[str, Any]]
    first: bool = False
    gain: float | None = None  # as for a `Signal`, where it was measured


class Suggestions(Result):
    items: list[Suggestion]
    note: str = ""


# The metric plays no part in these, so choosing another leaves them fresh.
STEPS = tuple(key for key in PROBLEM if key != "goal.metric")


def ablation_needs(recipe: Recipe) -> tuple[str, ...]:
    return (*PROBLEM, "goal.payoff") if recipe.goal.metric == "profit" else PROBLEM


@analysis("previews", "Previewing the steps", STEPS)
def PREVIEWS(context: Context) -> Previews:
    from workbench.analyses.features.preview import preview_steps

    return preview_steps(context)


@analysis("ranking", "Ranking the columns", STEPS)
def RANKING(context: Context) -> Ranking:
    from workbench.analyses.features.rank import rank

    return rank(context)


@analysis("suggestions", "Looking for useful steps", STEPS)
def SUGGESTIONS(context: Context) -> Suggestions:
    from workbench.analyses.features.suggest import suggest

    return suggest(context)


@analysis("step-trial", "Testing the step", ablation_needs)
def STEP_ABLATION(context: Context, *, index: int) -> Ablation:
    from workbench.analyses.features.ablation import try_step

    return try_step(context, index)


@analysis("addition-trial", "Testing the suggestion", ablation_needs)
def ADDITION_ABLATION(context: Context, *, steps: list[dict[str, Any]], first: bool) -> Ablation:
    from workbench.analyses.features.ablation import try_addition

    return try_addition(context, steps, first)


@analysis("fills-trial", "Comparing fills", ablation_needs)
def FILL_ABLATION(context: Context, *, column: str) -> Ablation:
    from workbench.analyses.features.ablation import try_fills

    return try_fills(context, column)
