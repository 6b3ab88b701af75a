"""Runs side by side: on the same rows, in today's metric, and with the luck of trying many."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_absolute_error

import workbench
from workbench.base.errors import WorkbenchError
from workbench.base.uncertainty import NORMAL_QUANTILE, Estimate
from workbench.evaluate.attempts import lead_by_luck
from workbench.models.replay import Replay
from workbench.models.run import label_run, load_run, publish
from workbench.problem.context import Context
from workbench.tasks.catalog import RACE, attempts_in

LINEAR = {"goal.target": "y", "goal.metric": "rmse", "models.names": ["linear"]}
LOW_TARGETS = {"op": "filter_rows", "where": "y < 3"}


def table(rows=200):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc"))
    y = np.exp(0.7 * frame.a + 0.3 * rng.normal(size=rows))
    return frame.assign(site=np.arange(rows) % 20, y=y)


def edited(context, changes):
    context.project.save_recipe(recipe := context.recipe.edit(changes))
    return Context(recipe, context.project)


def raced(context, changes):
    (context := edited(context, changes)).result(RACE)
    return context


def by_id(context):
    listed, found = attempts_in(context.project)
    return {each.id: each for each in listed}, found


@pytest.mark.parametrize(
    ("changes", "apart_in"),
    [
        ({"models.names": ["tree"], "goal.transform": "log"}, None),
        ({"steps": [{"op": "drop_columns", "columns": ["b"]}]}, None),
        ({"steps": [LOW_TARGETS | {"scope": "training"}]}, None),
        ({"data.query": "select *, a * b as ab from data"}, None),
        ({"goal.metric": "mae"}, None),
        ({"steps": [LOW_TARGETS]}, "rows"),
        ({"data.query": "select * from data where y < 3"}, "rows"),
        ({"data.query": "select a, b, c, site, y / 2 as y from data"}, "targets"),
        ({"goal.group": "site"}, "kind of split"),
        ({"validation.folds": 4}, "folds"),
    ],
)
def test_runs_compare_only_on_the_same_rows(make_run, changes, apart_in):
    runs, found = by_id(raced(make_run(table(), LINEAR)[0], changes))
    if apart_in is None:
        assert runs["1"].comparable and runs["2"].comparable and found.best
    else:
        (odd,) = [each for each in runs.values() if not each.comparable]
        assert f"in its {apart_in}" in odd.why_not and found.best is None


@pytest.fixture(scope="module")
def three(make_run):
    """A fair model, a poor one, and the first again on the easy rows alone."""
    context = raced(make_run(table(), LINEAR)[0], {"models.names": ["baseline"]})
    return raced(context, LINEAR | {"steps": [LOW_TARGETS]})


def test_a_run_on_easier_rows_is_never_the_best(three):
    runs, found = by_id(three)
    assert runs["3"].score < runs["1"].score < runs["2"].score
    assert found.best == "1" and not runs["3"].comparable and runs["3"].difference is None
    assert runs["2"].difference.value == pytest.approx(runs["2"].score - runs["1"].score)
    assert runs["2"].difference.low > 0 and found.luck < found.lead
    assert runs["2"].changed == ["models.names: linear → baseline"]
    for number, each in runs.items():
        recorded = load_run(three.project, number).entry(each.model)
        assert (each.score, each.low) == pytest.approx((recorded.score, recorded.low))


def test_earlier_runs_are_scored_in_todays_metric(make_run):
    context = edited(
        raced(make_run(table(), LINEAR)[0], {"models.names": ["tree"]}), {"goal.metric": "mae"}
    )
    for number, each in by_id(context)[0].items():
        replay = Replay.open(context, number)
        expected = mean_absolute_error(replay.problem.y, replay.out_of_fold(each.model))
        assert (each.metric, each.score) == ("mae", pytest.approx(expected))


def test_a_run_that_read_a_column_known_too_late_is_never_the_best(make_run):
    leaky = table().eval("later = y + 0.01 * c")
    context = raced(make_run(leaky, LINEAR)[0], {"goal.unavailable": ["later"]})
    runs, found = by_id(raced(context, {"models.names": ["baseline"]}))
    assert found.best == "2" and "`later`" in runs["1"].why_not


def test_a_file_that_gained_a_column_still_compares_and_one_with_other_targets_does_not(make_run):
    context, _ = make_run(table(), LINEAR)
    table().eval("square = a * a").to_csv(context.table.path, index=False)
    runs, found = by_id(raced(context, {}))
    assert found.best and runs["2"].changed == ["the file's contents"]
    table().eval("y = y / 2").to_csv(context.table.path, index=False)
    runs, found = by_id(raced(context, {}))
    assert [each.comparable for each in runs.values()] == [True, False, False]


def test_a_race_that_scored_fewer_folds_is_compared_on_those(make_run):
    context = raced(make_run(table(), LINEAR)[0], {"models.names": ["tree"]})
    publish(context.project, load_run(context.project, "2").model_copy(update={"folds": 2}))
    runs, found = by_id(edited(context, {"goal.metric": "mae"}))
    problem = Replay.open(context, "2").problem
    predicted = Replay.open(context, "1").out_of_fold(runs["1"].model)[problem.scored]
    assert runs["1"].score == pytest.approx(
        mean_absolute_error(problem.y[problem.scored], predicted)
    )
    assert f"{len(problem.scored)} rows" in found.notes[0]


def test_without_the_table_the_recorded_scores_are_listed(make_run):
    context = raced(make_run(table(), LINEAR)[0], {"models.names": ["baseline"]})
    context.table.path.unlink()
    runs, found = by_id(context)
    assert found.best == "1" and "as they were recorded" in found.notes[0]
    assert not runs["2"].difference.has_interval


def test_forecasts_are_paired_on_the_same_backtests(make_run):
    days = pd.date_range("2024-01-01", periods=140)
    noise = np.random.default_rng(0).normal(size=len(days))
    sales = pd.DataFrame({"day": days, "y": 50 + 5 * (days.day_of_week > 4) + noise})
    goal = {"goal.target": "y", "goal.time": "day", "goal.horizon": 7}
    context = raced(
        make_run(sales, goal | {"models.names": ["smoothing"]})[0],
        {"models.names": ["baseline"], "goal.metric": "mae"},
    )
    runs, found = by_id(raced(context, {"goal.horizon": 3}))
    assert found.best == "1" and runs["1"].metric == "mae" and runs["2"].difference.low > 0
    assert "horizon" in runs["3"].why_not


@pytest.mark.parametrize("tries", [2, 3, 5, 20])
def test_luck_is_the_mean_lead_among_equally_good_runs(tries):
    scores = np.sort(np.random.default_rng(0).normal(size=(20_000, tries)))
    leads = scores[:, -1] - np.median(scores[:, :-1], axis=1)
    margin = NORMAL_QUANTILE * np.sqrt(2)
    gaps = [Estimate(value=0, low=-margin, high=margin)] * (tries - 1)
    assert lead_by_luck(gaps) == pytest.approx(leads.mean(), rel=0.06)


def test_the_command_and_python_give_the_same_table(three, cli):
    folder = three.project.folder
    assert (
        cli("runs", folder, "--run", 2, "--name", "no\ncolumns", "--note", "A floor").exit_code == 0
    )
    printed, frame = cli("runs", folder, "--json").json, workbench.runs(folder)
    for key in ("id", "name", "changed", "score", "low", "high", "comparable"):
        assert [each[key] for each in printed["runs"]] == frame[key].tolist()
    assert frame["name"].tolist() == ["run 3", "no columns", "run 1"]
    assert printed["best"] == frame.attrs["best"] == "1"
    said = cli("runs", folder).stdout
    assert "Run 3 is not comparable" in said and "Run 2: A floor" in said and "luck" in said


def test_a_label_needs_a_run_and_has_a_limit(three, cli):
    assert "--run N" in cli("runs", three.project.folder, "--name", "x").stderr
    assert "no run 9" in cli("runs", three.project.folder, "--run", 9, "--name", "x").stderr
    with pytest.raises(WorkbenchError, match="60 characters"):
        label_run(three.project, "1", "x" * 61, None)


def test_attempts_from_the_command_line_keep_their_names_and_reach_the_report(tmp_path, cli):
    table().to_csv("rows.csv", index=False)
    for model, name in (("linear", "<b>plain"), ("tree", "a tree")):
        cli("run", "rows.csv", "--target", "y", "--models", model, "--name", name, "--out", "p")
    cli("export", "p", "--report", "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "&lt;b&gt;plain" in page and "a tree" in page and "luck alone" in page
