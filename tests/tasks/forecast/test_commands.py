"""A forecast from `run` to `forecast`, and its checks."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import workbench
from sample_data.generate import sales
from workbench.tasks.forecast.task import Forecasting

SALES = sales().query("day >= '2024-07-01'").reset_index(drop=True)
SALES["offer"] = np.random.default_rng(0).integers(2, size=len(SALES))
SALES["sold"] *= 1 + SALES.offer
OLD, COMING = SALES.query("day < '2024-10-14'"), SALES.query("'2024-10-14' <= day < '2024-10-21'")
GOAL = {"goal.time": "day", "goal.series": ["shop"], "goal.horizon": 7}
SAVED = Path(__file__).with_name("format2")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forecast")
    OLD.to_csv(folder / "sales.csv", index=False)
    models = {"models.names": ["linear", "seasonal_mean", "ets"], "goal.available": ["offer"]}
    workbench.run(folder / "sales.csv", folder / "p", target="sold", settings=GOAL | models)
    SALES.drop(columns="sold").to_csv(folder / "plans.csv", index=False)
    return folder


@pytest.fixture
def forecast(trained, tmp_path, cli):
    shutil.copytree(trained, tmp_path, dirs_exist_ok=True)

    def run(*flags):
        result = cli("forecast", "p", "--future", "plans.csv", *flags)
        return pd.read_csv(io.StringIO(result.stdout), parse_dates=["day"])

    return run


def test_it_writes_the_next_periods_from_what_is_known_ahead_without_the_table(forecast, cli):
    assert (
        "`offer` is known ahead, and has no value for shop A at 2024-10-14"
        in cli("forecast", "p").stderr
    )
    Path("sales.csv").unlink()
    rows = forecast()
    assert list(rows) == ["shop", "day", "step", "prediction", "lower", "upper"]
    both = COMING.merge(rows)
    assert len(both) == len(rows) == 42 and (both.step == both.day.dt.day - 13).all()
    assert (both.prediction / both.sold - 1).abs().mean() < 0.2
    assert both.sold.between(both.lower, both.upper).mean() > 0.75
    assert "is a forecast" in cli("predict", "p", "plans.csv").stderr


def test_a_newer_history_may_be_whole_or_only_the_latest_rows_in_any_layout(forecast):
    pd.concat([OLD, COMING]).to_csv("whole.csv", index=False)
    COMING[::-1].rename(columns=str.upper).to_csv("latest.csv", index=False, sep=";")
    rows = forecast("--history", "whole.csv")
    assert rows.day.min() == pd.Timestamp("2024-10-21") and len(list(Path("p/runs").iterdir())) == 1
    pd.testing.assert_frame_equal(forecast("--history", "latest.csv"), rows)
    with pytest.warns(UserWarning, match="Not in the newer history, and not forecast: `shop B`"):
        one = workbench.load("p").forecast(COMING[COMING.shop == "shop A"], "plans.csv")
    assert len(one) == 7


def test_run_reports_the_race_and_the_holdout_and_does_not_race_twice(forecast, cli):
    ran = cli("run", "p", "--json").json
    scores = {each["model"]: each["score"] for each in ran["leaderboard"]}
    assert (ran["task"], ran["metric"], ran["holdout_rows"]) == ("forecasting", "rmsse", 42)
    assert scores["linear"] < 0.6 * scores["baseline"] and ran["holdout"]["rmsse"] < 0.7
    assert len(list(Path("p/runs").iterdir())) == 1


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--series", "shop", "--time", "day"], "needs a horizon"),
        (["--horizon", "7"], "needs a time column"),
        (
            ["--horizon", "7", "--time", "day", "--metric", "r2"],
            "For forecasting, choose from `rmsse`",
        ),
        (["--horizon", "7", "--time", "day", "--models", "mlp"], "No model `mlp` forecasts"),
        (["--horizon", "7", "--time", "day", "--weight", "offer"], "takes no `goal.weight`"),
        (["--horizon", "7", "--task", "regression"], "are for forecasting"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(cli, flags, message):
    OLD.to_csv("sales.csv", index=False)
    assert message in cli("run", "sales.csv", "--target", "sold", "--out", "p", *flags).stderr
    assert not Path("p").exists()


PLAIN = OLD.drop(columns="offer")
IS_LAST = PLAIN.day == PLAIN.day.max()


@pytest.mark.parametrize(
    ("check", "rows", "changes"),
    [
        ("repeated-periods", PLAIN, {"goal.series": []}),
        ("missing-periods", PLAIN.assign(sold=PLAIN.sold // 9)[PLAIN.index % 19 != 5], {}),
        ("unfinished-period", PLAIN.assign(sold=PLAIN.sold.mask(IS_LAST, PLAIN.sold // 5)), {}),
        ("disguised-missing", PLAIN.assign(sold=PLAIN.sold.mask(PLAIN.index % 97 == 5, -999)), {}),
        ("target-leak", PLAIN.assign(takings=PLAIN.sold * 2.5), {"goal.available": ["takings"]}),
    ],
)
def test_a_pitfall_is_caught_and_its_fix_clears_it(make_context, check, rows, changes):
    context = make_context(rows, {"goal.target": "sold"} | GOAL | changes)
    (finding,) = Forecasting().findings(context)
    assert finding.check == check and finding.severity == "warning"
    assert not Forecasting().findings(context.with_recipe(finding.fix.apply(context.recipe)))


def test_a_saved_forecast_of_format_2_forecasts_what_it_did():
    """Made from the generated `sales` sample by `run --models linear,theta`."""
    with pytest.warns(UserWarning, match="missing days"):
        found = workbench.load(SAVED / "project").forecast()
    expected = pd.read_csv(SAVED / "expected.csv")
    np.testing.assert_allclose(
        found[["prediction", "upper"]], expected[["prediction", "upper"]], 1e-4
    )


@pytest.mark.parametrize("frequency", ["h", "15min", "D"])
def test_the_written_times_have_one_spelling_across_midnight(cli, frequency):
    times = pd.date_range(end="2024-03-05", periods=63, freq=frequency)
    times += times.freq
    pd.DataFrame({"at": times[:60], "load": [k % 11 + 0.5 for k in range(60)]}).to_csv(
        "load.csv", index=False
    )
    goal = ["--target", "load", "--time", "at", "--horizon", "3", "--models", "seasonal_mean"]
    assert cli("run", "load.csv", *goal, "--out", "p").exit_code == 0
    assert cli("forecast", "p", "--out", "next.csv").exit_code == 0
    assert list(pd.to_datetime(pd.read_csv("next.csv")["at"])) == list(times[60:])


def test_a_saved_forecast_of_weekdays_is_translated(tmp_path):
    manifest = shutil.copytree(SAVED / "project", tmp_path / "p") / "forecast/manifest.json"
    card = json.loads(manifest.read_text())
    card["calendar"] |= {"unit": "weekday", "step": 1}
    manifest.write_text(json.dumps(card))
    with pytest.warns(UserWarning, match="."):
        days = workbench.load(tmp_path / "p").forecast().day
    assert set(days.dt.day_of_week) == {0, 1, 2, 3, 4}
