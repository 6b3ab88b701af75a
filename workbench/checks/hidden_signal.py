"""`hidden-signal`: a column with almost no correlation matters through a curve or a pair."""

import numpy as np
import pandas as pd

from workbench.base import text
from workbench.base.chart import Chart
from workbench.base.errors import listed
from workbench.base.findings import Finding, Fix
from workbench.base.recipe import Recipe
from workbench.base.splits import Scheme, make_folds
from workbench.base.step import closing_index, with_steps
from workbench.base.step_catalog import steps_from
from workbench.base.task_type import TaskType
from workbench.checks.catalog import Check
from workbench.checks.context import CheckContext
from workbench.checks.due_checks import inspections_for
from workbench.estimators.boosting import few_classes
from workbench.features.correlation import correlation
from workbench.features.signal_chart import signal_chart
from workbench.features.signals import Signal, find_signals
from workbench.features.transformed_rows import Stepped, after_steps
from workbench.models.run import race_key
from workbench.problem.problem import Problem

WEAK_CORRELATION = 0.1  # where correlation filters are usually set
CHANCE_CORRELATION = 5.0  # over the root of the rows: an interaction widens r's sampling error
HIDDEN_FACTOR = 3.0  # the pattern is worth this many times what the straight line explains
WORTH_MENTIONING = 0.01
WORTH_WARNING = 0.02
CLEAR = 3.0  # standard errors, since many pairs were tried
RANKING_NOISE = 3.0  # over the root of the rows: how far apart two correlations of 0 may lie
LEFT_UNUSED = 1 / 3  # of a pattern, in the errors of a model that is said to use it

WHY = (
    "Correlation sees only straight lines, one column at a time. Choosing columns by it throws "
    "these away, and a linear model cannot use them until the term is added."
)


def hidden_signal(given: CheckContext) -> list[Finding]:
    """One finding for the hidden columns that the recipe drops, and one for those it keeps."""
    if given.replay and _found_nothing(given):
        return []
    problem = given.problem
    rows = after_steps(problem)
    limit = max(WEAK_CORRELATION, CHANCE_CORRELATION / np.sqrt(len(rows.y)))
    restored = {name: rows.source[name] for name in dropped_as_weak(problem, rows, limit)}
    X = pd.concat([rows.X, pd.DataFrame(restored, index=rows.X.index)], axis=1)
    if all(abs(correlation(X[name], rows.y, rows.task, rows.weights) or 0) >= limit for name in X):
        return []
    signals = find_signals(X, few_classes(rows.y, rows.task), rows.task, rows.folds, rows.seed)
    names = dict.fromkeys(name for signal in signals for name in signal.columns)
    links = {name: correlation(X[name], rows.y, rows.task, rows.weights) or 0.0 for name in names}

    # A log's features are made to work together, so that is news only of one that was dropped.
    built = set(given.table.logged.features) - set(restored) if given.table.logged else set()

    def hidden_in(signal: Signal) -> list[str]:
        most = min(limit, np.sqrt(signal.gain / HIDDEN_FACTOR))
        return [name for name in signal.columns if abs(links[name]) < most and name not in built]

    clear = [each for each in signals if each.gain >= max(WORTH_MENTIONING, CLEAR * each.error)]
    hiding = [each for each in clear if hidden_in(each)]
    lost = [each for each in hiding if restored.keys() & each.columns]
    findings = []
    for found, dropped in ((lost, True), ([each for each in hiding if each not in lost], False)):
        if found:
            gone = [name for each in found for name in each.columns if name in restored]
            columns = gone or [name for each in found for name in hidden_in(each)]
            figure = signal_chart(found[0], X, rows.y, problem)
            own = {name: links[name] for name in columns}
            findings.append(finding(problem.recipe, found, own, dropped, figure))
            if given.replay and not dropped and already_uses(given, rows, found):
                message = f"{findings[-1].message} {given.chosen.model} already uses this."
                update = {"severity": "info", "message": message, "fix": None}
                findings[-1] = findings[-1].model_copy(update=update)
    return findings


def _found_nothing(given: CheckContext) -> bool:
    """Before the race, on the same rows. A run can then only bear that out."""
    analysis, arguments = inspections_for(given.recipe, None, None)[0]
    before = given.context.saved(analysis, **arguments)
    raced = given.raced.context
    if not before or race_key(raced.recipe, raced.table) != race_key(given.recipe, given.table):
        return False
    return CHECK.id in before.checked and all(each.check != CHECK.id for each in before.findings)


def dropped_as_weak(problem: Problem, rows: Stepped, limit: float) -> list[str]:
    """The columns of the drops that look like a cut at the foot of a ranking by correlation.

    Any other drop had a reason that no statistic shows, and stays.
    """
    named = [step.plain()["columns"] for step in problem.recipe.steps if step.op == "drop_columns"]
    if not named:
        return []
    own = problem.context.features(rows.source)
    links = {
        name: abs(correlation(rows.source[name], rows.y, rows.task, rows.weights) or 0)
        for name in own
    }
    weakest_kept = min((links[name] for name in own if name in rows.X), default=1.0)
    cut = min(limit, weakest_kept + RANKING_NOISE / np.sqrt(len(rows.y)))
    drops = [[name for name in each if name in links and name not in rows.X] for each in named]
    return [name for each in drops if all(links[name] < cut for name in each) for name in each]


def already_uses(given: CheckContext, rows: Stepped, signals: list[Signal]) -> bool:
    """Whether the chosen model's errors hold only a small part of these patterns."""
    scored, names = given.scored, list(dict.fromkeys(n for each in signals for n in each.columns))
    shared = scored.X.index.isin(rows.X.index)
    X, y = rows.X.loc[scored.X.index[shared], names], scored.y[shared]
    predicted = scored.predicted[shared]
    if scored.classes:
        common = np.argsort(-np.bincount(y), kind="stable")[: 1 if len(scored.classes) == 2 else 3]
        pairs = [((y == code).astype(float), predicted[:, code]) for code in common]
    else:
        pairs = [(y, predicted)]
    folds, left = make_folds(X, y, Scheme(), 3), 0.0
    for actual, guess in pairs:
        found = find_signals(X, actual - guess, TaskType.REGRESSION, folds, rows.seed)
        left += sum(each.gain for each in found) * np.var(actual - guess)
    whole = sum(np.var(actual) for actual, _ in pairs)
    return bool(left < LEFT_UNUSED * sum(each.gain for each in signals) * whole)


def finding(
    recipe: Recipe, signals: list[Signal], links: dict[str, float], dropped: bool, figure: Chart
) -> Finding:
    gain, one = min(sum(each.gain for each in signals), 1.0), len(links) == 1
    terms = ", ".join(each.label for each in signals[:3]) + (", …" if len(signals) > 3 else "")
    message = (
        f"{listed(links)} {'hardly correlates' if one else 'hardly correlate'} with "
        f"`{recipe.goal.target}` (|r| ≤ {max(max(map(abs, links.values())), 0.01):.2f}) but "
        f"{'matters' if one else 'matter'} through {terms}. Dropping {'it' if one else 'them'} "
        f"{'gives' if dropped else 'would give'} up about {text.percent(gain)} of the target's "
        "variation."
    )
    label = f"Restore {listed(links)} and add {terms}" if dropped else f"Add {terms}"
    return Finding(
        check="hidden-signal",
        severity="warning" if dropped or signals[0].gain >= WORTH_WARNING else "info",
        stage="features",
        columns=list(links),
        message=message,
        why=WHY,
        evidence={"gain": gain, "correlation": max(links.values(), key=abs)},
        figure=figure,
        fix=fix(recipe, label, signals, list(links) if dropped else []),
    )


def fix(recipe: Recipe, label: str, signals: list[Signal], restored: list[str]) -> Fix:
    """Add the terms, and take the `restored` columns out of the steps that drop them."""
    terms = steps_from(step for signal in signals for step in signal.steps())
    steps = [step.plain() for step in with_steps(recipe.steps, terms)]
    if not restored and closing_index(recipe.steps) == len(recipe.steps):
        return Fix(label=label, last_steps=steps[len(recipe.steps) :])
    for step in steps:
        if step["op"] == "drop_columns":
            step["columns"] = [name for name in step["columns"] if name not in restored]
    return Fix(label=label, changes={"steps": [s for s in steps if s.get("columns") != []]})


CHECK = Check(
    "hidden-signal",
    "A column with almost no correlation matters through a curve or an interaction.",
    "problem",
    hidden_signal,
    again_with_run=True,
    improves=True,
)
