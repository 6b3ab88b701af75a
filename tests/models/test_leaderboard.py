"""Which rows of a leaderboard tie, and which runs can be compared."""

import numpy as np
import pandas as pd
import pytest

from workbench.models.leaderboard import are_comparable, with_ties_in_order
from workbench.models.run import Entry, Run

LINEAR = {"goal.target": "y", "models.names": ["linear"]}


def table(rows=200):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc"))
    y = np.exp(frame.a + 0.5 * rng.normal(size=rows))
    return frame.assign(site=np.arange(rows) % 20, y=y)


@pytest.mark.parametrize(
    ("verdicts", "expected"),
    [
        ({"a": True, "b": False, "c": True}, ["a"]),
        ({"a": False, "b": True}, []),
        ({"a": False, "blend": True, "b": True, "c": False, "d": True}, ["a", "blend", "b"]),
    ],
)
def test_no_model_ties_behind_one_that_does_not(verdicts, expected):
    entries = [
        Entry(model=name, status="done", score=1700 + place, tied=tied)
        for place, (name, tied) in enumerate({"best": False, **verdicts, "baseline": False}.items())
    ]
    entries[-1] = entries[-1].model_copy(update={"score": 3000})
    blended = {"weights": {"best": 0.5, "a": 0.5}}
    entries = [e.model_copy(update=blended) if e.model == "blend" else e for e in entries]
    before = Run.model_construct(leaderboard=entries)
    after = with_ties_in_order(before)
    assert [each.model for each in after.done if each.tied] == expected
    assert after.recommended == before.recommended


@pytest.mark.parametrize(
    ("goal", "tied", "saved"),
    [
        ({"entity": "customer"}, True, "linear"),
        ({"entity": "customer"}, False, "baseline"),
        ({}, True, "baseline"),
    ],
)
def test_a_log_saves_a_model_that_can_rank_if_one_ties_with_the_baseline(goal, tied, saved):
    entries = [
        Entry(model="baseline", status="done", score=640),
        Entry(model="linear", status="done", score=641, tied=tied),
    ]
    assert Run.model_construct(leaderboard=entries, recipe={"goal": goal}).recommended == saved


@pytest.fixture(scope="module")
def first(make_run):
    return make_run(table(), LINEAR)[1]


@pytest.mark.parametrize(
    ("changes", "compares"),
    [
        ({"models.names": ["tree"], "goal.transform": "log"}, True),
        ({"steps": [{"op": "drop_columns", "columns": ["b"]}]}, True),
        ({"steps": [{"op": "filter_rows", "where": "y < 5", "scope": "training"}]}, True),
        ({"steps": [{"op": "filter_rows", "where": "y < 5"}]}, False),
        ({"goal.metric": "mae"}, False),
        ({"goal.group": "site"}, False),
    ],
)
def test_runs_compare_only_on_the_same_rows_and_metric(make_run, first, changes, compares):
    assert are_comparable(first, make_run(table(), LINEAR | changes)[1]) == compares


@pytest.mark.parametrize("other", [table().query("y < 5"), table().eval("y = y / 2")])
def test_other_rows_or_targets_from_the_source_do_not_compare(make_run, first, other):
    assert not are_comparable(first, make_run(other, LINEAR)[1])


def test_runs_that_do_not_name_their_rows_compare_only_if_nothing_could_change_them(first):
    old = first.model_copy(update={"scored_on": ""})

    def edited(**parts):
        return old.model_copy(update={"recipe": old.recipe | parts})

    assert are_comparable(old, edited(models={}, goal=old.recipe["goal"] | {"success": 1}))
    assert not are_comparable(old, edited(steps=[{"op": "filter_rows", "where": "y < 5"}]))
    assert not are_comparable(old, old.model_copy(update={"source": "another query"}))
