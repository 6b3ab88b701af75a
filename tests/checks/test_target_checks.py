"""Checks of the target's own values, and of what the predictions add up to or call."""

import numpy as np
import pandas as pd
import pytest

from workbench.checks.due_checks import inspect


@pytest.mark.parametrize("limits", [{"upper": 62}, {"lower": 40}])
def test_a_pile_at_a_limit_is_found_and_can_be_left_out(look, plain, limits):
    table = plain.assign(y=plain.y.clip(**limits))
    (finding,) = look("capped-target", table)
    assert [finding.evidence["limit"]] == [*limits.values()]
    assert look.after(finding) == []
    assert len(look.after.problem.X_all) == (table.y == plain.y).sum()


@pytest.mark.parametrize(
    "change",
    [lambda y: y, lambda y: (y - 50).clip(lower=0), lambda y: (y // 8).clip(upper=7) + 0.5],
    ids=["plain", "zeros", "rating"],
)
def test_zeros_and_the_top_of_a_short_scale_are_no_cap(look, plain, change):
    assert look("capped-target", plain.assign(y=change(plain.y))) == []


def test_codes_of_classes_are_told_from_counts(look, plain, rng):
    codes = rng.integers(1, 31, 600)
    (finding,) = look(
        "coded-target", plain.assign(a=plain.a + rng.normal(0, 3, 31)[codes], y=codes)
    )
    assert finding.severity == "warning" and look.after(finding) == []
    assert len(look.after.problem.classes) == 30
    assert look("coded-target", plain.assign(y=rng.poisson(np.exp(2 + plain.a / 2)))) == []


def only(check, context, run):
    return [each for each in inspect(context, run).findings if each.check == check]


@pytest.mark.parametrize(("metric", "biased"), [("rmsle", True), ("rmse", False)])
def test_a_metric_that_aims_below_the_mean_biases_the_total(make_run, rng, metric, biased):
    x = rng.normal(size=3000)
    table = pd.DataFrame({"x": x, "y": np.exp(4 + x / 2 + rng.normal(size=3000))})
    changes = {"goal.target": "y", "goal.metric": metric, "models.names": ["linear"]}
    found = only("biased-total", *make_run(table, changes))
    assert len(found) == biased
    for finding in found:
        assert finding.evidence["ratio"] == pytest.approx(np.exp(-0.5), abs=0.08)
        assert finding.fix.changes["goal.metric"] == "rmse"


def test_a_threshold_that_calls_no_row_is_found_and_its_fix_shows_the_gain(make_run, rng):
    x = rng.normal(size=2000)
    table = pd.DataFrame({"x": x, "y": x + 2 * rng.normal(size=2000) > 3.4})
    context, run = make_run(table, {"goal.target": "y", "models.names": ["linear"]})
    (finding,) = only("threshold", context, run)
    assert finding.fix.effect.after > finding.fix.effect.before + 0.1
    assert only("threshold", context.with_recipe(finding.fix.apply(context.recipe)), run) == []


def test_findings_rank_by_what_they_change_and_collinearity_is_last(make_context, plain):
    table = plain.assign(twin=plain.a * 2, after=plain.y * 3)
    findings = inspect(make_context(table, {"goal.target": "y"}), None).findings
    order = [each.check for each in findings]
    assert order[0] == "target-leak" and order[-1] == "collinear"
    effect = findings[0].fix.effect
    assert effect.before < 2 and effect.after == pytest.approx(5, rel=0.15)


def test_a_signal_that_the_chosen_model_uses_is_only_a_note(make_run, plain):
    table = plain.assign(y=plain.y + 8 * plain.c**2)
    context, run = make_run(table, {"goal.target": "y"})
    for model, severity in (("linear", "warning"), ("lightgbm", "info")):
        chosen = context.with_recipe(context.recipe.edit({"models.use": model}))
        assert [each.severity for each in only("hidden-signal", chosen, run)] == [severity]
