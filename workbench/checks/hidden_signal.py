"""`hidden-signal`: a column with almost no correlation matters through a curve or a pair."""

import numpy as np
import pandas as pd

from workbench.analyses.features.correlation import correlation
from workbench.analyses.features.results import Signal
from workbench.analyses.features.signal_chart import signal_chart
from workbench.analyses.features.signals import find_signals
from workbench.analyses.features.stepped import after_steps
from workbench.base import text
from workbench.base.chart import Chart
from workbench.base.errors import listed
from workbench.base.findings import Finding, Fix
from workbench.base.recipe import Recipe
from workbench.base.step import closing_index, with_steps
from workbench.base.step_catalog import steps_from
from workbench.checks.catalog import Check
from workbench.checks.context import CheckContext
from workbench.training.problem import Problem

WEAK_CORRELATION = 0.1  # where correlation filters are usually set
CHANCE_CORRELATION = 5.0  # over the root of the rows: an interaction widens r's sampling error
HIDDEN_FACTOR = 3.0  # the pattern is worth this many times what the straight line explains
WORTH_MENTIONING = 0.01
WORTH_WARNING = 0.02
CLEAR = 3.0  # standard errors, since many pairs were tried

WHY = (
    "Correlation sees only straight lines, one column at a time. Choosing columns by it throws "
    "these away, and a linear model cannot use them until the term is added."
)


def hidden_signal(given: CheckContext) -> list[Finding]:
    """One finding for the hidden columns that the recipe drops, and one for those it keeps."""
    problem = given.problem
    rows = after_steps(problem)
    limit = max(WEAK_CORRELATION, CHANCE_CORRELATION / np.sqrt(len(rows.y)))
    # Only the weakly correlated come back: a leak that was dropped would drown every other signal.
    restored = {
        name: rows.source[name]
        for name in dropped_columns(problem)
        if name not in rows.X
        and abs(correlation(rows.source[name], rows.y, rows.task) or 0) < limit
    }
    X = pd.concat([rows.X, pd.DataFrame(restored, index=rows.X.index)], axis=1)
    signals = find_signals(X, rows.y, rows.task, rows.folds, rows.seed)
    names = dict.fromkeys(name for signal in signals for name in signal.columns)
    links = {name: correlation(X[name], rows.y, rows.task) or 0.0 for name in names}

    def hidden_in(signal: Signal) -> list[str]:
        most = min(limit, np.sqrt(signal.gain / HIDDEN_FACTOR))
        return [name for name in signal.columns if abs(links[name]) < most]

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
    return findings


def dropped_columns(problem: Problem) -> list[str]:
    drops = [step.plain() for step in problem.recipe.steps if step.op == "drop_columns"]
    names = [name for step in drops for name in step["columns"]]
    return [name for name in names if name in problem.X and name not in problem.context.ignored]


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
)
