"""The race of the learners, on generated tables whose effects are known."""

import numpy as np
import pytest

import workbench
from workbench.base.errors import WorkbenchError
from workbench.deploy.inference import responses
from workbench.models.replay import Replay
from workbench.models.run import load_run, publish
from workbench.tasks.catalog import RACE, task_of
from workbench.tasks.uplift.evaluation import EFFECTS
from workbench.tasks.uplift.race import CONSTANT, DIFFER
from workbench.tasks.uplift.replay import RacedStudy


def saved(context, run):
    task_of(context.recipe).save(context, run.id, run.recommended)
    return workbench.load(context.project.folder)


def test_every_learner_finds_whom_the_treatment_helps(offers, treated_run):
    context, run = treated_run(offers(), {"models.names": ["linear", "x_lightgbm"], "goal.cost": 2})
    assert DIFFER in run.notes
    raced = RacedStudy.of(Replay.open(context, run.id))
    X = raced.study.problem.X_holdout
    for name in ("t_linear", "x_linear", "dr_linear", "x_lightgbm"):
        effects = responses(raced.fitted(name, "training"), X)[:, 0]
        assert np.abs(effects - np.where(X["member"] == "yes", 5, 1)).mean() < 0.5, name
    found = context.result(EFFECTS, run=run.id, model=run.recommended, holdout=True)
    assert found.averages["coupon"].low < 3 < found.averages["coupon"].high
    policy, everyone, _ = found.targeting.rules
    assert policy.gain.low < 1.5 < policy.gain.high
    assert everyone.gain.low < 1 < everyone.gain.high
    assert found.targeting.verdict.endswith("targeting pays.")
    assert {part.name for part in found.targeting.by_column[:2]} == {"member = yes", "member = no"}


def test_without_a_sign_that_effects_differ_the_constant_ships(offers, treated_run):
    frame = offers(gain=1)
    context, run = treated_run(frame, {"models.names": ["linear"]})
    assert (run.recommended, run.notes[-1]) == ("baseline", CONSTANT)
    found = context.result(EFFECTS, run=run.id, model="baseline", holdout=True)
    assert found.targeting.is_blanket
    predicted = saved(context, run).predict(frame)["prediction"]
    assert predicted.to_numpy() == pytest.approx(found.averages["coupon"].value)


def test_the_holdout_has_no_say_in_the_race_or_the_policy(offers, treated_run):
    frame, keys = offers(), {"models.names": ["dr_linear", "x_lightgbm"]}
    context, run = treated_run(frame, keys)
    X = context.problem.X_holdout
    frame.loc[X.index, "spend"] = -frame.loc[X.index, "spend"]
    other, other_run = treated_run(frame, keys)
    assert [(e.model, e.score) for e in run.done] == [(e.model, e.score) for e in other_run.done]
    effects = [
        responses(RacedStudy.of(Replay.open(each, "1")).fitted(run.recommended, "training"), X)
        for each in (context, other)
    ]
    np.testing.assert_array_equal(*effects)


def test_rows_without_overlap_are_left_out_of_averages_and_flagged(offers, treated_run):
    frame = offers(gain=1)
    untreated = (frame["age"] > 60) & (frame["offer"] == "no offer")
    frame.loc[untreated, "offer"] = "coupon"
    frame.loc[frame["age"] > 60, "spend"] += 20
    context, run = treated_run(frame, {"goal.assigned": "observed"})
    found = context.result(EFFECTS, run=run.id, model=run.recommended, holdout=True)
    assert found.averages["coupon"].low < 1 < found.averages["coupon"].high
    assert "no-overlap" in [each.check for each in task_of(context.recipe).findings(context, run)]
    flagged = saved(context, run).predict(frame)["out_of_domain_columns"] == "offer"
    assert flagged[frame["age"] > 62].mean() > 0.95 > 0.05 > flagged[frame["age"] < 58].mean()


def test_with_no_overlap_at_all_there_is_no_number(offers, treated_run):
    frame = offers()
    frame["offer"] = np.where(frame["age"] > 50, "coupon", "no offer")
    with pytest.raises(WorkbenchError, match=r"There is no overlap: .* by `age`"):
        treated_run(frame, {"goal.assigned": "observed"})


def test_a_lot_whose_odds_changed_in_time_is_adjusted_for_them(offers, treated_run):
    frame, rng = offers(gain=1), np.random.default_rng(1)
    frame["week"] = np.arange(len(frame)) * 50 // len(frame)
    is_sent = rng.random(len(frame)) < 0.2 + 0.012 * frame["week"]
    frame["offer"] = np.where(is_sent, "coupon", "no offer")
    frame["spend"] = 0.3 * frame["week"] + is_sent + rng.normal(size=len(frame))
    context, run = treated_run(frame, {"goal.assigned": "random", "goal.time": "week"})
    found = context.result(EFFECTS, run=run.id, model=run.recommended, holdout=True)
    assert 0.6 < found.averages["coupon"].low < 1 < found.averages["coupon"].high < 1.4


def test_a_lot_of_whole_groups_widens_the_interval(offers, treated_run):
    frame, rng = offers(gain=1), np.random.default_rng(1)
    frame["shop"] = np.arange(len(frame)) // 30
    frame["offer"] = np.where(frame["shop"] % 2, "coupon", "no offer")
    frame["spend"] += rng.normal(0, 3, 30)[frame["shop"]]
    context, run = treated_run(frame, {"goal.group": "shop", "validation.holdout": 0})
    found = context.result(EFFECTS, run=run.id, model=run.recommended, holdout=True)
    assert found.averages["coupon"].margin > 1.5  # rows alone would give about 0.5
    assert found.why_not == "The policy has not been valued: there is no holdout."


def test_ten_arms_each_with_its_own_cost(offers, treated_run):
    frame, rng = offers(1500), np.random.default_rng(1)
    frame["offer"] = rng.integers(10, size=len(frame))
    frame["spend"] = frame["offer"] * (frame["member"] == "yes") + rng.normal(0, 0.3, len(frame))
    costs = {str(arm): 0.5 + arm**2 / 8 for arm in range(1, 10)}  # so a member does best with 4
    keys = {"goal.cost": costs, "goal.assigned": "random", "models.names": ["t_linear"]}
    context, run = treated_run(frame, keys)
    answers = saved(context, run).predict(frame)
    assert set(answers["action"][frame["member"] == "no"]) == {0}
    assert answers["action"][frame["member"] == "yes"].mean() == pytest.approx(4, abs=0.5)
    assert list(answers.filter(like="effect_")) == [f"effect_{arm}" for arm in range(1, 10)]


def test_more_time_fits_only_the_learners_that_had_not_finished(treated_run, offers):
    context, whole = treated_run(offers(), {"models.names": ["dr_linear", "t_linear"]})
    rows = [
        each.model_copy(
            update={"status": "stopped"} if each.model == "t_linear" else {"seconds": 77}
        )
        for each in whole.leaderboard
    ]
    publish(context.project, whole.model_copy(update={"leaderboard": rows}))
    longer = context.with_recipe(context.recipe.edit({"models.budget": 5000}))
    context.project.save_recipe(longer.recipe)
    run = load_run(context.project, longer.result(RACE).run)
    assert run.entry("dr_linear").seconds == 77 != run.entry("t_linear").seconds
    assert {e.model: e.score for e in run.done} == pytest.approx(
        {e.model: e.score for e in whole.done}
    )
    assert len(saved(longer, run).predict(offers(20))) == 20
