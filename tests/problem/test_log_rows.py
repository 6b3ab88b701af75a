"""A log's rows as a problem: its splits, its intervals, its baselines and its findings."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.orders_log import ASKED, orders_log
from workbench.base.design_effect import Design
from workbench.base.errors import WorkbenchError
from workbench.base.splits import Scheme
from workbench.deploy.retraining.challenge import _in_the_gap
from workbench.models.fitting import FoldData, fit_fold
from workbench.models.portfolio import portfolio
from workbench.opening import context_of
from workbench.tasks.catalog import task_of

ORDERS = orders_log()


def context(**changes):
    return context_of(ORDERS, ASKED | {"goal.outcome": "sum(amount)"} | changes)


@pytest.mark.parametrize("days", [7, 50, 90])
@pytest.mark.parametrize("changes", [{}, {"validation.split": 0.3}, {"validation.gap": 1}])
def test_every_outcome_learnt_from_has_ended_before_what_is_scored(days, changes):
    problem = context(**{"goal.window": f"{days} days"}, **changes).problem
    dates = problem.X.date
    parts = [(dates.iloc[train], dates.iloc[scored]) for train, scored in problem.folds]
    for learnt, scored in [*parts, (dates, problem.X_holdout.date)]:
        assert learnt.max() + pd.Timedelta(days=days) <= scored.min()
    assert not {"customer", "date"} & set(problem.context.features(problem.X))


def test_retraining_keeps_a_whole_window_before_the_rows_that_it_is_tested_on():
    problem = context().problem
    dates = problem.X_all.date
    test = dates.index[dates == dates.max()]
    learnt = dates.drop(test.union(_in_the_gap(problem, test)))
    assert learnt.max() + pd.Timedelta(days=60) == dates.max()


@pytest.mark.parametrize("cutoffs", [2, 8])
def test_an_entity_that_recurs_counts_once(cutoffs):
    rows = pd.DataFrame([(k, t) for t in range(cutoffs) for k in range(300)], columns=["who", "t"])
    design = Design.of(rows, Scheme(group="who", time="t", recurring=True))
    values = np.random.default_rng(0).normal(size=300)[rows.who]
    assert design.shortfall == "" and design.effect(values)[0] == pytest.approx(cutoffs, rel=0.02)


def test_intervals_allow_for_windows_that_overlap_and_are_no_wider():
    """Each cut-off shares two thirds of its shocks with the next, and the true mean is 0."""
    rows = pd.DataFrame([(k, t) for t in range(18) for k in range(40)], columns=["who", "t"])
    design = Design.of(rows, Scheme(group="who", time="t", gap=2, recurring=True))
    rng, held = np.random.default_rng(0), []
    for _ in range(300):
        shocks = np.convolve(rng.normal(size=20), np.ones(3), "valid")
        values = shocks[rows.t] + rng.normal(size=40)[rows.who] + rng.normal(size=len(rows))
        effect, freedom = design.effect(values)
        margin = stats.t.ppf(0.975, freedom) * values.std() * np.sqrt(effect / len(values))
        held.append(abs(values.mean()) < margin)
    assert 0.92 < np.mean(held) < 0.99


def test_the_marketers_baselines_race_on_a_log():
    problem = context().problem
    last, rfm = (slot.candidate for slot in portfolio(problem)[:2])
    repeated = fit_fold(FoldData.of(problem), last, 0).predictions[0]
    scored = problem.X.iloc[problem.folds[0][1]]
    assert last.name == "last_window"
    np.testing.assert_allclose(repeated, scored["sum of amount, last 60 days"])
    assert rfm.params["columns"] == ["days since the last", "visits", "sum of amount"]
    plain = context_of(ORDERS, {"goal.target": "amount"}).problem
    assert not {"last_window", "rfm"} & {slot.name for slot in portfolio(plain)}


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"op": "filter_rows", "where": "channel == 'web'"}, "a column of the events"),
        ({"op": "drop_columns", "columns": ["status"]}, "--unavailable"),
        ({"op": "lag", "columns": ["visits"]}, "reads other rows"),
    ],
)
def test_a_step_on_events_or_on_other_rows_is_refused(step, message):
    with pytest.raises(WorkbenchError, match=message):
        _ = context(steps=[step]).problem


def test_a_step_filters_rows_and_a_query_filters_events():
    rows = context(steps=[{"op": "filter_rows", "where": "visits > 2"}]).problem.X_all
    assert rows.visits.min() == 3
    web = context(**{"data.query": "SELECT * FROM data WHERE channel = 'web'"})
    same = context_of(ORDERS[ORDERS.channel == "web"], ASKED | {"goal.outcome": "sum(amount)"})
    pd.testing.assert_frame_equal(web.table.frame, same.table.frame)


def test_the_checks_accuse_nothing_of_a_clean_log():
    clean = context(**{"goal.outcome": "none", "goal.available": ["channel"]})
    assert task_of(clean.recipe).findings(clean) == []


def test_a_column_that_was_vouched_for_can_still_be_found_to_leak():
    weeks = [(k, 7 * week) for k in range(150) for week in range(10 + k % 75)]
    events = pd.DataFrame(weeks, columns=["customer", "date"])
    events["next_order"] = (events.groupby("customer").date.shift(-1) - events.date).fillna(0)
    asked = {"goal.window": "56", "goal.outcome": "none", "goal.available": ["next_order"]}
    leaky = context_of(events, ASKED | asked)
    found = task_of(leaky.recipe).findings(leaky)
    assert any(each.check == "target-leak" and "last next_order" in each.columns for each in found)


@pytest.mark.parametrize("sample", [None, 200])
@pytest.mark.parametrize(
    "query",
    [
        "FROM data QUALIFY count(*) OVER (PARTITION BY customer) > 1",
        "FROM data WHERE customer IN (SELECT customer FROM data GROUP BY 1 HAVING count() > 3)",
        "FROM data QUALIFY row_number() OVER (PARTITION BY customer ORDER BY date DESC) <= 5",
        "SELECT * REPLACE (amount / sum(amount) OVER (PARTITION BY customer) AS amount) FROM data",
        "SELECT customer, min(date) date, sum(amount) amount FROM data GROUP BY 1, quarter(date)",
    ],
)
def test_a_query_in_which_later_events_change_earlier_ones_is_refused(query, sample, tmp_path):
    ORDERS.to_csv(path := tmp_path / "orders.csv", index=False)
    asked = {"goal.outcome": "sum(amount)", "data.query": query, "data.sample": sample}
    with pytest.raises(WorkbenchError, match="later events decide"):
        _ = context_of(path, ASKED | asked).table


@pytest.mark.parametrize(
    "query",
    [
        "SELECT DISTINCT customer, date, amount FROM data WHERE date > '2021-12-01'",
        "FROM data QUALIFY row_number() OVER (PARTITION BY customer, date ORDER BY amount) = 1",
        "SELECT customer, date_trunc('week', date) date, sum(amount) amount FROM data GROUP BY ALL",
        "SELECT * REPLACE (amount - lag(amount, 1, 0) OVER (PARTITION BY customer ORDER BY date, "
        "amount) AS amount) FROM data",
    ],
)
def test_a_query_that_reads_only_the_past_is_taken(query):
    assert context(**{"data.query": query, "goal.window": "28 days"}).problem.folds


@pytest.mark.parametrize(
    "queries",
    [
        ["FROM data WHERE status <> 'cancelled'"],
        ["SELECT customer, date, if(status = 'cancelled', 0, amount) AS amount FROM data"],
        ["SELECT * RENAME (status AS s) FROM data", "SELECT * EXCLUDE (s) FROM data WHERE s > 'd'"],
    ],
)
def test_what_a_query_reads_must_be_known_at_its_event(queries):
    with pytest.raises(WorkbenchError, match="The query reads `status`"):
        _ = context(**{"data.shape": queries}).problem
    assert context(**{"data.shape": queries, "goal.available": ["status"]}).problem.folds


def test_no_model_sees_a_related_table_that_is_as_it_is_today(tmp_path):
    today = ORDERS.groupby("customer", as_index=False).segment.last()
    today.to_csv(path := tmp_path / "people.csv", index=False)
    related = {
        "data.related": [{"name": "people", "path": str(path), "on": {"customer": "customer"}}]
    }
    for known in ([], ["people: segment"]):
        problem = context(**related, **{"goal.available": known}).problem
        assert [name for name in problem.context.features(problem.X) if "people" in name] == known
        assert any("`people: segment`" in note for note in problem.notes) != bool(known)


@pytest.mark.parametrize(
    "flag", [("--task", "clustering"), ("--group", "channel"), ("--weight", "amount")]
)
def test_a_role_that_does_not_suit_a_log_is_refused(cli, flag):
    ORDERS.to_csv("orders.csv", index=False)
    log = ("--entity", "customer", "--time", "date", "--window", "60 days", "--outcome", "any")
    said = cli("run", "orders.csv", *log, *flag, "--out", "p").stderr
    assert ("of the events" if flag[0] == "--weight" else f"leave out {flag[0]}") in said
