"""`predict --top`, for an ordinary table."""

import numpy as np
import pandas as pd
import pytest

import workbench
from workbench.deploy import input_file
from workbench.deploy.top_rows import Top


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(2500, 2)).round(3), columns=["a", "b"])
    frame["kind"] = np.sort(rng.choice(["red", "green", "blue"], 2500))
    return frame.assign(spend=np.exp(frame.a + rng.normal(0, 0.5, 2500)).round(2))


def saved(rows, target, folder, **settings):
    quick = {"models.names": ["linear"], "validation.folds": 3, "models.budget": 5}
    quick["models.use"] = "linear"
    return workbench.run(rows, folder, target=target, settings=quick | settings)


def top_of(scored, rows=20):
    scored = pd.DataFrame({"weight": 1.0, "part": 0} | scored)
    return Top(rows, "prediction", "`spend`", False, "fold", scored)


def test_the_backtest_takes_the_same_share_of_each_part():
    actual = np.r_[np.arange(100), 2 * np.ones(100)]
    scored = {"actual": actual, "score": np.arange(200), "part": np.repeat([0, 1], 100)}
    found = top_of(scored, 200).backtest(of=1000)
    assert found.held == pytest.approx((sum(range(80, 100)) + 40) / actual.sum())
    assert (found.lowest, found.highest) == pytest.approx((0.2, sum(range(80, 100)) / 4950))


def test_equal_scores_hold_their_share_whatever_the_order_of_the_rows():
    found = top_of({"actual": np.arange(200.0)[::-1], "score": 1.0}).backtest(of=100)
    assert found.held == pytest.approx(0.2)


def test_no_share_is_given_of_too_few_rows_or_of_a_total_with_losses():
    profits = top_of({"actual": np.arange(-90.0, 110), "score": np.arange(200)})
    assert profits.backtest(of=100).held is None and "mean of" in profits.sentence(of=100)
    assert "too few" in profits.sentence(of=100_000) and "all 10 rows" in profits.sentence(of=10)


@pytest.mark.parametrize("is_class", [False, True])
def test_the_list_is_the_top_of_all_predictions(rows, is_class, cli, tmp_path, monkeypatch):
    rows = rows.assign(spend=np.where(rows.spend > 2, "yes", "no")) if is_class else rows
    model, by = saved(rows, "spend", tmp_path / "p"), "proba_yes" if is_class else "prediction"
    new = rows.drop(columns="spend").assign(rank="mine").set_axis(rows.index + 7)
    new.to_csv("new.csv", index=False)
    monkeypatch.setattr(input_file, "BATCH_CELLS", 1)  # so that there are several batches
    done = cli("predict", "p", "new.csv", "--top", 250, "--out", "top.csv", "--json")
    listed, expected = pd.read_csv("top.csv"), model.predict(new, reasons=3).nlargest(250, by)
    assert listed["rank"].tolist() == list(range(1, 251)) and {*listed.input_rank} == {"mine"}
    assert listed.a.tolist() == new.a[expected.index].tolist()
    assert listed.reason_1.tolist() == expected.reason_1.tolist()
    pd.testing.assert_frame_equal(model.predict(new, top=250).drop(columns="rank"), expected)
    actual = (rows.spend == "yes" if is_class else rows.spend).to_numpy()
    held = actual[expected.index - 7].sum() / actual.sum()
    assert done.json["backtest"]["held"] == pytest.approx(held, abs=0.04)
    assert "the top 250 of 2,500 (10%) held" in done.stderr


def test_many_classes_are_ranked_only_by_a_named_one(rows, tmp_path):
    with pytest.raises(workbench.WorkbenchError, match="--positive"):
        saved(rows[::9], "kind", tmp_path / "p").predict(rows, top=5)
    listed = saved(rows[::9], "kind", tmp_path / "q", **{"goal.positive": "red"}).predict(
        rows, top=5
    )
    assert listed.proba_red.is_monotonic_decreasing


def test_the_baseline_ranks_nobody(rows, tmp_path):
    model = saved(rows.head(200), "spend", tmp_path / "p", **{"models.use": "baseline"})
    with pytest.raises(workbench.WorkbenchError, match="every row the same answer"):
        model.predict(rows, top=10)
