"""The exported folder, opened by MLflow's own client."""

import sys

import pandas as pd
import pytest

import workbench
from tests.orders_log import ASKED, orders_log
from workbench.export.folder.export import export_folder


@pytest.fixture
def opened(monkeypatch):
    """`opened(context)`: its model through MLflow, and as Workbench loads it."""
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setattr(sys, "path", sys.path[:])
    from mlflow.pyfunc import load_model

    def both(context, out="model"):
        export_folder(context, out, with_rows=True)
        return load_model(out, suppress_warnings=True), workbench.load(context.home.folder)

    return both


def assert_same(found, expected):
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=0, atol=1e-6)


@pytest.mark.filterwarnings("ignore:.*empty in every row")
def test_two_models_in_one_process_answer_as_workbench_does(opened, churn, spend, generated):
    rows = generated(30, seed=1).set_axis(range(100, 130)).astype({"city": "category"})
    rows.loc[101, ["city", "size"]] = None
    models = [opened(churn, "churn"), opened(spend, "spend")]
    for theirs, ours in models:
        for given in (rows, rows.loc[[101]], rows.assign(size=3)):
            assert_same(found := theirs.predict(given), ours.predict(given))
        signature = theirs.metadata.signature
        assert signature.inputs.required_input_names() == ours.columns
        assert signature.outputs.input_names() == list(found)
    types = [kind.name for kind in signature.outputs.input_types()]
    assert types == ["double", "double", "double", "boolean", "string"]


def test_a_missing_column_is_refused_by_name_and_the_folder_can_be_replaced(
    opened, churn, generated
):
    theirs, _ = opened(churn)
    with pytest.raises(Exception, match=r"missing inputs \['city'\]"):
        theirs.predict(generated(5).drop(columns="city"))
    assert export_folder(churn, "model", with_rows=True).written


def test_a_model_of_a_query_takes_the_files_own_columns(opened, make_shipped, generated):
    query = "select size * 2 as twice, city, spend from data where visits > 0"
    theirs, ours = opened(make_shipped(generated(), {"data.query": query, "goal.target": "spend"}))
    rows = generated(30, seed=1)
    assert_same(theirs.predict(rows), ours.predict(rows))


def test_a_model_of_a_log_takes_a_log(opened, make_shipped):
    log = orders_log(customers=80)
    theirs, ours = opened(make_shipped(log, ASKED | {"goal.outcome": "any"}))
    assert_same(theirs.predict(log), ours.predict(log))
