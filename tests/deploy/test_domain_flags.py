"""What `predict` and `serve` say of empty cells, later times and unknown lags."""

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient

from workbench.deploy.endpoint import build_app
from workbench.deploy.predictor import Predictor


def test_an_empty_cell_is_flagged_where_training_had_hardly_any(make_shipped, generated, predict):
    rows = generated()[["size", "visits", "city", "spend"]]
    rows.loc[::5, "city"] = None
    context = make_shipped(rows, {"goal.target": "spend"})
    new = pd.DataFrame({"size": [1, None, 1], "visits": 9, "city": ["Oslo", "Oslo", None]})
    assert list(predict(context, new).out_of_domain_columns) == ["", "size", ""]
    assert "empty in every row" not in predict.said


def test_a_blank_input_is_said_loudly(churn, generated, predict):
    new = generated(20, 1).assign(visits=None)
    assert set(predict(churn, new).out_of_domain.str.lower()) == {"true"}
    assert "`visits` is empty in every row" in predict.said
    client = TestClient(build_app(Predictor.open(churn.project, churn.recipe)))
    reply = client.post("/predict", json={"rows": new.to_dict("records")}).json()
    assert "`visits` is empty in every row" in reply["warnings"][0]


@pytest.fixture(scope="module")
def days():
    rng, dates = np.random.default_rng(0), pd.date_range("2023-01-01", "2023-12-31")
    frame = pd.DataFrame({"date": dates, "month": dates.month, "count": range(365)})
    frame["price"] = rng.integers(1, 5, 365)
    return frame.assign(y=20 + frame.price + frame.month / 3 + rng.normal(size=365))


def test_next_month_is_not_flagged_and_ten_years_on_is(make_shipped, days, predict):
    context = make_shipped(days[days.month < 12], {"goal.target": "y", "goal.time": "date"})
    december = days[days.month == 12].drop(columns="y")
    assert set(predict(context, december).out_of_domain_columns) == {""}
    later = december.assign(date=december.date + pd.DateOffset(years=10))
    assert set(predict(context, later).out_of_domain_columns) == {"date"}


def test_rows_whose_lags_are_unknown_are_flagged(make_shipped, days, predict):
    step = {"op": "lag", "columns": ["y"], "periods": [1]}
    changes = {"goal.target": "y", "goal.time": "date", "steps": [step]}
    context = make_shipped(days[:-4], changes, "linear")
    flagged = predict(context, days.assign(y=days.y[:-4])[-6:]).out_of_domain_columns
    assert [bool(each) for each in flagged] == [True, False, False, True, True, True]
