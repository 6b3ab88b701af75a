"""A log's rows, against sums worked out one by one."""

import numpy as np
import pandas as pd
import pytest

from tests.orders_log import ASKED, START, orders_log
from workbench.base.errors import WorkbenchError
from workbench.opening import context_of
from workbench.sources.log import cutoffs
from workbench.sources.log.newer import newer_events, rows_now, rows_since_training
from workbench.sources.log.proposal import log_proposal
from workbench.sources.source import FrameSource
from workbench.sources.times import require_no_stray

ORDERS, WINDOW = orders_log(customers=80), pd.Timedelta(days=60)


def table_of(events, outcome="any", **goal):
    changes = ASKED | {"goal.outcome": outcome} | {f"goal.{k}": v for k, v in goal.items()}
    return context_of(events, changes).table


def features(table):
    return table.frame.set_index(["customer", "date"])[list(table.logged.features)].sort_index()


@pytest.mark.parametrize(
    ("outcome", "of"),
    [
        ("any", lambda events: "yes" if len(events) else "no"),
        ("none", lambda events: "no" if len(events) else "yes"),
        ("count", len),
        ("sum(Amount)", lambda events: pytest.approx(events.amount.sum())),
    ],
)
def test_a_row_has_the_events_before_its_cutoff_and_the_outcome_from_it_on(outcome, of):
    rows = table_of(ORDERS, outcome).frame
    for _, row in rows.sample(40, random_state=0).iterrows():
        own = ORDERS[ORDERS.customer == row.customer]
        past = own[own.date < row.date]
        recent = past[past.date >= row.date - WINDOW]
        ahead = own[own.date.between(row.date, row.date + WINDOW, "left")]
        assert row[f"{outcome}, next 60 days"] == of(ahead)
        assert row["days since the last"] == (row.date - past.date.max()).days
        assert row["days since the first"] == (row.date - past.date.min()).days
        assert (row["events"], row["visits"]) == (len(past), past.date.nunique())
        assert row["events, last 60 days"] == len(recent)
        assert row["sum of amount, last 60 days"] == pytest.approx(recent.amount.sum())


@pytest.mark.parametrize("active", [None, 45])
def test_an_entity_has_rows_once_seen_and_while_active(active):
    rows = table_of(ORDERS, active=active and f"{active} days").frame
    for cutoff, present in rows.groupby("date").customer:
        since = cutoff - pd.Timedelta(days=active or 9999)
        assert sorted(present) == sorted(
            {*ORDERS.customer[ORDERS.date.between(since, cutoff, "left")]}
        )


@pytest.mark.parametrize("hours", [0, 15])
def test_no_window_reaches_the_last_day_which_may_be_unfinished(hours):
    table = table_of(ORDERS.assign(date=ORDERS.date + pd.Timedelta(hours=hours)))
    assert table.frame.date.max() + WINDOW == ORDERS.date.max()
    assert table.frame["any, next 60 days"].notna().all()


@pytest.mark.parametrize("seed", range(4))
def test_no_change_to_later_events_changes_a_rows_features(seed):
    """Events from a cut-off on are dropped, added, moved, rewritten and given to others."""
    rng, known = np.random.default_rng(seed), {"available": ["channel", "status", "shipped"]}
    events = ORDERS.assign(
        date=ORDERS.date + pd.to_timedelta(seed % 2 * rng.random(len(ORDERS)), "D")
    )
    before = features(table_of(events, "sum(amount)", **known))
    cutoff = rng.choice(before.index.unique("date"))
    later = events[events.date >= cutoff].sample(
        frac=rng.uniform(0.5, 2), replace=True, random_state=rng
    )
    later = later.assign(
        customer=rng.choice([*events.customer.unique(), "new@example.org"], len(later)),
        date=rng.permutation(later.date.to_numpy()),
        amount=rng.normal(0, 1e6, len(later)),
        channel=rng.choice(["web", "post"], len(later)),
        status=None,
    )
    at_the_cutoff = events.head(20).assign(date=cutoff)
    changed = pd.concat(
        [at_the_cutoff, events[events.date < cutoff], later, events.nlargest(1, "date")]
    )
    after = features(table_of(changed, "sum(amount)", **known))
    before, after = (
        each[each.index.get_level_values("date") <= cutoff] for each in (before, after)
    )
    pd.testing.assert_frame_equal(
        after.astype(object), before.astype(object), check_exact=True, check_index_type=False
    )


def test_a_log_that_ends_at_a_cutoff_gives_the_rows_that_training_had_there():
    table = table_of(ORDERS, available=["channel"])
    cutoff = table.frame.date.max()
    cells = ORDERS[ORDERS.date < cutoff]
    events = newer_events(table.logged.log, [cells], "the log", [])
    found = events.rows([cutoff.timestamp()]).set_index(["customer", "date"]).sort_index()
    pd.testing.assert_frame_equal(found, features(table).query("date == @cutoff"))
    assert {*rows_now(events).date} == {cells.date.max() + pd.Timedelta(days=1)}


def test_columns_that_may_be_filled_in_later_reach_no_feature():
    plain = table_of(ORDERS[["customer", "date", "amount"]])
    lifetime = ORDERS.groupby("customer").amount.transform("sum")
    invoiced = ORDERS.amount.where(ORDERS.shipped.notna())
    full = table_of(
        ORDERS.assign(total_spend=lifetime, refund_amount=ORDERS.amount, price=invoiced)
    )
    pd.testing.assert_frame_equal(full.frame, plain.frame)
    doubted = {each.name for each in full.logged.columns if each.doubt}
    assert doubted == {"segment", "shipped", "total_spend", "price"}
    assert "`status`" in full.logged.notes[-1]


def test_levels_whose_names_would_clash_give_one_share():
    long = "a level with a name that is longer than is shown: " + ORDERS.channel
    table = table_of(ORDERS.assign(channel=long), available=["channel"])
    assert sum(name.startswith("share of") for name in table.frame) == 2


def test_the_user_adds_a_column_or_takes_one_out():
    table = table_of(ORDERS, available=["segment"], unavailable=["amount"])
    assert "last segment" in table.frame and not any("amount" in name for name in table.frame)
    assert any("`segment`" in note and "never changes" in note for note in table.logged.notes)


@pytest.mark.parametrize(
    ("times", "window", "count"),
    [
        (pd.date_range("2019-01-01", periods=30, freq="MS"), "90 days", 3),
        (pd.date_range("2019-01-31", periods=30, freq="ME"), "1 month", 1),
        (pd.date_range("2019-01-07", periods=30, freq="7D"), "30 days", 4),
        (pd.date_range("2019-01-07", periods=60, freq="h"), "6 hours", 6),
        (np.arange(1990, 2020), "2", 2),
    ],
    ids=["months", "ends of months", "weeks", "hours", "numbers"],
)
def test_every_window_holds_as_many_of_the_logs_periods(times, window, count):
    events = pd.DataFrame(
        [(who, time) for time in times for who in "abc"], columns=["customer", "date"]
    )
    table = table_of(events, "count", window=window)
    log = table.logged.log
    assert {*table.frame[log.target]} == {count}
    now = rows_now(newer_events(log, [events], "the log", []))
    assert {*now[log.recency]} == {*table.frame[log.recency]} or log.clock.tick == 1
    assert {*now[log.last_window]} == {count}


@pytest.mark.parametrize(
    "written",
    [
        lambda dates: (dates - pd.Timestamp(0)) // pd.Timedelta("1s"),
        lambda dates: dates.dt.strftime("%Y%m%d").astype(int),
    ],
)
def test_dates_written_as_numbers_are_dates(written):
    table = table_of(ORDERS.rename(columns={"date": "x"}).assign(x=written(ORDERS.date)), time="x")
    pd.testing.assert_frame_equal(table.frame.rename(columns={"x": "date"}), table_of(ORDERS).frame)


def test_a_thin_last_month_of_a_newer_log_is_pointed_out():
    months = ORDERS.assign(date=ORDERS.date.dt.to_period("M").dt.start_time)
    log = table_of(months).logged.log
    for last_day, doubts in (("2022-06-30", 0), ("2022-06-03", 1)):
        newer_events(log, [months[ORDERS.date <= last_day]], "new.csv", notes := [])
        assert len(notes) == doubts


def test_spellings_of_one_entity_are_one_in_a_newer_log_too():
    events = ORDERS.assign(
        customer=ORDERS.customer.str.replace(r"(\d+)@.*", r" number \1", regex=True)
    )
    log = table_of(events).logged.log
    shouted = events.assign(
        customer=events.customer.mask(events.index % 2 == 1, events.customer.str.upper())
    )
    assert len(rows_now(newer_events(log, [shouted], "the log", []))) == ORDERS.customer.nunique()
    assert "person" not in str(log)


def test_a_large_log_learns_from_whole_entities(monkeypatch):
    whole = features(table_of(ORDERS))
    monkeypatch.setattr(cutoffs, "MOST_ROWS", 500)
    table = table_of(ORDERS)
    some = features(table)
    assert 300 < len(some) < 700 and "random" in table.logged.notes[1]
    pd.testing.assert_frame_equal(some, whole.loc[some.index])


def test_a_newer_log_has_outcomes_only_for_windows_that_began_after_training_and_ended():
    old = ORDERS[ORDERS.date < START + pd.Timedelta(days=450)]
    log = table_of(old).logged.log
    rows = rows_since_training(newer_events(log, [ORDERS], "the log", []))
    labelled = rows.date[rows[log.target].notna()]
    assert labelled.min() == old.date.max() and labelled.max() + WINDOW <= ORDERS.date.max()
    assert rows[rows[log.target].isna()].date.nunique() == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda log: log.tail(200), "Give the whole log"),
        (lambda log: log.drop(columns="amount"), "`amount`"),
        (lambda log: log.assign(amount="lots"), "not written as in training"),
        (lambda log: log.assign(amount=log.amount.where(log.date < "2022-06-01")), "is empty in"),
        (lambda log: log.assign(date=log.date.mask(log.index == 5, "2202-01-01")), "2202-01-01"),
        (lambda log: log.head(0), "has no event"),
    ],
)
def test_a_newer_log_that_would_mislead_is_refused(change, message):
    with pytest.raises(WorkbenchError, match=message):
        newer_events(table_of(ORDERS).logged.log, [change(ORDERS)], "new.csv", [])


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        ({"window": "1 year"}, "too short for a window of 365 days"),
        ({"window": "soon"}, "Give a length"),
        ({"window": "3 hours"}, "steps of 1 day"),
        ({"window": None}, "needs --window"),
        ({"outcome": "mean(amount)"}, "any, none, count or sum"),
        ({"outcome": "sum(channel)"}, "does not hold numbers"),
        ({"outcome": "sum(amount)", "unavailable": ["amount"]}, "must be known"),
        ({"time": "channel"}, "must hold dates or numbers"),
        ({"entity": "nobody"}, "`nobody`"),
    ],
)
def test_a_goal_that_cannot_be_met_is_refused(goal, message):
    with pytest.raises(WorkbenchError, match=message):
        table_of(ORDERS, **goal)


def test_a_log_is_proposed_and_a_plain_table_or_a_panel_is_not():
    def proposal(frame):
        return log_proposal(FrameSource(frame).load())

    assert proposal(ORDERS) == ASKED | {"goal.window": "30 days", "goal.outcome": "sum(amount)"}
    assert proposal(ORDERS.drop(columns="amount"))["goal.outcome"] == "any"
    assert proposal(ORDERS.drop_duplicates("customer")) == {}
    assert proposal(ORDERS.drop(columns=["date", "shipped"])) == {}
    days = pd.DataFrame({"date": pd.date_range(START, periods=30)})
    assert proposal(ORDERS[["customer"]].drop_duplicates().merge(days, "cross")) == {}


def test_a_new_season_among_the_last_ones_rows_is_no_mistyped_year():
    days = [day for year in range(2010, 2020) for day in pd.date_range(f"{year}-07", periods=100)]
    days.insert(-5, pd.Timestamp("2020-06-01"))
    require_no_stray(pd.Series(days, name="date"), "the log")
    days[-6] = days[-7] + pd.DateOffset(years=1)
    with pytest.raises(WorkbenchError, match="far from the other"):
        require_no_stray(pd.Series(days, name="date"), "the log")
