"""`forecast --history` with nobody watching. The data are generated."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import workbench
from workbench.base.errors import WorkbenchError

DAYS = pd.date_range("2024-01-01", periods=203)
ROWS = pd.MultiIndex.from_product([list("abcd"), DAYS], names=["shop", "day"]).to_frame(index=False)
ROWS["sold"] = np.random.default_rng(0).poisson(100 + 10 * ROWS.day.dt.day_of_week)
OLD, NEWER = ROWS[ROWS.day < DAYS[140]], ROWS[ROWS.day.between(DAYS[140], DAYS[146])]
SETTINGS = {"goal.time": "day", "goal.series": ["shop"], "goal.horizon": 7, "goal.metric": "rmse"}
SETTINGS["models.names"] = ["seasonal_mean", "seasonal_median"]
GATED = ("forecast", "p", "--history", "new.csv", "--out", "next.csv", "--fail-on", "warning")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cron") / "p"
    workbench.run(OLD, folder, target="sold", settings=SETTINGS)
    return folder


@pytest.fixture
def cron(folder, cli):
    shutil.copytree(folder, "p")
    Path("next.csv").write_text("the last good one")

    def run(rows, *flags):
        rows.to_csv("new.csv", index=False)
        return cli(*GATED, "--json", *flags)

    return run


def test_the_forecast_that_was_sent_is_the_one_that_is_scored(cron):
    both = workbench.load("p").forecast().merge(NEWER)
    result = cron(NEWER)
    assert (result.exit_code, result.json["verdict"], result.json["findings"]) == (0, "keep", [])
    error = np.sqrt(((both.prediction - both.sold) ** 2).mean())
    assert result.json["decay"]["score"]["value"] == pytest.approx(error)
    assert len(pd.read_csv("next.csv")) == 28


@pytest.mark.parametrize(
    ("rows", "check"),
    [
        (NEWER.assign(sold=NEWER.sold * 2), "decay"),
        (pd.concat([OLD, NEWER]).eval("sold = sold * 100"), "decay"),
        (ROWS.eval("sold = sold * 100"), "decay"),
        (ROWS[ROWS.day >= DAYS[140]].eval("sold = sold * 100"), "decay"),
        (NEWER[NEWER.shop < "c"], "missing-series"),
        (NEWER.assign(sold=NEWER.sold.mask(NEWER.index == 142, -999)), "disguised-missing"),
    ],
)
def test_a_bad_history_fails_and_leaves_the_last_output(cron, rows, check):
    result = cron(rows)
    found = [each["check"] for each in result.json["findings"]]
    assert result.exit_code == 1 and check in found and not result.json["written"]
    assert Path("next.csv").read_text() == "the last good one"
    assert cron(rows, *(f"--dismiss={each}" for each in found)).exit_code == 0
    assert "prediction" in pd.read_csv("next.csv")


def test_a_refusal_leaves_the_last_output(cron):
    assert "There is no check `decoy`" in cron(NEWER, "--dismiss", "decoy").stderr
    assert cron(NEWER.drop(columns="sold")).exit_code == 2
    assert Path("next.csv").read_text() == "the last good one"


def test_a_steady_history_raises_no_alarm_and_one_with_nothing_new_says_so(folder):
    saved = workbench.load(folder)
    for end in (141, 150, 165, 180, 202):
        saved.forecast(ROWS[ROWS.day <= DAYS[end]], fail_on="warning")
        assert saved.decay.verdict == "keep"
    saved.forecast(OLD, fail_on="warning")
    assert saved.decay.verdict == "watch" and "nothing to score" in saved.decay.reason


def test_python_warns_of_a_finding_or_raises_it(folder):
    saved, halved = workbench.load(folder), NEWER.assign(sold=NEWER.sold // 2)
    with pytest.warns(UserWarning, match=r"error \[decay\].*added up to"):
        saved.forecast(halved)
    assert saved.decay.verdict == "retrain"
    with pytest.raises(WorkbenchError, match="decay"):
        saved.forecast(halved, fail_on="error")


def test_a_forecast_saved_without_backtests_says_what_needs_a_race(cli):
    shutil.copytree(Path(__file__).with_name("format2") / "project", "p")
    for flags in (["--by", "none"], ["--per", "week"], ["--quantiles", "0.9"]):
        assert "need a new race" in cli("forecast", "p", *flags).stderr


def test_series_that_are_left_out_are_no_unfinished_period(cron):
    result = cron(NEWER[(NEWER.shop == "a") & (NEWER.day == DAYS[140])])
    assert [each["check"] for each in result.json["findings"]] == ["missing-series"]
