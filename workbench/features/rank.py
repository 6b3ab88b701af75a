"""Each column's correlation with the target beside its importance on unseen rows."""

from workbench.base import text
from workbench.base.columns import column_kind
from workbench.base.errors import listed
from workbench.base.values import Result
from workbench.estimators.importance import (
    KEEP_ERRORS,
    ColumnImportance,
    Verdict,
    measure_importance,
)
from workbench.features.correlation import correlation
from workbench.features.signals import Signal, find_signals
from workbench.features.transformed_rows import STEPS, after_steps, require_target
from workbench.problem.analysis import analysis
from workbench.problem.context import Context

LISTED_SIGNALS = 15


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


@analysis("ranking", "Ranking the columns", STEPS)
def RANKING(context: Context) -> Ranking:
    """The columns that the steps leave, on the training rows."""
    problem = context.problem
    require_target(problem)
    rows = after_steps(problem)
    context.progress(0.1, "Screening for curves and pairs")
    signals = find_signals(rows.X, rows.y, rows.task, rows.folds, rows.seed, LISTED_SIGNALS)

    def shuffled(share: float) -> None:
        context.progress(0.3 + 0.7 * share, "Shuffling columns")

    shuffled(0)
    found = measure_importance(rows.X, rows.y, rows.task, rows.folds, rows.seed, shuffled)
    features = [
        RankedColumn(
            name=each.name,
            correlation=correlation(rows.X[each.name], rows.y, rows.task, rows.weights),
            importance=each.importance,
            error=each.error,
            verdict=verdict(each, signals),
            twins=list(each.twins),
            untested=column_kind(rows.X[each.name]) == "text",
        )
        for each in found.columns
    ]
    used = text.count(len(problem.X), "training row")
    notes = [
        f"A sample of {found.rows:,} of {used}." if found.rows < len(problem.X) else f"{used}."
    ]
    if len(problem.classes) == 2:
        notes.append(f"A positive correlation means more `{problem.classes[1]}`.")
    if problem.context.ignored:
        notes.append(f"No model sees {listed(problem.context.ignored)}.")
    return Ranking(
        features=sorted(features, key=lambda each: -each.importance),
        signals=signals,
        probe=found.probe,
        notes=[*notes, *problem.notes],
    )


def verdict(column: ColumnImportance, signals: list[Signal]) -> Verdict:
    """The trees' verdict, unless a curve or a pair has shown on unseen rows what they missed."""
    own = [signal for signal in signals if column.name in signal.columns]
    if any(signal.gain > KEEP_ERRORS * signal.error for signal in own):
        return "keep"
    return "unsure" if own and column.verdict == "noise" else column.verdict
