"""Cross-fitted scores and the signs of a post-treatment column, on generated tables."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from workbench.base.design_effect import Design
from workbench.base.splits import Scheme
from workbench.base.uncertainty import estimate
from workbench.data.effects.cross_fitting import CrossFit, cross_fit, propensities
from workbench.data.effects.nuisance import PENALTY_ROWS
from workbench.data.effects.post_treatment import differing_columns, other_outcomes, treated_only


def independent(rows):
    return Design(Scheme(), rows)


def confounded(rows=2000):
    """The treatment adds 1, and goes to those who would have done worse."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"risk": rng.normal(size=rows), "noise": rng.normal(size=rows)})
    X["town"] = pd.Categorical(rng.choice(list("abc"), rows))
    chance = expit(X["risk"].to_numpy())
    arms = (rng.random(rows) < chance).astype(int)
    y = arms - 3 * X["risk"] + 2 * (X["noise"] > 0) + (X["town"] == "a") + rng.normal(size=rows)
    return X, arms, y.to_numpy(), chance


def test_scores_are_those_worked_out_on_paper():
    outcomes = np.array([[1.0, 2.0], [1.0, 2.0], [0.0, 4.0], [0.0, 4.0]])
    fit = CrossFit(np.array([0, 1, 0, 1]), np.array([2.0, 3, 0, 2]), np.full((4, 2), 0.5), outcomes)
    assert fit.scores.tolist() == [[3, 2], [1, 4], [0, 4], [0, 0]]
    assert fit.effect().value == 1.5
    assert fit.take(np.array([0, 1])).effect().value == 1


@pytest.mark.parametrize("rows", [2000, 3 * PENALTY_ROWS])
def test_adjusting_mends_a_difference_of_the_wrong_sign(rows):
    X, arms, y, chance = confounded(rows)
    assert y[arms == 1].mean() < y[arms == 0].mean() - 1
    fit = cross_fit(X, arms, y, independent(len(y)))
    found = estimate(fit.effect(), independent(len(y)))
    assert 0.7 < found.low < 1 < found.high < 1.3
    assert np.abs(fit.propensities[:, 1] - chance).mean() < 0.04


def test_weights_decide_whose_effect_is_averaged():
    rng = np.random.default_rng(1)
    X, arms = pd.DataFrame({"big": np.arange(900) % 2}), rng.integers(3, size=900)
    y = arms * X["big"].to_numpy() + rng.normal(0, 0.1, 900)
    fit = cross_fit(X, arms, y, independent(900), 1 + 2.0 * X["big"].to_numpy(), confounders=[])
    assert [fit.effect(arm).value for arm in (1, 2)] == pytest.approx([0.75, 1.5], abs=0.03)


def test_a_rule_that_decides_the_arm_leaves_no_overlap():
    X, _, y, _ = confounded(600)
    arms = (X["risk"] > 0).to_numpy(int)
    assert cross_fit(X, arms, y, independent(600)).overlaps.mean() < 0.1
    by_lot = (np.arange(600) % 25 == 0).astype(int)
    assert cross_fit(X, by_lot, y, independent(600)).overlaps.all()


def test_a_group_does_not_give_its_own_arm_away():
    rng = np.random.default_rng(2)
    groups = np.repeat(np.arange(60), 10)
    X, arms = pd.DataFrame({"size": rng.normal(size=60)[groups]}), groups % 2
    design = Design(Scheme(group="shop"), 600, groups)
    assert propensities(X, arms, design).min() > 0.2
    assert not differing_columns(X, arms, design)


def test_a_column_that_the_treatment_changed_differs():
    X, _, _, _ = confounded()
    rng = np.random.default_rng(3)
    arms = rng.integers(3, size=len(X))
    X = X.assign(
        shifted=rng.normal(size=len(X)) + 0.4 * (arms == 2),
        spread=rng.normal(size=len(X)) * (1 + (arms == 1)),
        lost=X["noise"].mask(rng.random(len(X)) < 0.1 * arms),
    )
    assert set(differing_columns(X, arms, independent(len(X)))) == {"shifted", "spread", "lost"}


def test_other_outcomes_and_columns_of_the_treated_are_found():
    X, arms, _, _ = confounded()
    rng = np.random.default_rng(4)
    visit = rng.random(len(X)) < expit(2 * X["risk"] - 2)
    spend = visit * (rng.random(len(X)) < 0.1) * rng.lognormal(size=len(X))
    X = X.assign(risky=X["risk"] > 1, opened=arms * (rng.random(len(X)) < 0.3))
    assert other_outcomes(X.assign(spend=spend), visit.to_numpy()) == ["spend"]
    assert other_outcomes(X.assign(visit=visit), spend.to_numpy()) == ["visit"]
    assert treated_only(X, arms) == ["opened"]
