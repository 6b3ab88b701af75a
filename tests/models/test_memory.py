"""Fits keep within the memory and the time that there is. Nothing here is timed."""

import cProfile
import pstats
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from workbench import job_process
from workbench.base import memory
from workbench.base.jobs.job import Request
from workbench.base.weights import stratified_sample
from workbench.checks.evidence import seen_rows
from workbench.checks.runner import inspect_run, inspect_table
from workbench.deploy.card import load_card
from workbench.deploy.reference import training_keys
from workbench.deploy.save_model import ship
from workbench.estimators.blend import response
from workbench.estimators.preparation import Preparation
from workbench.models import final_rows as planning
from workbench.models import race as racing
from workbench.models import replay as replaying
from workbench.models.allowance import allowance, most_raced_rows
from workbench.models.budget import MOST_EXTRA_ITERATIONS, MOST_WHEN_SAMPLED, elapsed
from workbench.models.candidates import candidate_for
from workbench.models.costs import why_too_large
from workbench.models.fit_sizes import within_memory
from workbench.models.fitting import FoldData, fit_candidate
from workbench.models.replay import Replay
from workbench.models.run import Entry
from workbench.sources.folder import joined

GOAL = {"goal.target": "x0"}


@pytest.fixture
def numbers(tmp_path):
    def written(rows, classes=0):
        frame = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 9))).add_prefix("x")
        frame["x0"] += frame.x1
        if classes:
            frame["x0"] = "c" + pd.qcut(frame.x0, classes, labels=False).astype(str)
        frame.assign(day=np.arange(rows) // 50).to_parquet(path := tmp_path / f"{classes}.parquet")
        return path

    return written


def test_a_wide_preparation_gets_fewer_rows_and_is_left_out_if_they_are_few(make_context, numbers):
    problem = make_context(numbers(20_000), GOAL).problem
    mlp, trees = (candidate_for(problem, name) for name in ("mlp", "lightgbm"))
    assert within_memory(problem, trees, 60e6) == trees
    assert within_memory(problem, mlp, 1e9) == mlp
    fewer = within_memory(problem, mlp, 90e6)
    ready = FoldData.of(problem).prepared(0, fewer)
    assert len(ready.y) == fewer.most_rows < len(problem.folds[0][0])
    assert 3 * ready.X.nbytes < 90e6 and why_too_large(problem, mlp, 90e6) is None
    assert "rows would fit" in why_too_large(problem, mlp, 40e6)


@pytest.mark.parametrize(("limit", "workers"), [("600MB", 1), ("800MB", 2), ("100GB", 8)])
def test_the_workers_together_keep_within_the_limit(
    make_context, numbers, monkeypatch, limit, workers
):
    problem = make_context(numbers(3000), GOAL).problem
    monkeypatch.setenv("WORKBENCH_MEMORY", limit)
    monkeypatch.setenv("WORKBENCH_THREADS", "8")
    with closing(FoldData.of(problem).pool(None)) as pool:
        assert pool.size == workers and pool.allowance == allowance(problem, workers)
        assert memory.FIXED_COST + workers * pool.allowance < memory.memory_limit()


def test_many_classes_race_on_as_many_rows_as_their_predictions_have_room_for(
    make_context, numbers, monkeypatch
):
    few, many = (make_context(numbers(20_000, classes), GOAL).problem for classes in (2, 80))
    monkeypatch.setenv("WORKBENCH_MEMORY", "700MB")
    assert most_raced_rows(few) == len(few.X) > 2 * most_raced_rows(many)


def test_fits_that_run_out_of_memory_halve_their_rows_and_the_card_says_so(
    make_run, numbers, monkeypatch
):
    prepare = Preparation.fit_transform

    def greedy(self, X, y=None):
        if len(X) > 1000 and X.shape[1] > 1:
            raise MemoryError
        return prepare(self, X, y)

    monkeypatch.setattr(Preparation, "fit_transform", greedy)
    context, run = make_run(numbers(6000), GOAL | {"models.names": ["linear"]})
    entry, replay = run.entry("linear"), Replay.open(context, run.id)
    assert entry.candidate.most_rows == 800 and "Short of memory" in entry.note
    scored = replay.problem.folds[0][1]
    again = response(replay._train_folds("linear")[0], replay.problem.X.iloc[scored])
    np.testing.assert_allclose(again, replay.out_of_fold("linear")[scored])
    assert ship(context, run.id, "linear").summary.endswith("a sample of 800 of the 6,000 rows")


@pytest.mark.parametrize(("fits", "cores"), [(1, 1), (1, 2), (2, 2)])
def test_final_fits_take_as_many_rows_as_end_in_time(make_context, numbers, fits, cores):
    raced = make_context(numbers(12_500), GOAL).problem
    costs = {"quick": 0.001, "slow": 1, "slower": 2}
    members = [Entry(model=name, refit_seconds=each) for name, each in costs.items()]
    rows = planning.final_rows(members, raced, 10**6, fits, 60, cores)
    seconds = [planning.fit_seconds(each, raced, rows[each.model]) for each in members]
    assert rows["quick"] == 10**6 > rows["slow"] > rows["slower"] > len(raced.X)
    assert elapsed(seconds * fits, cores) == pytest.approx(60, rel=0.05)
    late = planning.final_rows(members, raced, 10**6, fits, 0.01, cores)
    assert late["slow"] == len(raced.X)


@pytest.mark.parametrize("time", [None, "day"])
def test_a_model_without_time_for_every_row_is_refitted_only_for_later_rows(
    make_run, numbers, monkeypatch, time
):
    monkeypatch.setattr(racing, "FIRST_SAMPLE", 500)
    monkeypatch.setattr(racing, "LEAST_GROWTH", np.inf)
    monkeypatch.setattr(planning, "elapsed", lambda tasks, cores: np.inf)
    context, run = make_run(numbers(3000), GOAL | {"models.names": ["linear"], "goal.time": time})
    assert run.entry("linear").final_rows == {"linear": 500}
    assert any("so it learns from a sample" in note for note in run.notes)
    replay, rows = Replay.open(context, run.id), context.problem.X_holdout
    evaluated, saved = (response(f("linear"), rows) for f in (replay.evaluated, replay.refitted))
    assert np.array_equal(evaluated, saved) == (time is None)
    ship(context, run.id, "linear")
    card = load_card(context.home)
    assert (card.rows, card.sampled_from, card.refitted) == (500, 3000, time is not None)
    assert card.known_rows == len(training_keys(context.home, card, context.recipe)) == 3000


def test_a_model_with_time_for_every_row_takes_no_sample(make_run, numbers, monkeypatch):
    def on_every_row_only(entry, raced, rows, most=MOST_WHEN_SAMPLED):
        return 0 if most == MOST_EXTRA_ITERATIONS else 10**6

    monkeypatch.setattr(racing, "FIRST_SAMPLE", 500)
    monkeypatch.setattr(racing, "LEAST_GROWTH", np.inf)
    monkeypatch.setattr(planning, "fit_seconds", on_every_row_only)
    _, run = make_run(numbers(3000), GOAL | {"models.names": ["linear"]})
    assert run.rows_used == 500 and not run.entry("linear").final_rows


@pytest.mark.parametrize("sizes", [[9000, 3], [5000, 0, 4000, 40, 1], [60] * 99 + [2], [700, 600]])
def test_a_stratified_sample_has_every_class_and_stands_for_its_size(sizes):
    y = np.random.default_rng(0).permutation(np.repeat(np.arange(len(sizes)), sizes))
    kept, weights = stratified_sample(y, 500, 0)
    assert len(kept) == len(set(kept)) == 500 and set(y[kept]) == set(y)
    if min(sizes) > 100:
        assert weights is None and np.bincount(y[kept]).tolist() == [269, 231]
    else:
        np.testing.assert_allclose(np.bincount(y[kept], weights), sizes)


@pytest.mark.parametrize("model", ["linear", "lightgbm", "extra_trees", "knn"])
def test_a_fit_on_a_sample_keeps_rare_classes_and_their_rates(make_context, tmp_path, model):
    x = np.random.default_rng(0).normal(size=12_000)
    y = np.where(np.random.default_rng(1).random(len(x)) < 0.006 * np.exp(x), "rare", "usual")
    y[:4] = "odd"
    pd.DataFrame({"x": x, "y": y}).to_parquet(path := tmp_path / "rare.parquet")
    problem = make_context(path, {"goal.target": "y"}).problem
    candidate = candidate_for(problem, model).model_copy(update={"most_rows": 1000})
    fitted = fit_candidate(FoldData.of(problem), candidate, 0, iterations=30)
    assert len(fitted[-1].present_) == 3
    rate = response(fitted, problem.X[:2000])[:, problem.classes.index("rare")].mean()
    assert rate == pytest.approx(np.mean(y == "rare"), rel=0.25)


@pytest.mark.parametrize("style", ["linear", "smooth", "forest"])
def test_one_hot_columns_are_held_as_floats_only_once(style):
    rows = pd.DataFrame(np.random.default_rng(0).integers(12, size=(20_000, 9))).add_prefix("c")
    rows = rows.astype("category")
    tracemalloc.start()
    matrix = Preparation(style).fit_transform(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert matrix.dtype == float and matrix.shape[1] == 108 and peak < 1.5 * matrix.nbytes


def test_too_little_memory_is_refused_at_once_with_a_limit_that_does(cli, numbers):
    profile = ["profile", numbers(3000), "--memory"]
    refused = cli(*profile, "300MB").stderr
    least = refused.partition("--memory ")[2].partition(".")[0]
    assert "The least that would do" in refused and "x8" in cli(*profile, least).stdout


def test_checks_that_run_after_the_race_say_only_that_they_are_checking(make_run, numbers):
    context, run = make_run(numbers(300), GOAL | {"models.names": ["linear"]})
    said = set()
    context.report = lambda share, message, partial: said.add(message.split()[0])
    inspect_table(context)
    inspect_run(context, run.id)
    assert said == {"Checking"}


def test_joining_batches_takes_work_in_proportion_to_their_columns():
    def calls(columns):
        cells = {f"x{k}": np.arange(3) for k in range(columns)}
        batches = [pd.DataFrame(cells, copy=False) for _ in range(3)]
        with cProfile.Profile() as profile:
            assert joined(batches, list(cells)).shape == (9, columns)
        return pstats.Stats(profile).total_calls

    assert calls(200) < 5 * calls(50)


def test_rows_hash_the_same_in_batches(monkeypatch):
    rows = pd.DataFrame({"n": np.arange(50) / 7, "t": [f"{k / 4}" for k in range(49)] + [None]})
    rows["c"] = rows.t.astype("category")
    at_once = seen_rows.hashed(rows)
    monkeypatch.setattr(seen_rows, "BATCH_ROWS", 7)
    assert np.array_equal(seen_rows.hashed(rows), at_once)


def test_jobs_share_a_large_table_until_its_file_changes(make_context, numbers, monkeypatch):
    context = make_context(numbers(3000), GOAL)

    def read_ahead(held, changes):
        recipe = context.recipe.edit(changes).plain()
        asked = Request(key="k", title="", function="", arguments={}, recipe=recipe, digest="")
        (path := context.home.folder.with_name("k.request")).write_text(asked.model_dump_json())
        return job_process.read_ahead(path, held)

    assert read_ahead(None, {}) is None
    monkeypatch.setattr(job_process, "SHARED_BYTES", 0)
    first = read_ahead(None, {})
    assert read_ahead(first, {}).context.problem is first.context.problem
    other = read_ahead(first, {"goal.target": "x1"}).context
    assert other.table.frame is first.context.table.frame and "x0" in other.problem.X
    assert read_ahead(first, {"data.sample": 500}) is None
    numbers(2000)
    assert len(read_ahead(first, {}).context.table.frame) == 2000


def test_two_jobs_that_want_one_model_train_it_once(make_run, numbers, monkeypatch):
    context, run = make_run(numbers(300), GOAL | {"models.names": ["linear"]})
    trained, both_ask, take_turn = [], threading.Barrier(2), replaying.in_turn

    def together(folder):
        both_ask.wait(60)
        return take_turn(folder)

    def final(self, model, refit):
        trained.append(model)
        return np.arange(3)

    monkeypatch.setattr(replaying, "in_turn", together)
    monkeypatch.setattr(Replay, "_final", final)
    with ThreadPoolExecutor(2) as jobs:
        found = list(jobs.map(Replay.open(context, run.id).evaluated, ["linear"] * 2))
    assert trained == ["linear"] and np.array_equal(*found)
