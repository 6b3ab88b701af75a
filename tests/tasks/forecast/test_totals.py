"""Totals over series and periods, and quantiles. The data are generated."""

import io
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import workbench
from workbench.base.errors import WorkbenchError
from workbench.base.project import Project
from workbench.base.recipe import parse_recipe
from workbench.models.run import Entry, load_run
from workbench.problem.context import Context
from workbench.tasks.forecast.blocks import block_forecasts, block_length
from workbench.tasks.forecast.calendar import Calendar
from workbench.tasks.forecast.evaluation import Raced
from workbench.tasks.forecast.inputs import Inputs
from workbench.tasks.forecast.panel import Panel, panel_of
from workbench.tasks.forecast.total_scores import Totals
from workbench.tasks.forecast.totals import TotalSpread, running_sums

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
DAYS = pd.date_range(end="2024-05-22", periods=200)  # a Wednesday
ROWS = pd.MultiIndex.from_product(
    [["north", "south"], list("abcd"), DAYS], names=["region", "item", "day"]
).to_frame(index=False)
RISE = 1 + (ROWS.day - DAYS[0]).dt.days / 100
ROWS["sold"] = np.random.default_rng(0).poisson(RISE * (4 + ROWS.day.dt.day_of_week))
SETTINGS = {"goal.time": "day", "goal.series": ["region", "item"], "goal.horizon": 14}
SETTINGS["models.names"] = ["seasonal_mean", "linear"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("totals") / "p"
    workbench.run(ROWS, folder, target="sold", settings=SETTINGS)
    return folder


@pytest.fixture(scope="module")
def saved(folder):
    return workbench.load(folder)


@pytest.mark.parametrize(("by", "per"), [([], "period"), (["item"], "week"), (["region"], "all")])
def test_every_total_is_the_sum_of_its_series(saved, by, per):
    series, totals = saved.forecast(), saved.forecast(by=by, per=per)
    for total in totals.to_dict("records"):
        parts = series[series.day.between(total["day"], total.get("until", total["day"]))]
        parts = parts[(parts[by] == [total[name] for name in by]).all(axis=1)]
        assert total["prediction"] == pytest.approx(parts.prediction.sum())
        # The noise is independent, so much of it cancels.
        assert 0 < total["upper"] - total["lower"] < 0.8 * (parts.upper - parts.lower).sum()
    assert totals.prediction.sum() == pytest.approx(series.prediction.sum())


def test_a_week_or_month_that_is_begun_or_cut_short_is_marked(saved):
    with pytest.warns(UserWarning, match="The week with 2024-05-23 in it is partial"):
        weeks = saved.forecast(by="none", per="week")
    assert list(weeks) == ["day", "until", "periods", "partial", "prediction", "lower", "upper"]
    assert list(weeks.periods) == [4, 7, 3] and list(weeks.partial) == [True, False, True]
    months = saved.forecast(by="none", per="month")
    assert list(months.until.dt.day) == [31, 5] and months.partial.all()


def test_the_flags_and_the_recipe_give_what_python_does(saved, folder, cli):
    shutil.copytree(folder, "p")
    flags = ["--by", "REGION", "--per", "all", "--quantiles", "0.95,0.5"]
    written = cli("forecast", "p", *flags).stdout
    rows = pd.read_csv(io.StringIO(written))
    expected = saved.forecast(by=["region"], per="all", quantiles=[0.5, 0.95])
    np.testing.assert_allclose(rows.loc[:, "prediction":], expected.loc[:, "prediction":])
    assert (rows["q0.95"] == rows.upper).all() and rows["q0.5"].between(
        rows.lower, rows.upper
    ).all()
    with Path("p/recipe.toml").open("a", encoding="utf-8") as recipe:
        recipe.write('[output]\nby = "region"\nper = "all"\nquantiles = [0.5, 0.95]\n')
    again = cli("forecast", "p")
    assert again.stdout == written and "recipe has changed" not in again.stderr


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        ({"by": "shop"}, "no totals by `shop`"),
        ({"per": "decade"}, "`per` cannot be"),
        ({"quantiles": "95"}, "between 0 and 1"),
        ({"quantiles": "high"}, "cannot be 'high'"),
    ],
)
def test_what_cannot_be_had_is_refused(saved, asked, said):
    with pytest.raises(WorkbenchError, match=said):
        saved.forecast(**asked)


@pytest.mark.parametrize(
    ("changes", "said"),
    [({"forecast.point": "median"}, "of medians"), ({"forecast.repeats": "mean"}, "not amounts")],
)
def test_medians_and_averages_have_quantiles_and_no_totals(changes, said):
    settings = SETTINGS | changes | {"models.names": ["seasonal_mean"]}
    saved = workbench.run(ROWS, "p", target="sold", settings=settings)
    assert "q0.9" in saved.forecast(quantiles=0.9)
    for asked in ({"by": "none"}, {"per": "week"}):
        with pytest.raises(WorkbenchError, match=said):
            saved.forecast(**asked)


def test_the_series_follow_the_total_alone_by_the_recorded_share_and_were_scored_so(folder):
    project = Project(folder)
    raced = Raced.open(Context(project.read_recipe(), project), "1")
    model, inputs, origins = raced.run.recommended, raced.test.inputs, raced.panel.origins
    method = raced.method(model)
    assert raced.run.entry(model).score == pytest.approx(raced.test.score(raced.predicted(model)))
    level = method.levels[-1]
    summed = ROWS.groupby("day").sold.sum().reset_index()
    alone = workbench.run(summed, "alone", target="sold", settings=SETTINGS | {"goal.series": []})
    followed = method.model_copy(update={"levels": [level.model_copy(update={"share": 1})]})
    total = followed.forecast(inputs, origins).sum(axis=0)
    assert level.by == []
    np.testing.assert_allclose(total, alone.forecast().prediction, rtol=0.01)


def test_the_bias_is_that_of_the_backtests_in_all(folder):
    project = Project(folder)
    raced = Raced.open(Context(project.read_recipe(), project), "1")
    total = Totals(raced, "seasonal_mean", None, [])
    bias = raced.predicted("seasonal_mean").sum() / raced.test.actual.sum() - 1
    assert total.bias.value == pytest.approx(bias) == total.rows[0].bias
    assert "too low" in total.bias_in_words  # the mean of eight weeks lags behind a rise


@pytest.mark.parametrize(
    ("groups", "common", "lasting"), [(1, 0, 0), (1, 0, 2), (8, 2, 0), (8, 1, 2)]
)
def test_intervals_of_totals_hold_however_errors_go_together(groups, common, lasting):
    """Five backtests and a forecast, with shocks that groups share, and that last a horizon."""
    rng, keys, held = np.random.default_rng(1), pd.DataFrame({"shop": range(groups)}), []
    history = np.resize([99.0, 101.0], (groups, 44))
    summed = Inputs(Panel(keys, Calendar(unit="number", step=1), 0, history, 4))
    level = np.full((6, groups, 4), 100.0)
    for length in [1, 4] * 400:
        actual = level + rng.normal(size=level.shape) + common * rng.normal(size=(6, 1, 4))
        actual += lasting * rng.normal(size=(6, 1, 1))
        spread = TotalSpread.of(summed, np.arange(24, 44, 4), level[:5], actual[:5], length)
        lower, upper = spread.quantiles(summed, 44, level[5], [0.05, 0.95])
        totals = running_sums(actual[5], length)
        held.append(np.mean((lower <= totals) & (totals <= upper)))
    assert 0.86 < np.mean(held) < 0.94


def test_a_calm_spell_narrows_the_interval_of_a_total_only_by_the_root_of_its_noise():
    def width(lately):
        moves = np.resize([1, -1], 200) * np.where(np.arange(200) < 180, 4, lately)
        summed = Inputs(
            Panel(ROWS[:1], Calendar(unit="number", step=1), 0, 100.0 + moves[None], horizon=4)
        )
        level, errors = np.full((5, 1, 4), 100.0), np.random.default_rng(0).normal(size=(5, 1, 4))
        spread = TotalSpread.of(summed, np.arange(160, 180, 4), level, level + errors, 1)
        return np.ptp(spread.quantiles(summed, 200, level[0], [0.05, 0.95])), summed.noise[0, -1]

    widths, noise = np.divide(width(1), width(4))
    assert noise < 0.4 and widths == pytest.approx(np.sqrt(noise), rel=0.05)


def lumpy_sales(seed):
    """Four years of orders of very unequal sizes, with a peak in autumn. And their mean."""
    rng, days = np.random.default_rng(seed), pd.date_range("2020-01-01", "2023-12-31")
    rates = np.array([2, 2, 4, 3, 3, 3, 3, 3, 7, 4, 8, 8])[days.month - 1]
    sold = [rng.lognormal(0, 1.3, orders).sum() for orders in rng.poisson(rates)]
    return pd.DataFrame({"day": days, "sold": sold}), rates * np.exp(1.3**2 / 2)


def test_noisy_days_add_up_to_what_their_months_foretell():
    rows, means = lumpy_sales(0)
    settings = {"goal.time": "day", "goal.horizon": 90, "models.names": ["smoothing", "linear"]}
    saved = workbench.run(rows, "p", target="sold", settings=settings)
    assert saved.forecast().prediction.sum() == pytest.approx(
        means[:90].sum(), rel=0.2
    )  # unscaled, 1.8
    assert len(saved.forecast(history=rows[-200:])) == 90  # too short for blocks


def test_blocks_read_no_later_value_and_leave_known_columns_their_effect():
    rows, means = lumpy_sales(0)
    goal = {"target": "sold", "time": "day", "horizon": 90}
    panel = panel_of(rows, parse_recipe({"format": 2, "data": {"path": "t.csv"}, "goal": goal}))
    assert block_length(panel) == 28
    assert block_length(replace(panel, horizon=27)) is None
    assert block_length(replace(panel, ahead={"price": means[None]})) is None
    whole, cut = Inputs(panel), Inputs(replace(panel, values=panel.values[:, :1000]))
    np.testing.assert_allclose(block_forecasts(whole, 1000, 28), block_forecasts(cut, 1000, 28))


def test_a_series_that_has_just_begun_does_not_drag_the_others_to_the_old_total(tmp_path):
    week, days = np.array([1, 1.1, 1.2, 1.3, 1.4, 3, 0.2]), pd.date_range("2024-01-01", periods=84)
    noise = np.random.default_rng(0).normal(0, 2, (84, 3))
    wide = pd.DataFrame(np.outer(np.tile(week, 12), [100, 200, 300]) + noise, days, list("abc"))
    wide.iloc[:-3, 2] = np.nan
    rows = wide.rename_axis(index="day", columns="sku").stack().dropna().rename("sold")
    rows.reset_index().to_csv(tmp_path / "rows.csv", index=False)
    goal = {"goal.time": "day", "goal.series": ["sku"], "goal.horizon": 3}
    found = workbench.run(tmp_path / "rows.csv", tmp_path / "p", target="sold", settings=goal)
    expected = np.outer([100, 200, 300], week[:3]).ravel()
    np.testing.assert_allclose(found.forecast().prediction, expected, rtol=0.04)


@pytest.mark.parametrize(
    ("zone", "end", "every"),
    [
        ("Europe/Berlin", "2024-03-30 21:00", "h"),
        ("Europe/Berlin", "2024-03-31 01:00", "h"),
        ("Europe/London", "2024-10-26 21:00", "h"),
        ("America/New_York", "2024-11-02 23:00", "30min"),
    ],
)
def test_a_horizon_is_so_many_real_periods_when_the_clocks_change(tmp_path, zone, end, every):
    past = pd.date_range(end=end, periods=300, freq=every, tz=zone)
    coming = pd.date_range(past[-1], periods=9, freq=every)[1:]
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"at": past, "sold": rng.poisson(50, 300), "offer": rng.random(300)})
    plans = pd.DataFrame({"at": coming, "offer": 0.5})
    goal = {"goal.time": "at", "goal.horizon": 8, "goal.available": ["offer"]}
    settings = goal | {"models.names": ["seasonal_mean"]}
    for name, history in (("whole", rows), ("part", rows[:-20])):
        workbench.run(history, tmp_path / name, target="sold", settings=settings)
        saved, newer = workbench.load(tmp_path / name), rows if name == "part" else None
        found, days = (saved.forecast(newer, plans, per=per) for per in ("period", "day"))
        assert list(found["at"]) == list(coming) and list(found.step) == list(range(1, 9))
        each_day = found.groupby(coming.date).prediction
        np.testing.assert_allclose(days.prediction, each_day.sum())
        assert list(days.periods) == list(each_day.size())


def test_a_closed_day_needs_no_plan_and_is_no_period_of_a_total(tmp_path):
    rows = ROWS.assign(sold=ROWS.sold + 50, offer=np.random.default_rng(0).random(len(ROWS)))
    is_closed = (rows.region == "north") & (rows["item"] == "a") & (rows.day.dt.day_of_week == 6)
    rows, is_past = rows[~is_closed], rows.day[~is_closed] < DAYS[-14]
    settings = SETTINGS | {"goal.available": ["offer"], "models.names": ["seasonal_mean"]}
    workbench.run(rows[is_past], tmp_path / "p", target="sold", settings=settings)
    plans = rows[~is_past].drop(columns="sold")
    totals = workbench.load(tmp_path / "p").forecast(future=plans, per="all")
    assert list(totals.periods) == [12] + [14] * 7


@pytest.mark.parametrize(("score", "saved"), [(0.961, "blend"), (1.05, "seasonal_median")])
def test_a_tied_blend_is_the_default_unless_it_is_nearer_to_the_baseline(folder, score, saved):
    rows = [
        Entry(model="seasonal_median", status="done", score=0.865),
        Entry(model="blend", status="done", score=score, tied=True, weights={"a": 0.5, "b": 0.5}),
        Entry(model="baseline", status="done", score=1.135),
    ]
    run = load_run(Project(folder), "1").model_copy(update={"leaderboard": rows})
    assert run.recommended == saved
