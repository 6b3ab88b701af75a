"""The policy and its value, against figures worked out on paper."""

import numpy as np
import pytest

from workbench.base.design_effect import Design
from workbench.base.splits import Scheme
from workbench.data.effects.cross_fitting import CrossFit
from workbench.deploy.policy import Policy
from workbench.tasks.uplift.scoring import Judge
from workbench.tasks.uplift.value import Valued

ROWS = 400
RESPONDS = np.arange(ROWS) < ROWS / 4
EFFECTS = np.where(RESPONDS, 4.0, 0.0)[:, None]
DESIGN = Design(Scheme(), ROWS)


def experiment(sign=1, weights=None):
    """A quarter of the rows move by 4, and the others not at all. No outcome model helps."""
    arms = np.arange(ROWS) % 2
    y = 10 + sign * arms * EFFECTS[:, 0]
    return CrossFit(arms, y, np.full((ROWS, 2), 0.5), np.zeros((ROWS, 2)), weights)


@pytest.mark.parametrize("sign", [1, -1])
def test_values_count_the_cost_against_the_outcome_in_either_direction(sign):
    policy = Policy("offer", ["none", "coupon"], [1.5], sign)
    valued = Valued(experiment(sign), DESIGN, sign * EFFECTS, policy)
    own = valued.rule("policy", policy.actions(valued.effects))
    assert (own.treated, own.gain.value) == pytest.approx((0.25, 0.625))
    assert own.value.value == pytest.approx(10 + sign * 0.625)
    assert valued.rule("everyone", np.ones(ROWS, int)).gain.value == pytest.approx(-0.5)
    assert valued.lead_over(1).value == pytest.approx(1.125)
    # The curve reaches 1 at a quarter, so its area is 7/8, and the diagonal's a half.
    assert valued.qini().value == pytest.approx(0.375)
    curve = valued.qini_curve().series[1]
    assert [curve.y[k] for k in (0, 10, 25, 100)] == pytest.approx([0, 0.4, 1, 1])
    parts = valued.deciles()
    assert [part.rows for part in parts] == [100, 300]
    assert [part.measured.value for part in parts] == pytest.approx([4 * sign, 0])


def test_weights_count_in_the_value():
    policy = Policy("offer", [0, 1], [0], 1)
    valued = Valued(experiment(weights=np.where(RESPONDS, 3.0, 1)), DESIGN, EFFECTS, policy)
    own = valued.rule("policy", policy.actions(EFFECTS))
    assert (own.treated, own.gain.value) == pytest.approx((0.5, 2))


def test_each_row_gets_the_arm_with_the_greatest_gain_or_the_control():
    policy = Policy("offer", ["none", "mail", "call"], [1, 3], 1)
    responses = np.array([[2, 3.5, 0], [2, 5, 0], [0.5, 2, 1], [1, 0, 1]])
    flagged, columns = np.array([False, True, True, False]), np.array(["", "a", "a", ""], object)
    answers = policy.answers(responses, flagged, columns)
    assert answers["action"].tolist() == ["mail", "call", "none", "none"]
    assert answers["prediction"].tolist() == [2, 5, 0.5, 1]
    assert answers["gain"].tolist() == [1, 2, -0.5, 0]
    assert answers["out_of_domain_columns"].tolist() == ["", "a", "a; offer", "offer"]


def test_the_true_effects_remove_all_of_the_r_loss_and_a_blend_shrinks_what_overshoots():
    fit = experiment()
    outcomes = np.column_stack([np.full(ROWS, 10), 10 + EFFECTS[:, 0]])
    fit = CrossFit(fit.arms, fit.y, fit.propensities, outcomes)
    judge = Judge(fit, DESIGN, np.ones((ROWS, 1)), out_of_fold=False)
    assert judge.r_score(EFFECTS).value == pytest.approx(1)
    assert judge.r_score(judge.constant).value == 0
    overshoots = {"twice": 2 * EFFECTS - 1, "backwards": 2 - EFFECTS}
    weights = judge.blend_weights({"twice": overshoots["twice"]})
    assert weights == pytest.approx({"twice": 0.5, "baseline": 0.5})
    assert judge.effects_differ({"twice": overshoots["twice"]})
    assert not judge.effects_differ({"backwards": overshoots["backwards"]})
