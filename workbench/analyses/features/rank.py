"""Each column's correlation with the target beside its importance on unseen rows."""

from workbench.analyses.features.correlation import correlation
from workbench.analyses.features.results import RankedColumn, Ranking, Signal, Verdict
from workbench.analyses.features.signal_chart import signal_chart
from workbench.analyses.features.signals import find_signals
from workbench.analyses.features.stepped import after_steps, require_target
from workbench.base import text
from workbench.base.columns import column_kind
from workbench.base.errors import listed
from workbench.estimators.importance import KEEP_ERRORS, ColumnImportance, measure_importance
from workbench.training.context import Context

LISTED_SIGNALS = 15


def rank(context: Context) -> Ranking:
    """The columns that the steps leave, on the training rows."""
    problem = context.problem
    require_target(problem)
    rows = after_steps(problem)
    context.progress(0.1, "Screening for curves and pairs")
    signals = find_signals(rows.X, rows.y, rows.task, rows.folds, rows.seed, LISTED_SIGNALS)
    context.progress(0.3, "Shuffling columns")
    found = measure_importance(
        *(rows.X, rows.y, rows.task, rows.folds, rows.seed),
        progress=lambda share: context.progress(0.3 + 0.7 * share, "Shuffling columns"),
    )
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
        charts=[signal_chart(signal, rows.X, rows.y, problem) for signal in signals],
        probe=found.probe,
        notes=[*notes, *problem.notes],
    )


def verdict(column: ColumnImportance, signals: list[Signal]) -> Verdict:
    """The trees' verdict, unless a curve or a pair has shown on unseen rows what they missed."""
    own = [signal for signal in signals if column.name in signal.columns]
    if any(signal.gain > KEEP_ERRORS * signal.error for signal in own):
        return "keep"
    return "unsure" if own and column.verdict == "noise" else column.verdict
