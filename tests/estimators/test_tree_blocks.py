import numpy as np
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LogisticRegression, Ridge

from workbench.estimators.blend import response
from workbench.estimators.models.boosting import LinearPlusTreesClassifier, LinearPlusTreesRegressor
from workbench.estimators.tree_blocks import lightgbm_response

X = np.random.default_rng(0).normal(size=(200, 3))
AMOUNT, TWO, THREE = np.exp(X[:, 0]) + 1, X[:, 0] * X[:, 1] > 0, X.argmax(axis=1)
TREES = {"n_estimators": 300, "num_leaves": 4, "learning_rate": 0.02, "verbose": -1, "n_jobs": 1}


def own(model):
    return getattr(model, "predict_proba", model.predict)(X)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (LGBMRegressor(**TREES), AMOUNT),
        (LGBMRegressor(objective="tweedie", **TREES), AMOUNT),
        (LGBMClassifier(**TREES), TWO),
        (LGBMClassifier(**TREES), THREE),
        (LinearPlusTreesRegressor(Ridge(), LGBMRegressor(**TREES)), AMOUNT),
        (LinearPlusTreesClassifier(LogisticRegression(), LGBMClassifier(**TREES)), THREE),
    ],
)
@pytest.mark.parametrize("kept", [0, 130])
def test_blocks_of_trees_give_lightgbms_own_answer(model, y, kept):
    evaluated = {"eval_X": X, "eval_y": y} if hasattr(model, "trees") else {}
    model.fit(X, y, **evaluated)
    getattr(model, "trees_", model).booster_.best_iteration = kept
    assert lightgbm_response(model, X) == pytest.approx(own(model), rel=1e-12)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (LGBMRegressor(reg_sqrt=True, **TREES), AMOUNT),
        (LGBMRegressor(boosting_type="rf", subsample=0.5, subsample_freq=1, **TREES), AMOUNT),
        (LGBMClassifier(objective="multiclassova", **TREES), THREE),
        (LGBMClassifier(sigmoid=2.0, **TREES), TWO),
        (
            TransformedTargetRegressor(LGBMRegressor(**TREES), func=np.log, inverse_func=np.exp),
            AMOUNT,
        ),
    ],
)
def test_so_does_any_other_link_or_scale(model, y):
    assert response(model.fit(X, y), X) == pytest.approx(own(model), rel=1e-12)
