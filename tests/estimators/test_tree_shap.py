"""SHAP values by cuts, against LightGBM's own."""

import lightgbm
import numpy as np
import pytest

from workbench.estimators.tree_shap import shap_values


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "params",
    [
        {"objective": "regression", "num_leaves": 120, "min_data_in_leaf": 1},
        {"objective": "regression", "num_leaves": 2},
        {"objective": "regression", "min_data_in_leaf": 900},  # no cut at all
        {"objective": "regression", "zero_as_missing": True, "extra_trees": True},
        {"objective": "poisson", "bagging_fraction": 0.5, "bagging_freq": 1},
        {"objective": "binary", "use_missing": False},
        {"objective": "multiclass", "num_class": 3},
    ],
)
def test_they_are_lightgbms_own(params, dtype):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1200, 6)).round(2).astype(dtype)
    X[:, 0], X[:, 1] = rng.integers(0, 12, 1200), rng.poisson(1, 1200)
    signal = X[:, 0] % 3 + X[:, 1] * X[:, 2] + np.sin(3 * X[:, 3]) + X[:, 4] + rng.normal(size=1200)
    y = np.digitize(signal, [1] if params["objective"] == "binary" else [0.5, 2])
    X[:, :4][rng.random((1200, 4)) < 0.1] = np.nan
    rows = lightgbm.Dataset(X[:1000], y[:1000], categorical_feature=[0])
    booster = lightgbm.train(params | {"verbose": -1, "num_threads": 1}, rows, 4)
    new = X[1000:]
    new[:20, 4], new[20:30, 0], new[30:40, 0], new[40:50, 2] = np.nan, 99, -1, np.inf
    outputs = booster.num_model_per_iteration()
    expected = booster.predict(new, pred_contrib=True, num_threads=1).reshape(200, outputs, -1)
    trees = [each["tree_structure"] for each in booster.dump_model()["tree_info"]]
    np.testing.assert_allclose(shap_values(trees, outputs, new), expected[:, :, :-1], atol=1e-9)
