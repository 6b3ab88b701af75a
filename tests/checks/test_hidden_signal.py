import numpy as np
import pandas as pd
import pytest

from workbench.checks.context import CheckContext
from workbench.checks.hidden_signal import hidden_signal

PATTERNS = {
    "product": lambda t: t.a * t.b,
    "square": lambda t: t.a**2,
    "wave": lambda t: 2 * np.cos(5 * t.a),
    "xor": lambda t: np.sign(t.a) * np.sign(t.b),
    "crossed": lambda t: t.a * t.g.map({"p": -1.5, "q": 0, "r": 1.5}),
}


def table(pattern, seed=0, rows=1000):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 5)), columns=list("abcde"))
    frame["g"] = rng.choice(list("pqr"), rows)
    return frame.assign(y=frame.c + pattern(frame) + rng.normal(size=rows) / 2)


def found(context):
    return hidden_signal(CheckContext.of(context))


def fixed(context, finding):
    return context.with_recipe(finding.fix.apply(context.recipe))


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_planted_pattern_is_found_in_the_right_column(make_context, pattern, classes):
    frame = table(PATTERNS[pattern])
    if classes:
        frame["y"] = pd.qcut(frame.y, classes, labels=list("lmh")[:classes])
    context = make_context(frame, {"goal.target": "y"})
    (finding,) = found(context)
    assert finding.severity == "warning" and "a" in finding.columns
    assert not set(finding.columns) & set("cde")
    assert finding.figure.series
    assert all(
        each.evidence["gain"] < finding.evidence["gain"] / 2
        for each in found(fixed(context, finding))
    )


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "pattern",
    [
        lambda t: 0,
        lambda t: np.exp(t.a),
        lambda t: t.a + t.a * t.c,
        lambda t: t.a * np.random.default_rng(9).normal(size=len(t)),
    ],
    ids=["straight", "monotone", "both correlate", "uneven noise"],
)
def test_columns_that_correlate_or_do_not_matter_raise_nothing(make_context, pattern, seed):
    assert found(make_context(table(pattern, seed), {"goal.target": "y"})) == []


def test_dropping_a_hidden_column_says_the_cost_and_the_fix_brings_back_only_that(make_context):
    frame = table(PATTERNS["square"], rows=4000)
    steps = [{"op": "drop_columns", "columns": each} for each in (["leak"], ["a", "e"])]
    steps.append({"op": "select"})
    context = make_context(frame.assign(leak=frame.y), {"goal.target": "y", "steps": steps})
    (finding,) = found(context)
    assert finding.columns == ["a"] and "Dropping it gives up" in finding.message
    assert finding.evidence["gain"] == pytest.approx(2 / 3.25, abs=0.06)
    after = fixed(context, finding)
    assert [step.plain() for step in after.recipe.steps] == [
        {"op": "drop_columns", "columns": ["leak"]},
        {"op": "drop_columns", "columns": ["e"]},
        {"op": "transform", "columns": ["a"], "method": "square"},
        {"op": "select"},
    ]
    assert found(after) == []


def test_a_drop_that_was_not_by_low_correlation_is_never_undone(make_context):
    frame, step = table(PATTERNS["square"]), {"op": "drop_columns", "columns": ["a", "leak"]}
    context = make_context(frame.assign(leak=frame.y), {"goal.target": "y", "steps": [step]})
    assert found(context) == []


def test_a_column_may_be_dropped_once_its_term_is_made(make_context):
    steps = [
        {"op": "derive", "name": "s", "expression": "a^2"},
        {"op": "drop_columns", "columns": "a"},
    ]
    assert (
        found(make_context(table(PATTERNS["square"]), {"goal.target": "y", "steps": steps})) == []
    )
