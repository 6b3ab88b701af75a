from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss, root_mean_squared_error

from tests.models.simulation import generated
from workbench.base.step_context import StepContext
from workbench.base.task_type import TaskType
from workbench.estimators.blend import Member, blend_of, calibrate, combined, power_mean
from workbench.estimators.encoders import smoothing_for
from workbench.estimators.preparation import PREPARATIONS, Preparation
from workbench.models.blend import draft_blend, pruned, steady_weights, temperature
from workbench.models.cross_validation import CandidateResult
from workbench.models.run import Entry


@pytest.mark.parametrize("seed", range(3))
def test_luck_on_one_extreme_row_does_not_win_the_blend(seed):
    rng = np.random.default_rng(seed)
    y = rng.normal(size=300)
    good, lucky = y + rng.normal(size=(2, 300)) * [[0.2], [1]]
    y[0] = lucky[0] = 100
    assert root_mean_squared_error(y, lucky) < root_mean_squared_error(y, good) / 5
    assert steady_weights(np.stack([good, lucky]), y, root_mean_squared_error)[0] > 0.55


def test_weights_are_near_the_inverse_of_independent_errors_variances():
    rng = np.random.default_rng(0)
    y = rng.normal(size=3000)
    stack = y + rng.normal(size=(3, 3000)) * [[1], [2**0.5], [30]]
    weights = steady_weights(stack, y, root_mean_squared_error)
    assert weights == pytest.approx([2 / 3, 1 / 3, 0], abs=0.05) and weights[2] == 0


@pytest.mark.parametrize("rows", [1, 2, 50])
def test_an_exact_model_takes_all_the_weight(rows):
    y = np.arange(rows, dtype=float)
    assert steady_weights(np.stack([y + 1, y]), y, root_mean_squared_error).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("error", "seconds", "kept"),
    [(0.001, 0, False), (0.1, 0, True), (0.1, 1e-3, False), (1, 1e-3, True)],
)
def test_a_member_must_earn_its_place_and_its_time(error, seconds, kept):
    """The second member cancels an `error` of the first's, which costs 0%, 0.2% or 20%."""
    shared, own = np.tile([[1, 1, -1, -1], [1, -1, 1, -1]], 50)
    stack = shared + 0.65 * error * np.stack([own, -own])
    loss = partial(root_mean_squared_error, np.zeros(200))
    weights = pruned(np.array([0.5, 0.5]), stack, loss, np.array([0, seconds]))
    assert weights.sum() == 1 and (np.count_nonzero(weights) == 2) == kept
    assert weights[0] or not seconds


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("rows", [50, 500])
def test_rows_without_a_mistake_are_not_sharpened_into_certainty(rows, classes):
    y = np.arange(rows) % classes
    doubting = np.where(np.eye(classes)[y], 0.97, 0.03 / (classes - 1))
    loss = log_loss(y, calibrate(doubting, temperature(y, doubting)))
    assert 0.5 / rows < loss <= 1 / rows


@pytest.mark.parametrize("rate", [0.001, 0.01, 0.3])
@pytest.mark.parametrize("too_sharp", [0.9, 1, 1.1])
def test_calibration_keeps_the_rate_of_a_rare_class(rate, too_sharp):
    y, weights = np.tile([0, 1], 500), np.tile([1 - rate, rate], 500)
    proba = calibrate(np.tile([1 - rate, rate], (1000, 1)), too_sharp)
    assert calibrate(proba, temperature(y, proba, weights))[0, 1] == pytest.approx(rate, rel=0.04)


@pytest.mark.parametrize("classes", [2, 4])
def test_weights_are_chosen_by_the_log_loss_of_the_power_mean(classes, make_context):
    problem = make_context(generated(200, classes), {"goal.target": "y"}).problem
    each = np.random.default_rng(0).dirichlet(np.ones(classes), (3, len(problem.y)))
    results = [CandidateResult(Entry(model=f"m{k}"), proba) for k, proba in enumerate(each)]
    weights, loss = draft_blend(problem, results)
    shares = np.reshape([weights[f"m{k}"] for k in range(3)], (3, 1, 1))
    mixed = calibrate(stats.pmean(each, 0.25, weights=shares), 1)
    assert loss == pytest.approx(log_loss(problem.y, mixed), rel=1e-5)


def test_the_power_mean_is_scipys():
    each, weights = np.random.default_rng(0).dirichlet(np.ones(4), (3, 9)), [0.5, 0.3, 0.2]
    expected = stats.pmean(each, 0.25, weights=np.reshape(weights, (3, 1, 1)))
    assert power_mean(each, weights, 0.25) == pytest.approx(expected)


@pytest.mark.parametrize(("within", "expected"), [(0.01, 0.2), (2, 2), (1000, 10)])
def test_target_means_are_shrunk_by_the_variance_within_levels_over_that_between(within, expected):
    rng, codes = np.random.default_rng(0), np.arange(6000) % 1500
    y = rng.normal(size=1500)[codes] + rng.normal(0, within**0.5, 6000)
    assert smoothing_for(pd.DataFrame({"shop": codes.astype(str)}), y[:, None]) == expected


@pytest.mark.parametrize("order", [1, -1])
def test_no_member_reads_the_columns_of_another(order):
    """Some styles pool the levels that are seen once, so their columns differ from the others'."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"size": rng.normal(size=90), "shop": rng.choice(list("bcd"), 90)})
    X.loc[0, "shop"] = "a"
    X = X.astype({"shop": "category"})
    y = X["size"].to_numpy() + 5 * X.shop.cat.codes.to_numpy()
    blends, context = {}, StepContext(task=TaskType.REGRESSION)
    for k, style in enumerate([*PREPARATIONS, *PREPARATIONS][::order]):
        member = Member([("preparation", Preparation(style, context)), ("model", Ridge())])
        blends[f"{style}{k}"] = blend_of(style, member.fit(X, y), y, 0)
    each = [blend.estimators_[0].predict(X) for blend in blends.values()]
    blend = combined(blends, [1.0] * len(blends))
    assert blend.predict(X) == pytest.approx(np.mean(each, axis=0))
    assert len({id(member[0]) for member in blend.estimators_}) == len(PREPARATIONS)
