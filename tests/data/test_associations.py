import numpy as np
import pandas as pd
import pytest
from scipy import stats

from workbench.base.chart import Chart
from workbench.data import associations as module
from workbench.data.associations import ASSOCIATIONS, TARGET_LINKS, associations
from workbench.data.pair_plot import pair_plot, plot_pair
from workbench.data.shown import Shown, in_training


@pytest.fixture(scope="module")
def frame():
    x, noise, other = np.random.default_rng(0).normal(size=(3, 4000))
    columns = {"x": x, "line": 1e9 - 0.6 * x + 0.8 * noise, "bowl": x**2, "other": other}
    band = pd.Categorical(np.array(list("bacab"))[np.digitize(x, [-1, -0.3, 0.3, 1])])
    return pd.DataFrame(
        columns | {"incomplete": np.where(other > 1, np.nan, np.exp(x)), "band": band}
    )


def as_frame(found):
    return pd.DataFrame(found.matrix, found.columns, found.columns)


@pytest.mark.parametrize(
    ("measure", "peer"), [("pearson", stats.pearsonr), ("spearman", stats.spearmanr)]
)
def test_correlations_agree_with_scipy_on_the_rows_that_a_pair_shares(frame, measure, peer):
    found = associations(frame.assign(constant=0.1), measure)
    assert len(found.pairs) == 10 and "1 category column left out" in found.notes[0]
    for pair in found.pairs:
        both = frame[[pair.first, pair.second]].dropna().to_numpy().T
        assert pair.value == pytest.approx(peer(*both)[0], abs=1e-6)
    assert sorted(found.pairs, key=lambda pair: -abs(pair.value)) == found.pairs
    assert as_frame(found)["constant"].isna().all()


def test_dependence_sees_curves_and_categories_and_not_noise(frame):
    with_x = as_frame(associations(frame, "dependence"))["x"]
    assert with_x["bowl"] > 0.9 and with_x["band"] > 0.9
    assert with_x["line"] == pytest.approx(0.6, abs=0.05)
    assert with_x["other"] < 0.05


def test_many_rare_levels_do_not_look_like_a_link():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({n: rng.integers(0, 200, 400).astype(str) for n in "abcdef"})
    assert associations(frame, "dependence").pairs[0].value < 0.3


def test_a_sample_and_a_cut_map_are_declared(frame, monkeypatch):
    monkeypatch.setattr(module, "MOST_ROWS", 1000)
    monkeypatch.setattr(module, "MOST_MAPPED", 2)
    found = associations(frame.drop(columns="band"), "spearman")
    assert found.notes[0] == "A random sample of 1,000 of 4,000 rows."
    assert found.columns == ["x", "incomplete"] and len(found.pairs) == 10


def test_a_pair_gets_the_plot_that_suits_it(frame):
    scatter = pair_plot(frame["x"], frame["bowl"])
    assert isinstance(scatter.figure, Chart) and "3,000 of 4,000" in scatter.sample
    box = pair_plot(frame["bowl"], frame["band"]).figure.boxes[0]
    outer = frame["bowl"][frame["band"] == "b"]
    assert (box.label, box.rows) == ("b", len(outer))
    assert box.marks[1:4] == pytest.approx(np.quantile(outer, [0.25, 0.5, 0.75]))
    rates = pair_plot(pd.Series(list("aabb"), name="g"), pd.Series([0, 1, 1, 1], name="y")).figure
    assert (rates.labels, rates.values) == (["a (2)", "b (2)"], [50, 100])


def test_nothing_about_the_target_comes_from_the_holdout(make_context, frame):
    def seen(rows):
        context = make_context(rows, {"goal.target": "bowl"})
        plot = plot_pair(
            in_training(Shown(context.table), context.table, context.problem), "x", "bowl"
        )
        found = TARGET_LINKS.compute(context), ASSOCIATIONS.compute(context, measure="pearson")
        return context.problem.X_holdout.index, [each.model_dump_json() for each in (plot, *found)]

    rows = frame.head(300).copy()
    holdout, before = seen(rows)
    rows.loc[holdout, "x"] = rows.loc[holdout, "bowl"] * 100
    assert seen(rows)[1] == before and "240 training rows" in before[1]


def test_the_sign_against_two_classes_follows_the_positive_one(make_context, frame):
    rows = frame.head(300).assign(y=np.where(frame["x"].head(300) > 0, "high", "low"))
    found = TARGET_LINKS.compute(make_context(rows, {"goal.target": "y", "goal.positive": "high"}))
    assert found.links[0].name == "x" and found.links[0].pearson > 0.7
    assert "more `high`" in found.notes[-1]


def test_a_goal_that_cannot_be_trained_keeps_its_target_off_the_map(make_context, frame):
    context = make_context(frame.head(4), {"goal.target": "bowl"})
    found = ASSOCIATIONS.compute(context, measure="pearson")
    assert "bowl" not in found.columns and "`bowl` is left out" in found.notes[0]
