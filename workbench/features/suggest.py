"""Steps that this table asks for: the terms that a linear model misses, then what columns need."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from workbench.base import text
from workbench.base.chart import Figure
from workbench.base.columns import column_kind, is_measure, known_floats, level_text
from workbench.base.errors import listed
from workbench.base.splits import period_codes
from workbench.base.step_catalog import steps_from
from workbench.base.values import Result
from workbench.data.missing_codes import number_codes
from workbench.estimators.steps.cleaning import HTML_TAG
from workbench.features.preview import distribution
from workbench.features.signal_chart import signal_chart
from workbench.features.signals import Signal, find_signals
from workbench.features.transformed_rows import STEPS, Stepped, after_steps
from workbench.problem.analysis import analysis
from workbench.problem.context import Context
from workbench.problem.problem import Problem

SCANNED_TEXTS = 500
HTML_SHARE = 0.02
FAR_OUT = 10  # a value this many times the central 98% of the range beyond it is an outlier
LONG_TAIL = 2.0  # skewness; an exponential distribution has 2
MANY_LEVELS = 40
ROWS_PER_LEVEL = 3
MANY_COLUMNS = 30
PERSISTENT = 0.3  # the correlation of the target with its own last value


class Suggestion(Result):
    """Steps that the data asks for. Those that come `first` clean what the others read."""

    label: str
    reason: str
    steps: list[dict[str, Any]]
    first: bool = False
    gain: float | None = None  # as for a `Signal`, where it was measured
    figure: Figure | None = None  # the curve or the pair, or else the first column


class Suggestions(Result):
    items: list[Suggestion]
    note: str = ""


@analysis("suggestions", "Looking for useful steps", STEPS)
def SUGGESTIONS(context: Context) -> Suggestions:
    problem = context.problem
    rows = after_steps(problem)
    context.progress(0.2, "Screening the residuals of a linear model")
    signals = find_signals(rows.X, rows.y, rows.task, rows.folds, rows.seed) if rows.folds else []
    found = [
        *cleaning(rows, problem),
        *(term(signal, rows, problem) for signal in signals),
        *processing(rows, problem, {name for signal in signals for name in signal.columns}),
    ]
    taken = problem.recipe.steps
    new = [each for each in found if any(step not in taken for step in steps_from(each.steps))]
    items = [pictured(each, rows.X) for each in new]
    part = "A sample of " if len(rows.X) < len(problem.X) else ""
    return Suggestions(items=items, note=f"{part}{text.count(len(rows.X), 'training row')}.")


def term(signal: Signal, rows: Stepped, problem: Problem) -> Suggestion:
    pattern = "The effect of {} is a curve." if len(signal.columns) == 1 else "{} act together."
    worth = "lowers a linear model's log loss by {:.1%} of the baseline's"
    worth = worth if problem.classes else "raises a linear model's R² by {:.3f}"
    return Suggestion(
        label=f"Add {signal.label}",
        reason=f"{pattern.format(listed(signal.columns))} On unseen rows the term "
        f"{worth.format(signal.gain)}.",
        steps=signal.steps(),
        gain=signal.gain,
        figure=signal_chart(signal, rows.X, rows.y, problem),
    )


def pictured(suggestion: Suggestion, X: pd.DataFrame) -> Suggestion:
    """With the distribution of its first column, unless it has a figure."""
    name = suggestion.steps[0].get("columns", [None])[0]
    if suggestion.figure or name not in X or column_kind(X[name]) == "text":
        return suggestion
    return suggestion.model_copy(update={"figure": distribution(X[name]).figure})


def for_columns(
    names: list[str], label: str, reason: str, first: bool = False, **step: Any
) -> Iterator[Suggestion]:
    """One suggestion for all of `names`, if there are any."""
    if names:
        which = names[0] if len(names) == 1 else text.count(len(names), "column")
        yield Suggestion(
            label=label.format(which),
            reason=f"{listed(names)}: {reason}",
            steps=[step | {"columns": names}],
            first=first,
        )


def cleaning(rows: Stepped, problem: Problem) -> Iterator[Suggestion]:
    X = rows.X
    original = [name for name in X if name in rows.source]  # a first step can name only these
    codes = {name: missing_codes(X[name]) for name in original if is_measure(X[name])}
    for found in sorted(set(codes.values()) - {()}):
        names = [name for name in codes if codes[name] == found]
        spelt = ", ".join(map(level_text, found))
        reason = f"{spelt} stands apart from every other value, and looks like a code for empty."
        label = f"Read {spelt} as missing in {{}}"
        yield from for_columns(names, label, reason, True, op="as_missing", values=list(found))
    marked_up = [name for name in original if has_html(X[name])]
    reason = "tags would be counted as words."
    yield from for_columns(marked_up, "Strip HTML from {}", reason, True, op="strip_html")
    idle = [name for name in X if X[name].nunique(dropna=False) == 1]
    reason = "the same in every training row, so there is nothing to learn from."
    yield from for_columns(idle[: X.shape[1] - 1], "Drop {}", reason, op="drop_columns")
    # Among a few coarse columns, rows agree by chance; so it takes a column of many values.
    if any(X[name].nunique() > len(X) / 10 for name in original) and len(original) > 3:
        whole = rows.source[[n for n in rows.source if n not in problem.context.ignored]]
        features = pd.util.hash_pandas_object(whole, index=False)
        copies = int(pd.DataFrame({"features": features, "y": rows.y}).duplicated().sum())
        if copies >= max(len(X) / 100, 1):
            yield Suggestion(
                label="Drop duplicate rows",
                reason=f"{text.count(copies, 'training row')} repeat another. A copy in the "
                "training part of a fold flatters the score.",
                steps=[{"op": "drop_duplicates"}],
                first=True,
            )


def processing(rows: Stepped, problem: Problem, bent: set[str]) -> Iterator[Suggestion]:
    X = rows.X
    useful = [name for name in X if X[name].nunique(dropna=False) > 1]
    kinds = {
        kind: [name for name in useful if column_kind(X[name]) == kind]
        for kind in ("number", "category", "date", "text")
    }
    incomplete = [name for name in kinds["number"] if name in rows.source and X[name].hasnans]
    reason = "some cells are empty. The indicator keeps that fact, which often matters itself."
    yield from for_columns(
        incomplete, "Impute missing values in {}", reason, op="impute", indicator=True
    )
    measures = {
        name: known_floats(X[name])
        for name in kinds["number"]
        if name in rows.source and is_measure(X[name]) and not missing_codes(X[name])
    }
    wild = [name for name, values in measures.items() if has_outliers(values)]
    reason = "a few values lie far beyond the rest, and would pull a linear model after them."
    yield from for_columns(wild, "Clip outliers in {}", reason, op="clip", low=0.001, high=0.999)
    tailed = [
        name
        for name, values in measures.items()
        if name not in bent and f"log({name})" not in X and has_long_tail(values)
    ]
    reason = "a long right tail. On a log scale the many small values can be told apart."
    yield from for_columns(tailed, "Add the log of {}", reason, op="transform")
    reason = "its parts become columns that other steps can use, such as weekday × hour."
    yield from for_columns(kinds["date"], "Split {} into parts", reason, op="date_parts", keep=True)
    reason = "free text. Topics carry more of it than the few common words that models get."
    yield from for_columns(kinds["text"], "Turn {} into vectors", reason, op="text_vectors")
    if not rows.folds:
        return
    levels = {name: X[name].nunique() for name in kinds["category"]}
    many = [
        name for name in levels if MANY_LEVELS < levels[name] <= X[name].count() / ROWS_PER_LEVEL
    ]
    reason = f"more than {MANY_LEVELS} levels. One column of means replaces them all."
    yield from for_columns(many, "Target encode {}", reason, op="target_encode")
    yield from history(rows, problem)
    if len(useful) > MANY_COLUMNS and all(step.op != "select" for step in problem.recipe.steps):
        yield Suggestion(
            label="Select columns",
            reason=f"Of {len(useful):,} columns, some are probably no better than random ones.",
            steps=[{"op": "select"}],
        )


def history(rows: Stepped, problem: Problem) -> Iterator[Suggestion]:
    """A lag of the target, if it follows its own last value."""
    scheme, target = problem.context.scheme, problem.context.target
    if not (scheme.time and target) or problem.classes or f"{target} lag 1" in rows.X:
        return
    order = np.argsort(period_codes(rows.source[scheme.time]), kind="stable")
    groups = pd.factorize(rows.source[scheme.group])[0] if scheme.group else np.zeros(len(order))
    y = pd.Series(rows.y[order])
    with np.errstate(all="ignore"):
        link = y.corr(y.groupby(groups[order]).shift())
    if link > PERSISTENT:
        reason = f"it correlates at {link:.2f} with its last value. New files must then hold it."
        yield from for_columns([target], "Add the last value of {}", reason, op="lag")


def missing_codes(column: pd.Series) -> tuple[float, ...]:
    """Not zero, which takes the other columns to judge, as the `disguised-missing` check does."""
    return tuple(code for code in number_codes(known_floats(column)) if code)


def has_html(column: pd.Series) -> bool:
    if column_kind(column) not in ("text", "category"):
        return False
    texts = [str(each) for each in column.dropna().head(SCANNED_TEXTS)]
    tags = (HTML_TAG.search(each) and ("</" in each or "<br" in each) for each in texts)
    return sum(map(bool, tags)) > HTML_SHARE * len(texts)


def has_outliers(values: np.ndarray) -> bool:
    low, high = np.quantile(values, [0.01, 0.99])
    return bool(max(low - values.min(), values.max() - high) > FAR_OUT * (high - low) > 0)


def has_long_tail(values: np.ndarray) -> bool:
    """Not a column that is mostly zero, whose tail is all that it has."""
    if values.min() < 0 or np.median(values) == 0 or len(np.unique(values)) < 20:
        return False
    return bool(pd.Series(values / values.max()).skew() > LONG_TAIL)
