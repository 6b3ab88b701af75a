import numpy as np
import pytest
from sklearn.metrics import root_mean_squared_error

from workbench.training.blend import steady_weights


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
