import numpy as np
import pandas as pd
import pytest
from scipy import stats

from workbench.base.step import with_steps
from workbench.base.step_catalog import steps_from
from workbench.base.task_type import TaskType
from workbench.features.ablation import ADDITION_ABLATION
from workbench.features.correlation import correlation
from workbench.features.rank import RANKING
from workbench.features.suggest import SUGGESTIONS


@pytest.mark.parametrize("noise", [0, 50])
def test_the_law_is_ranked_suggested_and_then_fitted_by_a_line(make_context, law, noise, tmp_path):
    law(50_000, noise).to_parquet(tmp_path / "law.parquet")
    context = make_context(tmp_path / "law.parquet", {"goal.target": "y", "goal.metric": "r2"})
    ranking = RANKING.compute(context)
    columns = {each.name: each for each in ranking.features}
    assert abs(columns["x2"].correlation) < 0.02 > abs(columns["x3"].correlation)
    assert {name for name in columns if columns[name].verdict == "keep"} == {"x1", "x2", "x3"}
    # The variance of y is 4: 2 from x3², and 1 from x1·x2.
    gains = {signal.label: signal.gain for signal in ranking.signals}
    assert gains == pytest.approx({"x3²": 0.5, "x1 × x2": 0.25}, abs=0.03)
    assert "through x1 × x2" in ranking.cost_of_dropping(["x2"])[0]

    terms = [each for each in SUGGESTIONS.compute(context).items if each.gain]
    assert [each.label for each in terms] == ["Add x3²", "Add x1 × x2"]
    steps = [step for each in terms for step in each.steps]
    without, accepted = ADDITION_ABLATION.compute(context, steps=steps, first=False).variants
    assert without.outcomes[0].score < 0.3 and accepted.outcomes[0].score > 0.999
    after = context.with_recipe(context.recipe.edit({"steps": steps}))
    assert not [each for each in SUGGESTIONS.compute(after).items if each.gain]


def test_pure_noise_is_not_kept_and_has_no_patterns(make_context):
    frame = pd.DataFrame(np.random.default_rng(1).normal(size=(600, 21))).add_prefix("c")
    ranking = RANKING.compute(make_context(frame, {"goal.target": "c20"}))
    assert "keep" not in {each.verdict for each in ranking.features}
    assert ranking.signals == ranking.cost_of_dropping(["c0"]) == []


def test_near_copies_are_shuffled_together_and_either_may_be_dropped(make_context):
    a, b, noise = np.random.default_rng(0).normal(size=(3, 600))
    frame = pd.DataFrame({"a": a, "copy": a + noise / 100, "b": b, "y": a + noise / 5})
    ranking = RANKING.compute(make_context(frame, {"goal.target": "y"}))
    assert [(each.twins, each.verdict) for each in ranking.features[:2]] == [
        (["copy"], "keep"),
        (["a"], "keep"),
    ]
    assert not ranking.cost_of_dropping(["a"]) and ranking.cost_of_dropping(["a", "copy"])


def test_correlations_match_scipy():
    rng = np.random.default_rng(0)
    groups = rng.integers(3, size=200)
    x = pd.Series(groups + rng.normal(size=200))
    assert correlation(x * 1e200, groups * 1.0, TaskType.REGRESSION) == pytest.approx(
        stats.pearsonr(x, groups)[0]
    )
    f = stats.f_oneway(*(x[groups == k] for k in range(3))).statistic
    epsilon = np.sqrt((f - 1) / (f + 197 / 2))
    assert correlation(x, groups, TaskType.CLASSIFICATION) == pytest.approx(epsilon)
    levels = pd.Series(groups).astype("str").astype("category")
    assert correlation(levels, x.to_numpy(), TaskType.REGRESSION) == pytest.approx(epsilon)
    assert correlation(x * 0, groups, TaskType.REGRESSION) is None


def test_suggestions_come_from_the_columns_all_run_and_are_not_made_twice(make_context):
    rng, rows = np.random.default_rng(0), 600
    frame = pd.DataFrame(
        {
            "heat": np.where(rng.random(rows) < 0.05, -999, rng.normal(20, 5, rows).round(1)),
            "age": np.where(rng.random(rows) < 0.1, np.nan, rng.integers(18, 80, rows)),
            "income": rng.lognormal(0, 1, rows).round(3),
            "spike": np.r_[[1e4] * 3, rng.normal(size=rows - 3)],
            "same": 1,
            "shop": [f"s{k}" for k in rng.integers(60, size=rows)],
            "review": [f"<p>we liked item {k} a great deal, really</p>" for k in range(rows)],
            "day": pd.date_range("2020-01-01", periods=rows),
            "y": rng.normal(size=rows).cumsum(),
        }
    )
    keys = {"goal.target": "y", "goal.time": "day", "data.kinds": {"review": "text"}}
    context = make_context(frame, keys)
    items = [each for each in SUGGESTIONS.compute(context).items if not each.gain]
    assert {each.steps[0]["op"]: each.steps[0]["columns"] for each in items} == {
        "as_missing": ["heat"],
        "strip_html": ["review"],
        "drop_columns": ["same"],
        "impute": ["age"],
        "clip": ["spike"],
        "transform": ["income"],
        "date_parts": ["day"],
        "text_vectors": ["review"],
        "target_encode": ["shop"],
        "lag": ["y"],
    }
    steps = []
    for each in items:
        steps = with_steps(steps, steps_from(each.steps), each.first)
    again = SUGGESTIONS.compute(context.with_recipe(context.recipe.edit({"steps": steps})))
    assert not {each.label for each in items} & {each.label for each in again.items}


def test_new_steps_go_before_those_that_model_the_target():
    select, scale, clip = steps_from([{"op": "select"}, {"op": "scale"}, {"op": "clip"}])
    assert with_steps([scale, select], [clip, scale, clip]) == [scale, clip, select]
    assert with_steps([scale], [clip], first=True) == [clip, scale]


def test_the_command_prints_columns_and_pairs(cli, law):
    law(1500, noise=2).rename(columns={"n1": "a\x1b[2J"}).to_csv("law.csv", index=False)
    found = cli("rank", "law.csv", "--target", "y", "--drop", "n0", "--json").json
    assert [each["verdict"] for each in found["features"]] == ["keep", "keep", "keep", "noise"]
    assert {"name", "correlation", "importance"} <= set(found["features"][0])
    assert [(each["columns"], each["strength"] > 0.15) for each in found["interactions"]] == [
        (["x1", "x2"], True)
    ]
    printed = cli("rank", "law.csv", "--target", "y").stdout
    assert "through x3²" in printed and "\x1b" not in printed

    refused = cli("rank", "law.csv", "--target", "yy")
    assert refused.exit_code == 2 and "Did you mean `y`?" in refused.stderr
