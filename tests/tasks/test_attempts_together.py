"""Runs side by side, where they meet queries, logs, other tasks and the report."""

import numpy as np
import pandas as pd
import pytest

from tests.orders_log import ASKED, orders_log
from tests.tasks.test_attempts import LINEAR, by_id, edited, raced, table
from workbench.models.run import publish
from workbench.tasks.catalog import task_of


def leaky_query():
    query = "select a, later * 2 as twice, y from data"
    return table().eval("later = y + 0.01 * c"), LINEAR | {"data.query": query}


def leaky_log():
    orders = orders_log(customers=60).rename(columns={"segment": "later"})
    return orders, ASKED | {"goal.outcome": "any", "goal.available": ["later"]}


def leaky_forecast():
    later = np.random.default_rng(0).normal(size=90)
    sales = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=90), "later": later})
    goal = {"goal.target": "y", "goal.time": "day", "goal.horizon": 3, "goal.available": ["later"]}
    return sales.assign(y=50 + later), goal | {"models.names": ["baseline"]}


def leaky_uplift():
    rows = table().assign(arm=np.arange(200) % 2).rename(columns={"c": "later"})
    return rows, {"goal.target": "y", "goal.treatment": "arm", "models.names": ["t_linear"]}


@pytest.mark.parametrize("leaky", [leaky_query, leaky_log, leaky_forecast, leaky_uplift])
def test_no_run_compares_once_what_it_rests_on_is_unavailable(make_run, leaky):
    rows, settings = leaky()
    context, _ = make_run(rows, {"models.names": ["linear"]} | settings)
    assert by_id(context)[0]["1"].comparable
    changes = {"data.query": None, "goal.available": [], "goal.unavailable": ["later"]}
    run = by_id(edited(context, changes))[0]["1"]
    assert not run.comparable and "a prediction will not have" in run.why_not


def test_silhouettes_on_other_scales_do_not_compare(make_run):
    segments = {"goal.task": "clustering", "models.names": ["kmeans"], "clustering.k": 2}
    runs, found = by_id(raced(make_run(table(), segments)[0], {"clustering.scale": False}))
    assert found.best is None and "scaling" in runs["1"].why_not


def test_a_run_with_the_step_of_a_removed_plug_in_does_not_stop_the_list(make_run):
    context, run = make_run(table(), LINEAR)
    recipe = run.recipe | {"steps": [{"op": "of_a_plug_in"}]}
    publish(context.project, run.model_copy(update={"id": "2", "recipe": recipe, "key": ""}))
    runs, _ = by_id(context)
    assert runs["1"].comparable and "`of_a_plug_in`" in runs["2"].why_not


def test_a_project_with_no_run_says_so(make_context, cli):
    folder = make_context(table(), LINEAR).project.folder
    assert "no run yet" in cli("runs", folder).stdout
    assert cli("runs", folder, "--json").json["runs"] == []


def test_the_report_names_no_cell_query_or_path_that_was_only_tried(make_run, tmp_path):
    rows = table().assign(who=[f"secret {k % 9}" for k in range(200)])
    rows.to_csv(other := tmp_path / "secret.csv", index=False)
    tried = {
        "steps": [{"op": "filter_rows", "where": "who != 'secret 1'", "scope": "training"}],
        "data.query": "select * from data where who != 'secret'",
        "data.test": str(other),
    }
    context = raced(make_run(rows, LINEAR | tried)[0], dict.fromkeys(tried) | {"steps": []})
    told = str(task_of(context.recipe).attempts_section(context))
    assert "filter_rows" in told and "data.query" in told and "secret" not in told
    assert "secret" in str(by_id(context)[0]["2"].changed)
