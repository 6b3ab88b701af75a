"""A forecast's report, server and runs."""

import io
import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import workbench
from sample_data.generate import sales
from tests.server import serving
from workbench.base.jobs.job import JobLauncher
from workbench.base.text import number, score
from workbench.opening import open_store

SALES = sales().query("day >= '2024-07-01'").reset_index(drop=True)
SALES["day"] = SALES.day.astype("str")
SALES["offer"] = np.random.default_rng(0).integers(2, size=len(SALES))
OLD, NEWER = SALES.query("day < '2024-10-14'"), SALES.query("'2024-10-14' <= day < '2024-10-21'")
PLANS = SALES.query("day >= '2024-10-14'").drop(columns="sold")
SETTINGS = {"goal.time": "day", "goal.series": ["shop"], "goal.horizon": 7}
SETTINGS |= {"goal.available": ["offer"], "models.names": ["linear", "seasonal_mean"]}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forecast")
    for name, rows in (("sales", OLD), ("newer", NEWER), ("plans", PLANS)):
        rows.to_csv(folder / f"{name}.csv", index=False)
    workbench.run(folder / "sales.csv", folder / "p", target="sold", settings=SETTINGS)
    return folder


@pytest.fixture
def here(trained, tmp_path):
    shutil.copytree(trained, tmp_path, dirs_exist_ok=True)


@pytest.fixture(scope="module")
def server(trained):
    with serving(trained / "p") as client:
        yield client


def report(cli):
    result = cli("export", "p", "--report", "r.html")
    assert result.exit_code == 0, result.stderr
    return " ".join(Path("r.html").read_text(encoding="utf-8").split())


def test_the_report_has_the_scores_the_series_and_the_findings(here, cli):
    ran, page = cli("run", "p", "--json").json, report(cli)
    assert f"it has {score(ran['holdout']['rmsse'])}" in page
    assert all(score(each["score"]) in page for each in ran["leaderboard"])
    assert all(f"<b>{shop}</b>" in page for shop in OLD.shop.unique())
    assert "What the checks found" in page and "is missing" not in page
    assert all(each["check"] in page for each in ran["findings"])


def test_the_report_opens_with_the_total_that_the_command_writes_and_names_years_as_years(cli):
    years = pd.MultiIndex.from_product([["north", "south"], range(1990, 2021)], names=["a", "year"])
    rows = years.to_frame(index=False)
    rows["sold"] = np.random.default_rng(0).poisson(rows.year * 5)
    rows.to_csv("years.csv", index=False)
    goal = ["--target", "sold", "--time", "year", "--series", "a", "--horizon", 3]
    cli("run", "years.csv", *goal, "--models", "seasonal_mean", "--out", "p")
    total = pd.read_csv(io.StringIO(cli("forecast", "p", "--by", "none", "--per", "all").stdout))
    page, (figures,) = report(cli), total.loc[:, "prediction":].map(number).to_numpy()
    assert "{} in total (90% interval {} to {})".format(*figures) in page
    titles = ("The total", "The largest series", "The worst series", "The backtests")
    places = [page.index(f"<h2>{title}</h2>") for title in titles]
    assert places == sorted(places)
    assert ">2023</text>" in page and ">2,0" not in page


def test_the_report_reveals_no_holdout(here, cli):
    shutil.rmtree("p/ledger")
    assert "No holdout has been scored" in report(cli) and not Path("p/ledger").exists()


@pytest.mark.parametrize("change", [Path.unlink, lambda path: NEWER.to_csv(path, index=False)])
def test_without_its_table_the_report_says_what_is_missing(here, cli, change):
    change(Path("sales.csv"))
    page = report(cli)
    assert "Part of this report is missing" in page and "seasonal_mean" in page


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["export", "p", "--report", "r.html", "--script", "s.py"], "has no --script"),
        (["export", "p", "--report", "r.html", "--by", "shop"], "no groups for --by"),
        (["serve", "p", "--reasons", 2], "has no reasons"),
        (["drift", "p", "newer.csv"], "is a forecast"),
    ],
)
def test_what_a_forecast_lacks_is_refused_before_anything_is_written(here, cli, flags, said):
    assert said in cli(*flags).stderr and not Path("r.html").exists()


@pytest.mark.parametrize("given", [{"future": "plans"}, {"history": "newer", "future": "plans"}])
def test_the_server_gives_what_the_command_writes(here, server, cli, given):
    flags = [part for key, name in given.items() for part in (f"--{key}", f"{name}.csv")]
    written = pd.read_csv(io.StringIO(cli("forecast", "p", *flags).stdout))
    body = {key: pd.read_csv(f"{name}.csv").to_dict("records") for key, name in given.items()}
    served = pd.DataFrame(server.post("/predict", json=body).json()["predictions"])
    pd.testing.assert_frame_equal(served, written, check_dtype=False)


def test_the_server_gives_totals_and_quantiles(here, server, cli):
    flags = ["--future", "plans.csv", "--by", "none", "--per", "week", "--quantiles", "0.8"]
    written = pd.read_csv(io.StringIO(cli("forecast", "p", *flags).stdout))
    body = {"future": PLANS.to_dict("records"), "by": [], "per": "week", "quantiles": [0.8]}
    served = pd.DataFrame(server.post("/predict", json=body).json()["predictions"])
    pd.testing.assert_frame_equal(served, written, check_dtype=False)


def test_the_server_is_healthy_and_passes_warnings_on(server):
    assert server.get("/health").json()["status"] == "ok"
    assert "history" in server.get("/openapi.json").text
    history = NEWER[NEWER.shop == "shop A"].to_dict("records")
    reply = server.post("/predict", json={"history": history, "future": PLANS.to_dict("records")})
    assert len(reply.json()["predictions"]) == 7 and "not forecast" in reply.json()["warnings"][-1]


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ({}, "`offer` is known ahead"),
        ({}, "as `future`"),
        ({"per": "decade"}, "`per` cannot be"),
        ({"by": {"shop": 1}}, "`by` cannot be"),
        ({"rows": []}, '"history": [{'),
        ({"history": 3}, '"history": [{'),
        ({"history": []}, "`history`"),
        ({"history": [{"day": "2024-10-14"}]}, "`history`"),
        ({"history": [{"day": "soon", "shop": "shop A", "sold": 1}]}, "`soon`"),
        ({"future": [{"day": [1]}]}, "`day` must be one number"),
    ],
)
def test_the_server_says_what_is_wrong_with_a_request(server, body, said):
    reply = server.post("/predict", json=body)
    assert reply.status_code == 422 and said in reply.json()["detail"][0]["msg"]
    assert "--" not in reply.text


def test_an_earlier_run_is_restored_and_saved_again_without_a_race(here, cli):
    cli("run", "p", "--horizon", 3)
    with closing(open_store(Path("p"), JobLauncher())) as store:
        store.restore(store.runs[-1])
        assert store.run.id == "1" and store.is_fresh(store.run)
    cli("run", "p")
    assert workbench.load("p").forecast(future=PLANS).step.max() == 7
    assert len(list(Path("p/runs").iterdir())) == 2
