import numpy as np
import pandas as pd
import pytest

from workbench.checks.catalog import checks
from workbench.checks.context import CheckContext
from workbench.checks.due_checks import inspect
from workbench.checks.holdout_reuse import luck
from workbench.checks.miscalibrated import is_miscalibrated
from workbench.evaluate import holdout_ledger
from workbench.models.leaderboard import may_replace
from workbench.models.replay import Replay
from workbench.models.run import StopReason

UNPRUNED = {"tree": {"max_depth": 40, "min_samples_leaf": 1}}


def table(rows=900, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.uniform(-1, 1, size=(rows, 3)), columns=list("abc"))
    return frame.assign(y=3 * frame.a + frame.b + rng.normal(size=rows))


@pytest.fixture(scope="module")
def raced(make_run):
    models = {"models.names": ["linear", "lasso", "tree"], "models.params": UNPRUNED}
    return make_run(table(), {"goal.target": "y", **models})


def found(check, raced, changes=None):
    context, run = raced
    context = context.with_recipe(context.recipe.edit(changes or {}))
    return list(checks()[check].find(CheckContext.of_run(context, Replay.open(context, run.id))))


def test_a_sound_model_raises_no_warning(raced):
    whole = inspect(*raced)
    assert set(checks()) - set(whole.checked) == {"drift", "holdout-gap"}  # which need more rows
    assert [each.message for each in whole.findings if each.severity != "info"] == []


def test_an_unpruned_tree_is_overfitted_and_the_fix_picks_a_better_model(raced):
    (finding,) = found("overfit", raced, {"models.use": "tree"})
    assert finding.evidence["train_score"] == pytest.approx(0, abs=1e-9)
    assert finding.fix.changes["models.use"] in ("linear", "lasso", "blend")


def test_a_tie_offers_the_simpler_model_until_one_is_chosen(raced):
    context, run = raced
    order = sorted(run.leaderboard, key=lambda entry: entry.model != "lasso")
    tied = run.model_copy(update={"leaderboard": order, "simplest_tied": "linear"})

    def ties(recipe):
        given = CheckContext.of_run(context.with_recipe(recipe), Replay(context, tied))
        return list(checks()["tie"].find(given))

    (finding,) = ties(context.recipe)
    assert finding.evidence["low"] < 0 < finding.evidence["high"]
    assert ties(finding.fix.apply(context.recipe)) == []


def test_a_tie_is_not_offered_against_a_leader_that_was_cut_short_or_is_far_ahead(raced):
    run = raced[1]
    leader, simple = run.entry("lasso"), run.entry("linear")
    assert may_replace(run, leader, simple) and not may_replace(run, leader, run.entry("tree"))
    entries = [each.model_copy(update={"stop": StopReason.CUT_SHORT}) for each in run.leaderboard]
    assert not may_replace(run.model_copy(update={"leaderboard": entries}), leader, simple)


def test_latency_is_held_to_the_goal(raced):
    assert found("too-slow", raced) == found("too-slow", raced, {"goal.latency_ms": 1e6}) == []
    (finding,) = found("too-slow", raced, {"goal.latency_ms": 1e-6})
    assert finding.fix is None and "No model" in finding.message


def test_extrapolation_is_measured_on_the_chosen_model(raced, tmp_path):
    wide = table(300, 1)
    wide.assign(a=4 * wide.a, y=wide.y + 9 * wide.a).to_csv(tmp_path / "wide.csv", index=False)
    tree, linear = (
        found("extrapolation", raced, {"data.test": str(tmp_path / "wide.csv"), "models.use": name})
        for name in ("tree", "linear")
    )
    assert (tree[0].severity, linear[0].severity) == ("warning", "info")
    assert linear[0].evidence["error_outside"] == pytest.approx(1, abs=0.2)
    assert tree[0].fix.changes["models.use"] in ("linear", "lasso")


def test_random_labels_have_no_skill_and_looks_at_the_holdout_add_up(make_run):
    noise = table().assign(y=table(seed=1).y > 0)
    context, run = make_run(noise, {"goal.target": "y", "models.names": ["linear", "tree"]})

    def severities(check):
        return [each.severity for each in inspect(context, run).findings if each.check == check]

    assert severities("no-skill") == ["warning"]
    seen = []
    for model in ("linear", "tree", "baseline"):
        holdout_ledger.record(context.project, run, model)
        seen.append(severities("holdout-reuse"))
    assert seen == [[], ["info"], ["warning"]]


@pytest.mark.parametrize("classify", [False, True])
@pytest.mark.parametrize("skilled", [False, True])
def test_two_folds_are_enough_to_tell_plain_skill_from_none(make_run, classify, skilled):
    y = table(200, seed=int(not skilled)).y
    changes = {"goal.target": "y", "models.names": ["linear"], "validation.folds": 2}
    raced = make_run(table(200).assign(y=y > 0 if classify else y), changes)
    assert bool(found("no-skill", raced)) != skilled


def test_weighted_classes_spoil_the_probabilities(make_run):
    changes = {"goal.target": "y", "models.names": ["linear"], "models.class_weight": "balanced"}
    raced = make_run(table().assign(y=table().y + 2 * table(seed=1).y > 4), changes)
    (finding,) = found("miscalibrated", raced, {"models.use": "linear"})
    assert finding.fix.apply(raced[0].recipe).models.class_weight is None


@pytest.mark.parametrize("rows", [40, 300, 5000])
def test_chance_is_not_miscalibration(rows, rng):
    said = rng.random(rows)
    assert not is_miscalibrated(said, rng.random(rows) < said)


def test_luck_is_the_expected_maximum(rng):
    assert luck(10) == pytest.approx(rng.normal(size=(50_000, 10)).max(axis=1).mean(), abs=0.02)
