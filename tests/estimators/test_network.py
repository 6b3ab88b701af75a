"""The network's scaling of its inputs, and its dropout."""

import numpy as np
import pytest
from sklearn.metrics import root_mean_squared_error

from workbench.estimators.models.neural import NetworkRegressor, drop_out


def test_scaling_its_inputs_mutes_the_useless_ones():
    X = np.random.default_rng(0).normal(size=(2000, 40))
    y = X[:, 0] * X[:, 1]
    errors = {}
    for rate in (0, 15):
        network = NetworkRegressor((32,), scaling_rate=rate).fit(X[:600], y[:600])
        errors[rate] = root_mean_squared_error(y[600:], network.predict(X[600:]))
    assert errors[15] < 0.7 * errors[0]


def test_dropout_keeps_its_share_and_the_mean():
    values = drop_out(np.ones(100_000), 0.75, np.random.default_rng(0))
    assert np.mean(values > 0) == pytest.approx(0.75, abs=0.01)
    assert values.mean() == pytest.approx(1, abs=0.01)


def test_dropping_inputs_spreads_the_weight_over_columns_that_agree():
    rng = np.random.default_rng(0)
    y = rng.normal(size=1000)
    X = np.c_[y, y + rng.normal(0, 0.3, 1000)]
    slopes = {}
    for share in (0, 0.5):
        network = NetworkRegressor((), learning_rate=0.03, input_dropout=share).fit(X, y)
        slopes[share] = np.diff(network.predict([[0, 0], [0, 1]]))[0]
    assert slopes[0] < 0.1 < 0.25 < slopes[0.5]
