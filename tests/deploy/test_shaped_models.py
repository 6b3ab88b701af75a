"""A model of a shaped table gives one answer by every way out, or refuses."""

import runpy
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient

import workbench
from workbench.base.errors import WorkbenchError
from workbench.deploy.endpoint import rows_service
from workbench.deploy.json_rows import as_records
from workbench.opening import context_of
from workbench.sources.shaping import shaping_of

BY_ROW = [
    "SELECT * REPLACE (area * 10 AS area) RENAME (rent AS y) FROM data WHERE rent > 0",
    r"SELECT * EXCLUDE (layout), regexp_extract(layout, '(\d+)室', 1) AS rooms FROM data "
    "WHERE city <> 'far'",
]
GROUPED = [
    "SELECT tenant_id, avg(area) AS area, count(*) AS n, sum(rent) AS y FROM data "
    "WHERE city <> 'far' GROUP BY ALL"
]


def flats(seed, rows=300):
    """Generated."""
    rng = np.random.default_rng(seed)
    rooms, area = rng.integers(1, 6, rows), rng.uniform(2, 12, rows).round(1)
    return pd.DataFrame(
        {
            "tenant_id": [f"t{seed}x{n}" for n in rng.integers(0, 90, rows)],
            "city": rng.choice(["a", "b", "far"], rows, p=[0.5, 0.4, 0.1]),
            "layout": [f"{n}室1厅" for n in rooms],
            "area": area,
            "rent": (300 * rooms + 50 * area + rng.normal(0, 20, rows)).round(),
        }
    )


def trained(folder, queries):
    flats(0).to_csv(folder / "flats.csv", index=False)
    flats(1).to_csv(folder / "newer.csv", index=False)
    flats(1).drop(columns="rent").to_csv(folder / "new.csv", index=False)
    settings = {"data.shape": queries, "validation.folds": 2, "models.names": ["linear"]}
    return folder, workbench.run(folder / "flats.csv", folder / "p", target="y", settings=settings)


@pytest.fixture(scope="module")
def by_row(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("by_row"), BY_ROW)


@pytest.fixture(scope="module")
def grouped(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("grouped"), GROUPED)


def served(model, rows):
    with TestClient(rows_service(model._predictor).app) as client:
        return client.post("/predict", json={"rows": as_records(rows)}).json()


def by_folder(cli, folder, rows):
    assert cli("export", folder / "p", "--model", folder / "model").exit_code == 0
    assert "t0x1" not in (folder / "model" / "model" / "queries.json").read_text()
    return runpy.run_path(str(folder / "model" / "predict.py"))["predict"](rows)


@pytest.mark.filterwarnings("ignore:The model's query")
def test_every_way_out_takes_the_files_own_rows(cli, by_row):
    (folder, model), rows = by_row, flats(1)
    new, far = rows.drop(columns="rent"), int((rows["city"] == "far").sum())
    done = cli("predict", folder / "p", folder / "new.csv", "--out", folder / "out.csv")
    assert f"would leave out {far} rows" in done.stderr
    expected = pd.read_csv(folder / "out.csv")["prediction"]
    assert np.abs(expected - rows["rent"]).mean() < 30
    reply, written = served(model, new), pd.read_csv(folder / "out.csv")
    assert "(WHERE)" not in written and "Not readable" not in done.stderr
    assert f"{far} rows" in reply["warnings"][0]
    for found in (
        written,
        model.predict(new),
        pd.DataFrame(reply["predictions"]),
        by_folder(cli, folder, new),
    ):
        np.testing.assert_allclose(found["prediction"], expected)
        outside = found["out_of_domain_columns"].fillna("").str.contains("WHERE")
        assert (outside & found["out_of_domain"]).tolist() == (rows["city"] == "far").tolist()
    np.testing.assert_allclose(model.estimator.predict(new), expected)
    assert np.abs(model.predict(model.table)["prediction"] - model.table["y"]).mean() < 30
    with pytest.raises(WorkbenchError, match="`layout`"):
        model.predict(new.drop(columns="layout"))
    unreadable = model.predict(new.head(2).assign(area=["wide", "3"]))
    assert unreadable["out_of_domain_columns"].str.contains("area").tolist() == [True, False]
    for flag, name in (("--script", "train.py"), ("--onnx", "model.onnx")):
        assert "--model FOLDER" in cli("export", folder / "p", flag, folder / name).stderr


@pytest.mark.filterwarnings("ignore:The model's query")
def test_a_model_of_groups_answers_for_each_group(cli, grouped):
    folder, model = grouped
    groups = workbench.prepare(folder / "newer.csv", GROUPED[0])
    cli("predict", folder / "p", folder / "new.csv", "--out", folder / "out.csv")
    expected = pd.read_csv(folder / "out.csv")
    assert expected["tenant_id"].tolist() == groups["tenant_id"].tolist() and "y" not in expected
    for found in (
        model.predict(flats(1))["prediction"],
        model.predict(groups)["prediction"],
        model.estimator.predict(groups),
        [each["prediction"] for each in served(model, groups)["predictions"]],
        by_folder(cli, folder, flats(1))["prediction"],
    ):
        np.testing.assert_allclose(found, expected["prediction"])
    assert "`n` is required" in str(served(model, flats(1)))


def test_a_query_of_the_new_file_comes_first(cli, by_row):
    asked = ("predict", by_row[0] / "p", by_row[0] / "new.csv")
    first = cli(*asked, "--query", "FROM data LIMIT 5").stdout.splitlines()
    assert [line.split(",")[-5] for line in first] == [
        line.split(",")[-5] for line in cli(*asked).stdout.splitlines()[:6]
    ]


@pytest.mark.parametrize("which", ["by_row", "grouped"])
def test_drift_and_retraining_shape_the_newer_file(cli, request, which):
    folder, model = request.getfixturevalue(which)
    newer = len(
        workbench.prepare(folder / "newer.csv", settings={"data.shape": model._recipe.data.shape})
    )
    assert cli("drift", folder / "p", folder / "newer.csv", "--json").json["rows"] == newer
    done = cli("retrain", folder / "p", folder / "newer.csv", "--replace")
    assert done.exit_code == 0, done.stderr
    again = workbench.load(folder / "p")
    assert len(again.table) == len(model.table) + newer and again.columns == model.columns


def test_a_forecast_unpivots_a_newer_history_with_its_further_periods(cli, tmp_path):
    years = {str(1990 + k): [100 + 3 * k, 500 + k] for k in range(32)}
    wide = pd.DataFrame({"country": ["a", "b"], **years})
    wide.iloc[:, :-2].to_csv(tmp_path / "wide.csv", index=False)
    wide.to_csv(tmp_path / "newer.csv", index=False)
    query = "UNPIVOT data ON COLUMNS(* EXCLUDE (country)) INTO NAME year VALUE people"
    goal = ("--target", "people", "--time", "year", "--series", "country", "--horizon", 1)
    done = cli(
        "run",
        tmp_path / "wide.csv",
        "--query",
        query,
        *goal,
        "--models",
        "ets",
        "--out",
        tmp_path / "p",
    )
    assert done.exit_code == 0, done.stderr
    cli(
        "forecast", tmp_path / "p", "--history", tmp_path / "newer.csv", "--out", tmp_path / "f.csv"
    )
    found = pd.read_csv(tmp_path / "f.csv", dtype={"year": str})
    assert found["year"].str[:4].tolist() == ["2022", "2022"]
    np.testing.assert_allclose(found["prediction"], [196, 532], atol=4)


def test_a_row_that_only_the_where_kept_from_failing_is_answered_and_flagged(cli):
    rows = flats(0)
    is_far = rows["city"] == "far"
    rows.assign(layout=rows["layout"].mask(is_far, "ask")).to_csv("flats.csv", index=False)
    query = "SELECT * REPLACE (left(layout, 1)::INT AS layout) FROM data WHERE city <> 'far'"
    settings = {"data.query": query, "validation.folds": 2, "models.names": ["linear"]}
    workbench.run("flats.csv", "p", target="rent", settings=settings)
    assert "would be changed twice" in cli("predict", "p", "flats.csv", "--out", "out.csv").stderr
    flagged = pd.read_csv("out.csv")["out_of_domain_columns"].fillna("").str.contains("layout")
    assert flagged.tolist() == is_far.tolist()


QUICK = {"validation.folds": 2, "models.names": ["linear"]}


@pytest.mark.filterwarnings("ignore:The model's query")
@pytest.mark.parametrize(
    "query",
    [
        "SELECT layout, area, rent FROM data WHERE rent > 0 AND city <> 'far'",
        "WITH near AS (SELECT *, upper(city) AS c FROM data WHERE c IN ('A', 'B')) "
        "SELECT area, rent FROM near WHERE rent > 0",
    ],
)
def test_a_row_outside_the_where_is_flagged_whatever_else_that_reads(cli, query):
    model = workbench.run(flats(0), "p", target="rent", settings=QUICK | {"data.query": query})
    new = flats(0).drop(columns="rent")
    new.loc[0, "city"] = None
    outside = model.predict(new)["out_of_domain_columns"].str.contains("WHERE")
    assert outside.tolist() == (~new["city"].isin(["a", "b"])).tolist()
    assert "WHERE" in cli("export", "p", "--onnx", "model.onnx").stderr


@pytest.mark.parametrize(("change", "seed"), [("area * 100", 1), ("ln(area)", 1), ("area + 1", 0)])
def test_what_prepare_wrote_is_not_shaped_twice(cli, change, seed):
    query = f"SELECT * REPLACE ({change} AS area) FROM data"
    model = workbench.run(flats(0), "p", target="rent", settings=QUICK | {"data.query": query})
    flats(seed).to_csv("new.csv", index=False)
    cli("prepare", "new.csv", "--query", query, "--out", "shaped.csv")
    assert len(model.predict("new.csv")) == 300
    for command in ("predict", "drift", "retrain"):
        assert "`area` in shaped.csv is already" in cli(command, "p", "shaped.csv").stderr


def daily_sales():
    """Generated. It ends on a Sunday."""
    rng, days = np.random.default_rng(0), pd.date_range("2019-01-01", "2020-05-31").repeat(2)
    who, amount = rng.integers(0, 30, len(days)), rng.uniform(1, 9, len(days)).round(2)
    return pd.DataFrame({"who": who, "date": days, "season": days.year, "amount": amount})


@pytest.mark.parametrize(
    ("where", "is_refused"),
    [
        ("date < '2020-01-01'", True),
        ("amount > 2 AND year(date) IN (2018, 2019)", True),
        ("season = 2019", True),
        ("amount > 2 LIMIT 500", True),
        ("amount > 2 ORDER BY date DESC LIMIT 500", False),
        ("date BETWEEN '2019-02-01' AND '2030-01-01'", False),
        ("isodow(date) < 6 AND amount < 8", False),
    ],
)
def test_a_limit_in_time_is_told_from_other_conditions(where, is_refused):
    rows = daily_sales()
    table = context_of(rows, {"data.query": f"FROM data WHERE {where}"}).table
    with pytest.raises(WorkbenchError, match="old date") if is_refused else nullcontext():
        assert len(shaping_of(table, time="date").cells(rows, "the log")) == len(table.frame)


@pytest.mark.parametrize(
    ("goal", "commands"),
    [
        ("--entity who --time date --window 30days --outcome count", "predict drift retrain"),
        ("--target amount", "drift retrain"),
        ("--target amount --time date --horizon 3", "forecast"),
    ],
)
def test_a_limit_in_time_never_hides_newer_rows(cli, goal, commands):
    daily_sales().to_csv("sales.csv", index=False)
    query = ("--query", "FROM data WHERE date < '2020-01-01'")
    done = cli("run", "sales.csv", *query, *goal.split(), "--models", "baseline", "--out", "p")
    assert done.exit_code == 0, done.stderr
    for command in commands.split():
        file = ["--history", "sales.csv"] if command == "forecast" else ["sales.csv"]
        assert "by its condition on `date`" in cli(command, "p", *file).stderr
