"""Tables that are streamed: the sample, the exact counts, and the model of every row."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import root_mean_squared_error

from tests.conftest import QUICK
from workbench.base import memory
from workbench.base.errors import WorkbenchError
from workbench.cli.options import recipe_for
from workbench.data.profile import profile_table, whole_profile
from workbench.estimators.blend import response
from workbench.evaluate.scores import HOLDOUT
from workbench.models.every_row import fit
from workbench.models.every_row.rows import Role, WholeRows
from workbench.models.replay import Replay
from workbench.models.run import EVERY_ROW, load_run
from workbench.problem import loading
from workbench.problem.loading import load_table
from workbench.sources import scan
from workbench.tasks.catalog import RACE

ROWS = 12_000
SAMPLED = {"data.sample": 1500, "goal.target": "delay"}


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(scan, "PART_ROWS", 2500)
    monkeypatch.setattr(scan, "LOOKED_AT", 2500)
    monkeypatch.setattr(fit, "MOST_ROUNDS", 2)  # for each 30 s of the budget


@pytest.fixture(scope="module")
def frame(orders):
    rng = np.random.default_rng(1)
    rows = orders(ROWS).assign(
        customer=rng.integers(0, 3000, ROWS), depot=rng.integers(0, 20, ROWS)
    )
    kind = np.where(rows.delay > 12, "late", "fine")
    kind[rng.choice(ROWS, 30, replace=False)] = "lost"
    return rows.assign(kind=kind, delay=rows.delay.mask(rows.index % 100 == 0))


@pytest.fixture
def stored(frame, tmp_path):
    def store(rows=frame, name="orders.parquet"):
        if name.endswith("csv"):
            rows.to_csv(tmp_path / name, index=False)
        else:
            rows.to_parquet(tmp_path / name, row_group_size=1000)
        return tmp_path / name

    return store


@pytest.mark.parametrize(("typed", "size"), [("4GB", 4e9), ("1,5g", 1.5e9), ("512MiB", 2**29)])
def test_memory_is_given_as_people_write_it(typed, size):
    assert memory.parse_size(typed) == size


def test_the_limit_is_the_containers_unless_one_is_asked_for(tmp_path, monkeypatch, cli):
    (tmp_path / "pod" / "app").mkdir(parents=True)
    (tmp_path / "pod" / "app" / "memory.max").write_text("max\n")
    (tmp_path / "pod" / "memory.max").write_text("900000000\n")
    (tmp_path / "own").write_text("0::/pod/app\n")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "OWN_CGROUPS", tmp_path / "own")
    with memory.limited_to("2GB"):
        assert memory.memory_limit() == 2e9
    assert memory.memory_limit() == 9e8
    assert "`lots` is not an amount of memory" in cli("profile", "a.csv", "--memory", "lots").stderr


@pytest.mark.parametrize("name", ["orders.parquet", "orders.csv"])
def test_a_table_that_does_not_fit_is_sampled_and_counted_exactly(stored, name, monkeypatch):
    recipe, said = recipe_for(stored(name=name), {}, {}), []
    whole = load_table(recipe)
    monkeypatch.setattr(loading, "FEWEST_SAMPLED", 1000)
    monkeypatch.setattr(memory, "room", lambda: 2 * 10**6)
    table = load_table(recipe, announce=said.append)
    assert whole.sample is None and table.rows == ROWS and 800 < len(table.frame) < 1500
    assert "works on a sample" in said[0] and "sample of" in table.notes[0]
    taken = whole.frame.iloc[table.sample.positions].reset_index(drop=True)
    pd.testing.assert_frame_equal(table.frame.drop(columns="kind"), taken.drop(columns="kind"))
    for found, exact in zip(
        whole_profile(table).columns, profile_table(whole).columns, strict=True
    ):
        keys = {"missing", "min", "max", "mean", "distinct", "top"}
        assert found.model_dump(include=keys) == pytest.approx(exact.model_dump(include=keys))


def test_the_sample_keeps_groups_whole_and_rare_classes_in(stored, frame):
    goal = {"goal.target": "kind", "goal.group": "customer"}
    table = load_table(recipe_for(stored(), {}, SAMPLED | goal))
    assert (table.frame.kind == "lost").sum() == 30 and "rare `lost`" in table.notes[1]
    drawn = table.frame[table.frame.kind != "lost"].customer.unique()
    assert table.frame.customer.isin(drawn).sum() == frame.customer.isin(drawn).sum()
    assert table.frame.day.nunique() == frame.day.nunique()


@pytest.mark.parametrize(
    "scheme",
    [
        {},
        {"goal.group": "customer"},
        {"goal.group": "depot"},
        {"goal.time": "day", "validation.gap": 2},
    ],
    ids=["rows", "small groups", "large groups", "time"],
)
def test_the_whole_table_is_split_as_its_sample_is(stored, make_context, scheme):
    context = make_context(stored(), SAMPLED | scheme)
    whole, positions = context.problem, context.table.sample.positions
    raced = whole.sample(800).on_last_folds(1)
    batches = WholeRows.of(context.table, whole, raced).batches()
    rows = pd.concat(each.X.assign(role=each.roles) for each in batches)
    assert len(rows) == ROWS * 0.99 and 0.15 < (rows.role == Role.HOLDOUT).mean() < 0.25
    assert (rows.role[positions[whole.X_holdout.index]] == Role.HOLDOUT).all()
    assert (rows.role[positions[whole.X.index]] <= Role.WATCHED).all()
    assert (rows.role[positions[raced.X.index[raced.scored]]] == Role.WATCHED).all()
    if group := scheme.get("goal.group"):
        assert rows.groupby(group).role.nunique().max() == 1
    if "goal.time" in scheme:
        in_order = rows.role.map({Role.FIRST: 0, Role.WATCHED: 1, Role.GAP: 2, Role.HOLDOUT: 3})
        assert in_order.is_monotonic_increasing and rows.day[rows.role == Role.GAP].nunique() == 2


def test_no_stage_learns_from_the_rows_that_it_is_scored_on(stored, frame, make_run):
    def stages(rows):
        context, run = make_run(stored(rows.drop(columns="kind")), SAMPLED | fixed)
        replay = Replay.open(context, run.id)
        models = [
            *replay.fold_models(EVERY_ROW),
            replay.evaluated(EVERY_ROW),
            replay.refitted(EVERY_ROW),
        ]
        return replay, [response(each, context.problem.X_all) for each in models]

    fixed = {"models.names": ["lightgbm"], "models.params.lightgbm": {"iterations": 20}}
    replay, before = stages(frame)
    batches = WholeRows.of(replay.context.table, replay.context.problem, replay.problem).batches()
    roles = pd.concat(pd.Series(each.roles, each.X.index) for each in batches)
    for role, unchanged in ((Role.WATCHED, 1), (Role.HOLDOUT, 2)):
        moved = frame.index.isin(roles.index[roles == role])
        after = stages(frame.assign(delay=frame.delay + 5 * moved))[1]
        same = [np.array_equal(*pair) for pair in zip(before, after, strict=True)]
        assert same == [True] * unchanged + [False] * (3 - unchanged)


def test_the_saved_model_learns_from_every_row(stored, frame, cli, orders):
    path = stored(frame.drop(columns=["kind", "customer", "depot"]))
    how = ["--target", "delay", "--models", "linear,lightgbm", "--budget", 600, "--sample", 600]
    result = cli("run", path, *how, "--out", "p", "--json")
    ran, scores = result.json, {e["model"]: e for e in result.json["leaderboard"]}
    assert (ran["saved"], ran["rows_fitted"]) == (EVERY_ROW, ROWS * 0.99)
    assert scores[EVERY_ROW]["score"] < 0.9 * scores["lightgbm"]["score"]
    assert "better by" in scores[EVERY_ROW]["note"] and "works on a sample" in result.stderr
    assert 2000 < ran["holdout_rows"] < 2800 and 2 < ran["holdout"]["rmse"] < 2.8
    assert not [each for each in ran["findings"] if "could not run" in each["message"]]
    (new := orders(2000, 5)).to_parquet("new.parquet")
    predicted = [
        cli("predict", "p", "new.parquet", "--out", "out.parquet"),
        pd.read_parquet("out.parquet"),
    ]
    assert "Note: orders" not in predicted[0].stderr
    assert root_mean_squared_error(new.delay, predicted[1].prediction) < 2.8
    assert cli("run", "p", "--refit").exit_code == 0
    cli("predict", "p", "new.parquet", "--out", "out.parquet")
    assert np.array_equal(pd.read_parquet("out.parquet").prediction, predicted[1].prediction)
    assert "--model FOLDER" in cli("export", "p", "--script", "train.py").stderr


@pytest.mark.parametrize(
    "goal",
    [
        {"goal.target": "kind", "goal.unavailable": ["delay"], "goal.time": "day"},
        {"goal.target": "late = delay > 12", "goal.unavailable": ["kind"], "goal.weight": "items"},
        {"goal.target": "depot", "goal.exposure": "items", "goal.metric": "poisson"},
        {"goal.target": "km", "goal.transform": "log", "goal.monotone": {"delay": "up"}},
        {
            "steps": [
                {"op": "filter_rows", "where": "day >= '2024-02-01'"},
                {"op": "drop_missing", "columns": ["km"]},
            ]
        },
    ],
    ids=["classes by time", "derived and weighted", "exposure", "log and monotone", "steps"],
)
def test_any_goal_is_streamed_as_it_would_be_held(stored, make_run, make_context, goal):
    path = stored(name="orders.csv" if "steps" in goal else "orders.parquet")
    context, run = make_run(path, SAMPLED | {"models.names": ["lightgbm"]} | goal)
    held = make_context(path, QUICK | {"goal.target": "delay"} | goal).problem
    entry, sign = run.entry(EVERY_ROW), held.metric.sign
    learnt = held.X_all.km.notna().sum() if "steps" in goal else len(held.X_all)
    assert entry.stage_rows[-1] == learnt and run.chosen(context.recipe) == EVERY_ROW
    rival = run.entry("lightgbm").score
    assert sign * (entry.score - rival) > -0.1 * abs(rival)
    holdout = context.result(HOLDOUT, run=run.id, model=EVERY_ROW)
    assert holdout.rows == pytest.approx(len(held.X_holdout), rel=0.15)


def test_what_memory_has_no_room_for_is_said(stored, make_run, monkeypatch):
    monkeypatch.setattr(memory, "room", lambda: 400_000)
    _, run = make_run(stored(), SAMPLED | {"models.names": ["lightgbm"]})
    rows = run.entry(EVERY_ROW).stage_rows[-1]
    assert rows < ROWS / 2 and f"had room for {rows:,} of the 12,000 rows" in " ".join(run.notes)


def test_a_failure_keeps_the_race_and_a_second_try_goes_on(stored, make_context, monkeypatch):
    def fail(*arguments):
        raise WorkbenchError("The disk has gone.")

    context = make_context(stored(), QUICK | SAMPLED)
    with monkeypatch.context() as patch, pytest.raises(WorkbenchError, match="disk"):
        patch.setattr(fit, "LocalBoosting", fail)
        context.result(RACE)
    first = load_run(context.project, "1")
    second = load_run(context.project, context.result(RACE).run)
    assert not first.finished and second.finished and second.id == "1"
    assert second.entry("linear").seconds == first.entry("linear").seconds


def test_a_step_that_compares_rows_is_refused(stored, make_context):
    context = make_context(stored(), SAMPLED | {"steps": [{"op": "drop_duplicates"}]})
    with pytest.raises(WorkbenchError, match="a sample lacks most"):
        context.problem  # noqa: B018


def test_a_sample_is_drawn_once_and_again_if_the_table_changes(
    stored, frame, make_context, monkeypatch
):
    context = make_context(path := stored(), SAMPLED)
    with monkeypatch.context() as patch:
        patch.setattr(loading, "draw", None)
        pd.testing.assert_frame_equal(context.load().frame, context.table.frame)
    before = context.table.digest
    stored(frame.assign(km=frame.km + 1))
    assert context.load().digest != before and Path(context.table.path) == path
