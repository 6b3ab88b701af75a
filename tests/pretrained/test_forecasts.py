"""Chronos-2, from the backtests to a saved forecast."""

import io
import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sample_data.generate import sales
from tests.pretrained.tiny import chronos_own
from workbench.base.errors import WorkbenchError
from workbench.base.pretrained.process import TORCH
from workbench.base.pretrained.weights import CHRONOS, at_hand
from workbench.tasks.forecast import parts
from workbench.tasks.forecast.backtest import Backtest
from workbench.tasks.forecast.chronos import Chronos
from workbench.tasks.forecast.chronos_plan import plan_chronos
from workbench.tasks.forecast.inputs import Inputs
from workbench.tasks.forecast.panel import build_panel

SALES = sales().query("day >= '2024-07-01'").reset_index(drop=True)[["shop", "day", "sold"]]
SALES["offer"] = np.random.default_rng(0).random(len(SALES)).round(2)
GOAL = {"goal.target": "sold", "goal.time": "day", "goal.series": ["shop"], "goal.horizon": 7}
FLAGS = ["--target", "sold", "--time", "day", "--series", "shop", "--horizon", 7, "--out", "p"]


@pytest.fixture(scope="module")
def panel(make_context):
    context = make_context(SALES, GOAL | {"goal.available": ["offer"]})
    return build_panel(context.table, context.recipe)


@pytest.fixture(scope="module")
def chronos(weights):
    return Chronos(pretrained=at_hand(CHRONOS, str(weights)), context=512)


def test_its_medians_are_the_packages_however_the_work_is_cut(panel, chronos, weights, monkeypatch):
    rows = SALES.assign(day=pd.to_datetime(SALES.day)).sort_values(["shop", "day"])
    days, origins = rows.day.unique(), np.array([[60] * 6, [80] * 6])
    future = rows[rows.day.isin(days[80:87])].drop(columns="sold")
    theirs = TORCH.call(chronos_own, weights, rows[rows.day < days[80]], future).reshape(6, 7)
    for tokens in (50, 10_000):
        monkeypatch.setattr(parts, "CHUNK_TOKENS", tokens)
        (ours,) = parts.member_forecasts(Inputs(panel), ["chronos"], False, origins, chronos)
        np.testing.assert_allclose(ours[1], np.maximum(theirs, 0), rtol=1e-3)


def test_it_reads_nothing_past_its_origin_and_takes_any_level_or_gap(panel, chronos):
    def ahead(values):
        return chronos.forecasts(
            replace(panel, values=values), np.arange(6), np.full((1, 6), 80), True
        )[0]

    usual, values = ahead(panel.values), panel.values.copy()
    values[:, 80:] = 7
    np.testing.assert_array_equal(ahead(values), usual)
    np.testing.assert_allclose(ahead(values + 1e12) - 1e12, usual, rtol=1e-3)
    values[0], values[1, :80], values[2, :70], values[3, 75:] = 5, np.nan, np.nan, np.nan
    found = ahead(values)
    assert (found[0] == 5).all() and np.isnan(found[1]).all() and np.isfinite(found[2:]).all()
    np.testing.assert_allclose(found[4:], usual[4:], rtol=1e-4)


@pytest.mark.parametrize("fault", [{"num_layers": 2}, {"d_model": 8}, {"chronos_config": None}])
def test_weights_that_do_not_fill_the_network_are_refused(fault, weights):
    shutil.copytree(weights, folder := Path("other").resolve())
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | fault))
    with pytest.raises(WorkbenchError, match="damaged, or are not of a Chronos-2"):
        Chronos(pretrained=at_hand(CHRONOS, str(folder)), context=512).token_seconds()


def test_it_reads_as_far_back_as_there_is_time_for(weights, make_context, monkeypatch):
    days = pd.date_range("2010-01-01", periods=4000)
    rows = pd.DataFrame({"shop": "a", "day": days, "sold": np.arange(4000) % 7})
    context = make_context(rows, GOAL | {"models.pretrained": str(weights)})
    test = Backtest.of(Inputs(build_panel(context.table, context.recipe)), context.recipe)
    monkeypatch.setattr(Chronos, "token_seconds", lambda self: 1.0)
    monkeypatch.setattr("workbench.tasks.forecast.chronos_plan.core_seconds", lambda count: 0)
    # 20 origins, each of 130, 66 or 34 tokens.
    found = [plan_chronos(context, test, left).chronos.context for left in (2700, 2500, 700)]
    assert found == [2048, 1024, 512]
    assert plan_chronos(context, test, 600).why_not.startswith("it needs a budget of about")


def test_it_races_by_default_and_the_backtests_decide(weights, cli):
    SALES.to_csv("t.csv", index=False)

    def row(source):
        ran = cli("run", "t.csv", *FLAGS, "--budget", 600, "--pretrained", source, "--json").json
        assert "pretrained" not in json.loads(Path("p/forecast/manifest.json").read_text())
        return next(each for each in ran["leaderboard"] if each["model"] == "chronos")

    assert row(weights)["status"] == "done"
    assert "maker/absent could not be downloaded" in row("maker/absent")["error"]
    cli("run", "p")
    assert Path("p/runs/3").exists()  # it tried again


def test_a_saved_forecast_has_totals_quantiles_and_a_review_with_its_own_weights(weights, cli):
    shutil.copytree(weights, "own")
    SALES.query("day < '2024-10-14'").to_csv("t.csv", index=False)
    SALES.to_csv("newer.csv", index=False)
    cli("run", "t.csv", *FLAGS, "--models", "chronos", "--pretrained", "own", "--holidays", "US")
    with Path("p/recipe.toml").open() as file:
        recipe = file.read().replace("[models]", '[models]\nuse = "chronos"')
    Path("p/recipe.toml").write_text(recipe)
    assert f"with the weights {Path('own').resolve()} (" in cli("run", "p").stdout

    def forecast(*flags):
        return pd.read_csv(io.StringIO(cli("forecast", "p", *flags).stdout))

    each, total = forecast("--quantiles", "0.1,0.9"), forecast("--by", "none", "--per", "all")
    assert total.prediction[0] == pytest.approx(each.prediction.sum())
    assert (each["q0.1"] < each["q0.9"]).all()
    assert forecast("--history", "newer.csv").day.min() > str(SALES.day.max())[:10]
    Path("own/model.safetensors").write_bytes(b"other")
    assert "own has others" in cli("forecast", "p").stderr
    assert "torch" not in sys.modules
