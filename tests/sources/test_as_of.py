"""The as-of query against a plain loop over the rows."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.sources.as_of import DAY, AsOf, Key, Summary, answer, in_time_order, preceding

TIMES = st.one_of(st.none(), st.integers(0, 12))
KEYS = st.sampled_from([1.0, 2.0, 3.0, None])
VALUES = st.one_of(st.none(), st.integers(-5, 5))
EVENTS = st.lists(st.tuples(KEYS, TIMES, VALUES), min_size=1, max_size=25)
ROWS = st.lists(st.tuples(KEYS, TIMES), min_size=1, max_size=10)
SUMMARIES = (
    Summary("since", "since"),
    Summary("last", "last", "v"),
    *(Summary(f"count {w}", "count", window=w) for w in (None, 3)),
    *(
        Summary(f"{how} {w}", how, "v", w)
        for how in ("sum", "mean", "min", "max")
        for w in (None, 3)
    ),
    *(Summary(f"share {level}", "share", "v", 3, level) for level in (2.0, None)),
)


def found(rows, events, delay, merges, dated):
    rows, events = (
        pd.DataFrame(rows, None, ["k", "t"], float),
        pd.DataFrame(events, None, [*"ktv"], float),
    )
    unit, summaries = DAY if dated else 1, SUMMARIES
    if dated:
        rows["t"], events["t"] = (pd.to_datetime(each.t, unit="D") for each in (rows, events))
        summaries = tuple(
            replace(each, window=each.window and each.window * DAY) for each in summaries
        )
    query = AsOf((Key("k", "k"),), summaries, "t", "t", dated, delay * unit, False, merges)
    return answer(query.sql(), rows, in_time_order(events, "t")).astype(float)


def by_hand(key, now, events, delay, summary):
    if now is None:
        return np.nan
    start = now - delay - (summary.window or np.inf)
    seen = [
        e
        for e in events
        if key and e[0] == key and e[1] is not None and start <= e[1] < now - delay
    ]
    values = [v for *_, v in sorted(seen, key=lambda event: event[1]) if v is not None]
    if summary.how == "count":
        return len(seen)
    if summary.how == "share":
        return np.mean([v == summary.level for *_, v in seen]) if seen else np.nan
    if summary.how == "since":
        return now - max(t for _, t, _ in seen) if seen else np.nan
    return (
        np.nan
        if not values
        else values[-1]
        if summary.how == "last"
        else getattr(np, summary.how)(values)
    )


@given(ROWS, EVENTS, st.integers(0, 2), st.booleans(), st.booleans())
def test_every_summary_is_of_the_events_strictly_before(rows, events, delay, merges, dated):
    expected = [[by_hand(*row, events, delay, each) for each in SUMMARIES] for row in rows]
    np.testing.assert_allclose(found(rows, events, delay, merges, dated), expected)


@given(ROWS, EVENTS, EVENTS, st.integers(0, 12), st.integers(0, 2), st.booleans())
def test_changing_any_later_row_changes_no_earlier_feature(
    rows, events, others, cut, delay, merges
):
    kept = [each for each in events if each[1] is not None and each[1] < cut - delay]
    later = [(key, cut - delay + (time or 0), value) for key, time, value in others]
    earlier = [time is not None and time <= cut for _, time in rows]
    before, after = (found(rows, each, delay, merges, True) for each in (events, later + kept))
    pd.testing.assert_frame_equal(before[earlier], after[earlier])


@pytest.mark.parametrize("text", ['a"b', "it's", "x; DROP TABLE events --", "é\n"])
def test_names_and_levels_stay_text(text):
    key, events = f"k{text}", pd.DataFrame({f"k{text}": [text] * 2, text: [text, "other"]})
    query = AsOf((Key(key, key, "text"),), (Summary(text, "share", text, level=text),))
    assert answer(query.sql(), events[[key]], in_time_order(events))[text].tolist() == [0.5, 0.5]


def test_rows_before_a_position_are_those_of_its_own_series():
    values, start = np.array([1.0, 2, np.nan, 8, 10, 20]), np.array([0, 0, 0, 0, 4, 4])
    (means,) = preceding(values, start, np.arange(6), [("mean", 2)])
    np.testing.assert_array_equal(means, [np.nan, 1, 1.5, 2, np.nan, 10])
