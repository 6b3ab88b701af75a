"""A single tree, and forests of them."""

from collections.abc import Callable
from typing import Any

from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from workbench.base.recipe import Range
from workbench.estimators.contributions import of_forest
from workbench.estimators.models.spec import ModelSpec, Params, Shape
from workbench.estimators.models.values import COUNT, NOT_NEGATIVE, SHARE, number, one_of, whole

PART = number("a share between 0 and 1", lambda share: 0 < share < 1)
TREE_PARAMETERS = {
    "max_depth": COUNT,
    "min_samples_leaf": COUNT | PART,
    "min_samples_split": whole(2) | PART,
    "max_features": COUNT | SHARE | one_of("sqrt", "log2"),
    "max_leaf_nodes": whole(2),
    "ccp_alpha": NOT_NEGATIVE,
}
FOREST_PARAMETERS = {"n_estimators": COUNT, **TREE_PARAMETERS}
# A tree grown out on a large table takes megabytes, so leaves grow with the rows.
MOST_LEAVES = 4000
WEIGHTED_LEAF = 10  # times the rows; with less, a rare class is predicted 20 to 60% too often


def maker(classifier: type, regressor: type) -> Callable[[Params, Shape], Any]:
    def make(params: Params, shape: Shape) -> Any:
        if shape.power:
            params = params | {"criterion": "poisson"}
        if shape.has_sample_weights and not shape.balanced:
            # Or a few rare rows, which weigh next to nothing, would make a leaf that is sure.
            leaf = params["min_samples_leaf"]
            share = leaf if leaf < 1 else leaf / shape.rows
            params = params | {"min_weight_fraction_leaf": min(WEIGHTED_LEAF * share, 0.5)}
            if classifier is RandomForestClassifier and "max_samples" not in params:
                params["bootstrap"] = False  # it draws by weight, and would miss most rare rows
        return (classifier if shape.classes else regressor)(**params, random_state=shape.seed)

    return make


def forest_defaults(shape: Shape) -> Params:
    return {
        "n_estimators": 100,
        "min_samples_leaf": max(2 if shape.classes else 1, shape.rows // MOST_LEAVES),
        "max_features": "sqrt" if shape.columns > 200 else 0.3 if shape.classes else 0.7,
    }


IMPURITY = ("impurity decrease", lambda fitted: fitted.feature_importances_)
FOREST_SPACE = {
    "min_samples_leaf": Range(low=1, high=50, log=True),
    "max_features": Range(low=0.1, high=1.0),
}

SPECS = [
    ModelSpec(
        "tree",
        "A few yes-or-no questions that anyone can follow; rarely the most accurate.",
        style="forest",
        importance=IMPURITY,
        contributions=of_forest,
        losses=("poisson",),
        complexity=3,
        make=maker(DecisionTreeClassifier, DecisionTreeRegressor),
        defaults=lambda shape: {"max_depth": 6, "min_samples_leaf": 5},
        parameters=TREE_PARAMETERS,
        space={"max_depth": Range(low=2, high=16), "min_samples_leaf": [1, 5, 20, 50]},
    ),
    ModelSpec(
        "random_forest",
        "Many trees averaged; a safe choice untuned, but cannot predict beyond its data.",
        style="forest",
        importance=IMPURITY,
        contributions=of_forest,
        losses=("poisson",),
        complexity=10,
        make=maker(RandomForestClassifier, RandomForestRegressor),
        defaults=forest_defaults,
        parameters=FOREST_PARAMETERS | {"max_samples": COUNT | SHARE},
        space=FOREST_SPACE,
    ),
    ModelSpec(
        "extra_trees",
        "A forest with random cuts: quicker, and smoother on noisy numbers.",
        style="forest",
        importance=IMPURITY,
        contributions=of_forest,
        losses=("poisson",),
        complexity=9,
        make=maker(ExtraTreesClassifier, ExtraTreesRegressor),
        defaults=forest_defaults,
        parameters=FOREST_PARAMETERS,
        space=FOREST_SPACE,
    ),
]
