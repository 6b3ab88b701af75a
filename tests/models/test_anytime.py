"""The race when time is short, or long. No test here depends on how fast the machine is."""

import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from workbench.estimators import blend
from workbench.estimators.models.catalog import models
from workbench.models import planned_race, planner
from workbench.models import race as racing
from workbench.models.blend import affordable, draft_blend
from workbench.models.budget import Budget
from workbench.models.candidates import candidate_for, check_parameters
from workbench.models.costs import rows_and_folds
from workbench.models.cross_validation import CandidateResult, conclude
from workbench.models.fitting import (
    FIRST_ROWS,
    EarlyStopping,
    FoldData,
    fit_candidate,
    fit_fold,
)
from workbench.models.fold_leaderboard import shorter_run
from workbench.models.portfolio import PILOT, default_slots
from workbench.models.replay import Replay
from workbench.models.run import Entry, StopReason, load_run
from workbench.models.variants import variant_of
from workbench.tasks.catalog import RACE

DEFAULT = {"goal.target": "y", "models.names": None}


def rings(rows, classes=0):
    """Generated: the target is the distance from the centre, which no line can follow."""
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 2)), columns=["a", "b"])
    distance = np.hypot(frame.a, frame.b)
    return frame.assign(
        y="ring " + pd.qcut(distance, classes, labels=False).astype(str) if classes else distance
    )


@pytest.fixture
def few_models(monkeypatch):
    slots = lambda problem: default_slots(problem)[:2]  # noqa: E731
    monkeypatch.setattr("workbench.models.portfolio.default_slots", slots)
    monkeypatch.setattr(planner, "PATIENCE", 2)
    monkeypatch.setattr(planner, "PATIENCE_SHARE", 0)
    monkeypatch.setattr("workbench.estimators.models.boosting.MOST_TREES", 100)


@pytest.mark.parametrize("classes", [0, 12])
def test_even_no_time_gives_a_model_that_bends(classes, make_run):
    context, run = make_run(rings(8000, classes), DEFAULT | {"models.budget": 0.01})
    assert any(any(entry.iterations) for entry in run.done)
    assert run.done[0].score < 0.9 * run.entry("baseline").score
    assert run.folds == 1 and "1 of the 3 folds" in run.notes[-1]
    replay = Replay.open(context, run.id)
    assert np.array_equal(replay.problem.scored, np.sort(context.problem.folds[-1][1]))
    assert len(replay.fold_models(run.best)) == 1


def test_a_model_short_of_time_learns_from_fewer_rows_and_replays_so(make_context):
    problem = make_context(rings(8000), {"goal.target": "y", "validation.folds": 3}).problem
    data, candidate = FoldData.of(problem), candidate_for(problem, "tree")
    fits = [fit_fold(data, candidate, k, seconds=0) for k in range(3)]
    entry = conclude(problem, Entry(model="tree", candidate=candidate), fits).entry
    assert entry.rows == [FIRST_ROWS] * 3 and "1,000 rows" in entry.note
    assert entry.score < problem.y.std() / 2
    again = fit_fold(data, candidate, 0, rows=FIRST_ROWS)
    assert np.array_equal(again.predictions[0], fits[0].predictions[0])
    assert not fit_fold(data, candidate, 0, seconds=3600).shrunk


def test_the_plan_follows_what_the_pilot_cost(make_context):
    whole = make_context(rings(60_000), {"goal.target": "y", "validation.holdout": 0}).problem
    piloted = whole.sample(20_000).on_last_folds(1)
    candidate = candidate_for(piloted, "lightgbm")

    def plan(seconds):
        pilot = Entry(model=PILOT, candidate=candidate, seconds=seconds, folds_done=1)
        return rows_and_folds(whole, piloted, pilot, Budget(time.monotonic() + 1000), 2)

    assert plan(1) == (60_000, 5) and plan(15) == (60_000, 2) and plan(500) == (20_000, 1)


def test_a_blend_leaves_out_what_there_is_no_time_to_fit_again(make_context):
    problem = make_context(rings(600), {"goal.target": "y"}).problem
    errors = np.random.default_rng(1).normal(size=(3, len(problem.y)))
    outcomes = [
        CandidateResult(Entry(model=name, refit_seconds=seconds), problem.y + each)
        for name, seconds, each in zip("abc", (1, 5000, 1), errors, strict=True)
    ]
    budget = Budget(time.monotonic() + 1000, (len(problem.y),))
    assert [o.entry.model for o in affordable(problem, outcomes, budget, 2)] == ["a", "c"]
    assert affordable(problem, outcomes, replace(budget, final_rows=()), 2) == outcomes


def test_more_rows_cost_a_network_their_preparing_and_trees_every_round(make_context):
    problem = make_context(rings(600), {"goal.target": "y"}).problem
    entries = [
        Entry(model=name, candidate=candidate_for(problem, name), refit_seconds=10, preparing=1)
        for name in ("mlp", "lightgbm")
    ]
    seconds = Budget(0, (16 * len(problem.X),)).final_fits(entries, problem)
    assert seconds == pytest.approx([16 + 2 * 9, 2 * 16 * 10], abs=0.1)


def test_spare_time_goes_to_variants_until_they_stop_helping(make_run, few_models):
    context, run = make_run(rings(200), DEFAULT | {"models.budget": 3600})
    variants = [e for e in run.done if e.model.rpartition("_")[2].isdecimal()]
    assert 2 <= len(variants) < 40 and not run.more_time and run.folds == 3
    assert run.entry("blend").score < run.entry("linear").score
    assert Replay.open(context, run.id).refitted(variants[0].model).predict(rings(5)).shape == (5,)


def test_every_variant_has_parameters_that_a_recipe_could_set(make_context):
    problem = make_context(rings(300), {"goal.target": "y"}).problem
    for slot in default_slots(problem):
        parent = slot.candidate
        for number in range(20):
            parent = variant_of(parent, number, longer=False).candidate
            allowed = models()[parent.model].parameters
            given = {key: value for key, value in parent.params.items() if key in allowed}
            check_parameters(problem, parent.model, given)
        assert parent.params != slot.candidate.params


@pytest.mark.parametrize(("raced", "advice"), [(300, -1), (100, -2)])
def test_an_unfinished_leader_asks_for_time_and_a_larger_budget_goes_on(
    raced, advice, make_context, few_models, monkeypatch
):
    def cut_short(problem, entry, fits):
        found = conclude(problem, entry, fits)
        cut = {"stop": StopReason.CUT_SHORT, "gaining": 0.2} if entry.model == "lightgbm" else {}
        return replace(found, entry=found.entry.model_copy(update=cut))

    goal = {"models.budget": 600, "validation.holdout": 0}
    context = make_context(rings(300), DEFAULT | goal)
    with monkeypatch.context() as patch:
        patch.setattr(racing, "rows_and_folds", lambda whole, *_: (raced, len(whole.folds)))
        patch.setattr("workbench.models.cross_validation.conclude", cut_short)
        patch.setattr(planner, "PATIENCE", 0)
        first = load_run(context.project, context.result(RACE).run)
    assert first.more_time >= 300 and "lightgbm was still improving, by 20%" in first.notes[advice]
    far_longer = context.with_recipe(context.recipe.edit({"models.budget": 6000}))
    assert bool(shorter_run(far_longer)) == (raced == 300)
    longer = context.with_recipe(context.recipe.edit({"models.budget": 600 + first.more_time}))
    second = load_run(context.project, racing.race(longer).run)
    assert second.id != first.id and second.seconds > first.seconds and not second.more_time
    assert second.entry("lightgbm").seconds == first.entry("lightgbm").seconds
    assert len(second.done) > len(first.done) and second.rows_used == first.rows_used == raced


def test_a_budget_that_cannot_be_kept_is_announced_first(cli):
    rings(100).to_csv("rings.csv", index=False)
    run = ["run", "rings.csv", "--target", "y", "--models", "linear", "--json", "--budget"]
    short, long = cli(*run, 1, "--out", "short"), cli(*run, 600, "--out", "long")
    assert short.stderr.startswith("This may take longer than the budget of 1 s")
    assert "longer than" not in long.stderr and long.json["rows_fitted"] == 100


def test_trees_that_must_finish_get_past_their_first_rounds_when_time_is_up(monkeypatch):
    monkeypatch.setattr(time, "monotonic", lambda: 100.0)
    stop = EarlyStopping(deadline=90, by_loss=True, fewest=20, last=110)
    assert not stop(15, 1.0) and stop(20, 0.9) and stop.out_of_time
    assert EarlyStopping(deadline=90, by_loss=True, fewest=20, last=95)(15, 1.0)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_slow_pilot_does_not_keep_the_full_trees_out(classes, make_run, few_models, monkeypatch):
    def slow_pilot(problem, entry, fits):
        found = conclude(problem, entry, fits)
        slow = {"stop": StopReason.CUT_SHORT, "seconds": 300.0} if entry.model == PILOT else {}
        return replace(found, entry=found.entry.model_copy(update=slow))

    monkeypatch.setattr("workbench.models.cross_validation.conclude", slow_pilot)
    monkeypatch.setattr(planner, "PATIENCE", 0)
    goal = {"models.budget": 600, "goal.metric": "log_loss"}
    _, run = make_run(rings(300, classes), DEFAULT | goal)
    assert run.entry("lightgbm").score < run.entry("linear").score / 2


@pytest.mark.parametrize("classes", [0, 3])
def test_a_model_predicts_the_same_in_batches(make_context, tmp_path, monkeypatch, classes):
    rings(300, classes).to_parquet(path := tmp_path / "rings.parquet")
    problem = make_context(path, DEFAULT).problem
    model = fit_candidate(FoldData.of(problem), candidate_for(problem, "splines"), 0)
    at_once = blend.response(model, problem.X)
    monkeypatch.setattr(blend, "BATCH_ROWS", 70)
    np.testing.assert_allclose(blend.response(model, problem.X), at_once)


def test_variants_end_on_a_solved_table_however_its_last_crumbs_shrink(
    make_run, few_models, monkeypatch
):
    losses = (1e-9 * 0.5**k for k in range(1000))
    monkeypatch.setattr(
        planned_race, "draft_blend", lambda *of: (draft_blend(*of)[0], next(losses))
    )
    _, run = make_run(rings(200), DEFAULT | {"models.budget": 3600})
    assert len([e for e in run.done if e.model.rpartition("_")[2].isdecimal()]) <= 4
