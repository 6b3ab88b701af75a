"""Which rows of a leaderboard tie."""

import pytest

from workbench.models.leaderboard import with_ties_in_order
from workbench.models.run import Entry, Run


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
