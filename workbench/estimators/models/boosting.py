"""Gradient-boosted trees. The libraries load on first use, so one that is broken fails alone."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from io import BytesIO
from itertools import pairwise
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone, is_classifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils.validation import validate_data

from workbench.base.recipe import Range
from workbench.estimators.boosting import REPEATABLE, import_lightgbm
from workbench.estimators.codegen import Code, Script, changed_parameters
from workbench.estimators.contributions import of_catboost, of_lightgbm
from workbench.estimators.models import boosting_parameters as rules
from workbench.estimators.models.balance import likeliest
from workbench.estimators.models.objectives import (
    catboost_objective,
    lightgbm_name,
    lightgbm_objective,
)
from workbench.estimators.models.spec import EVERY_LOSS, Family, ModelSpec, Params, Shape, Stop
from workbench.estimators.scalers import fitted_input
from workbench.estimators.tree_blocks import probabilities

MOST_TREES = 10_000
FEWEST_BAGGED_ROWS = 100
FINELY_BINNED_ROWS = 50_000  # with fewer, looking through many bins costs as much as filling them
CHECK_EVERY = 5  # iterations
REFITS_LEAVES = ("l1", "quantile", "mape")  # LightGBM's losses that would undo a constraint
# Every setting is fixed that CatBoost would otherwise derive from the number of iterations.
CATBOOST_FIXED = {
    "boosting_type": "Plain",
    "max_ctr_complexity": 1,
    "leaf_estimation_iterations": 1,
    "counter_calc_method": "SkipTest",
    "allow_writing_files": False,
    "logging_level": "Silent",
    "thread_count": 1,
}


def make_lightgbm(params: Params, shape: Shape) -> Any:
    lightgbm, trees = import_lightgbm(), params.pop("iterations", MOST_TREES)
    kind = lightgbm.LGBMClassifier if shape.classes else lightgbm.LGBMRegressor
    if shape.classes:
        params.pop("objective", None)
    return kind(n_estimators=trees, random_state=shape.seed, **REPEATABLE, **params)


def make_linear_plus_trees(params: Params, shape: Shape) -> Any:
    trees = make_lightgbm(params, shape)
    if shape.classes:
        return LinearPlusTreesClassifier(LogisticRegression(C=0.1, max_iter=200), trees)
    return LinearPlusTreesRegressor(Ridge(), trees)


def make_catboost(params: Params, shape: Shape) -> Any:
    import catboost

    params = {"iterations": MOST_TREES, "random_seed": shape.seed, **CATBOOST_FIXED, **params}
    if not shape.classes:
        return catboost.CatBoostRegressor(**params)
    weights = "Balanced" if shape.balanced else None
    return catboost.CatBoostClassifier(auto_class_weights=weights, **params)


@dataclass(eq=False, repr=False)
class LinearPlusTrees(BaseEstimator):
    """A linear model carries the trend, also beyond the data; LightGBM learns what it leaves."""

    linear: Any
    trees: Any

    def fit(self, X: Any, y: Any, **params: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=float)
        self.linear_ = clone(self.linear).fit(X, y, params.get("sample_weight"))
        params["eval_init_score"] = [self.init_score(params.get("eval_X", X[:1]))]
        self.trees_ = clone(self.trees).fit(X, y, init_score=self.init_score(X), **params)
        return self

    def init_score(self, X: Any) -> np.ndarray:
        return getattr(self.linear_, "decision_function", self.linear_.predict)(X)

    def raw_score(self, X: Any) -> np.ndarray:
        X = fitted_input(self, X)
        return self.init_score(X) + self.trees_.booster_.predict(X, raw_score=True, num_threads=1)


class LinearPlusTreesRegressor(RegressorMixin, LinearPlusTrees):
    def predict(self, X: Any) -> np.ndarray:
        return self.raw_score(X)


class LinearPlusTreesClassifier(ClassifierMixin, LinearPlusTrees):
    predict = likeliest
    classes_ = property(lambda self: self.linear_.classes_)

    def predict_proba(self, X: Any) -> np.ndarray:
        raw = self.raw_score(X)  # a single score is the log odds of the second class
        return softmax(np.column_stack([0 * raw, raw]) if raw.ndim == 1 else raw, axis=1)


class LightGBMIterations:
    def fit_params(self, X_val: Any, y_val: np.ndarray, stop: Stop) -> Params:
        def after_iteration(state: Any) -> None:
            done, scores = state.iteration + 1, state.evaluation_result_list
            if done % CHECK_EVERY == 0 and stop(done, scores[0][2]):
                raise import_lightgbm().EarlyStopException(state.iteration, scores)

        return {"eval_X": X_val, "eval_y": y_val, "callbacks": [after_iteration]}

    def done(self, fitted: Any) -> int:
        return max(_booster(fitted).current_iteration(), 1)

    def staged(self, fitted: Any, X: Any, stages: list[int]) -> Iterator[np.ndarray]:
        raw: Any = fitted.init_score(X) if isinstance(fitted, LinearPlusTrees) else 0
        logged = lightgbm_objective(fitted.get_params()).log_link
        for first, last in pairwise([0, *stages]):
            raw = raw + _booster(fitted).predict(X, first, last - first, True, num_threads=1)
            yield probabilities(raw) if is_classifier(fitted) else np.exp(raw) if logged else raw

    def truncate(self, fitted: Any, iterations: int) -> None:
        _booster(fitted).best_iteration = iterations  # dropping the later trees would be slow
        getattr(fitted, "trees_", fitted).evals_result_.clear()  # and so would saving these


def _booster(fitted: Any) -> Any:
    return getattr(fitted, "trees_", fitted).booster_


class CatBoostIterations:
    def fit_params(self, X_val: Any, y_val: np.ndarray, stop: Stop) -> Params:
        def go_on(state: Any) -> bool:
            (losses,) = state.metrics["validation"].values()
            return not stop(state.iteration, losses[-1])

        callbacks = [SimpleNamespace(after_iteration=go_on)]
        return {"eval_set": (X_val, y_val), "callbacks": callbacks, "use_best_model": False}

    def done(self, fitted: Any) -> int:
        return int(fitted.tree_count_)

    def staged(self, fitted: Any, X: Any, stages: list[int]) -> Iterator[np.ndarray]:
        import catboost

        rows = catboost.Pool(X, cat_features=fitted.get_cat_feature_indices(), thread_count=1)
        logged = catboost_objective(fitted.get_params()).log_link
        raw: Any = 0
        for first, last in pairwise([0, *stages]):
            raw = raw + fitted.predict(rows, "RawFormulaVal", first, last, thread_count=1)
            yield probabilities(raw) if is_classifier(fitted) else np.exp(raw) if logged else raw

    def truncate(self, fitted: Any, iterations: int) -> None:
        if iterations >= fitted.tree_count_:
            return
        if fitted.get_params().get("grow_policy", "SymmetricTree") == "SymmetricTree":
            fitted.shrink(iterations)
            return
        # CatBoost cannot drop other trees, so the later ones are made to add nothing.
        fitted.load_model(stream=BytesIO(fitted._serialize_model()))  # unpickled, it is read-only
        leaves = fitted.get_tree_leaf_counts()
        values = fitted.get_leaf_values().reshape(leaves.sum(), -1)
        values[leaves[:iterations].sum() :] = 0
        fitted.set_leaf_values(values.ravel())


def catboost_pool(member: Any, rows: Any, y: np.ndarray) -> Any:
    """Rows that have been through the steps, as a fitted member's CatBoost takes them."""
    import catboost

    categories = list(range(member[0].categories_))
    return catboost.Pool(member[0].transform(rows), y, cat_features=categories, thread_count=1)


def lightgbm_source(script: Script, fitted: Any, categories: int) -> Code:
    if isinstance(fitted, LinearPlusTrees):
        return script.call(type(fitted), fitted.linear, lightgbm_source(script, fitted.trees, 0))
    params = {key: v for key, v in changed_parameters(fitted).items() if key not in REPEATABLE}
    own = [script.constant(script.topic, params), script.constant("SAME", REPEATABLE)]
    codes = [f"categorical_column=list(range({categories}))"] if categories else []
    return script.call(type(fitted), *map(Code, [*codes, *(f"**{name}" for name in own)]))


def catboost_source(script: Script, fitted: Any, categories: int) -> Code:
    params = {key: value for key, value in fitted.get_params().items() if key not in CATBOOST_FIXED}
    fixed = {key: fitted.get_params()[key] for key in CATBOOST_FIXED}
    codes = [f"cat_features=tuple(range({categories}))"] if categories else []
    own = [script.constant(script.topic, params), script.constant("FIXED", fixed)]
    return script.call(type(fitted), *map(Code, [*codes, *(f"**{name}" for name in own)]))


def lightgbm_defaults(shape: Shape) -> Params:
    small = shape.rows < 5000
    # Given all of few rows, each tree separates the same ones, and the probabilities harden.
    bagged = small and shape.classes and shape.rows >= FEWEST_BAGGED_ROWS
    return {
        **({"subsample": 0.7, "subsample_freq": 1} if bagged else {}),
        "learning_rate": 0.04 if small else 0.08,
        "num_leaves": 12 if small else 31,
        "min_child_samples": int(np.clip(shape.rows // 100, 2, 20)),
        "colsample_bytree": 0.5 if shape.columns > 8 else 0.8,
        "reg_lambda": 3.0,
        "min_data_per_group": 20,
        "max_bin": 63 if shape.columns > 200 else 255 if small else 1023,
        **rules.lightgbm_loss(shape),
    }


def many_column_defaults(shape: Shape) -> Params:
    """For preparations that add many related columns."""
    defaults = lightgbm_defaults(shape) | {"colsample_bytree": 0.3}
    if shape.rows < FINELY_BINNED_ROWS:
        defaults["max_bin"] = min(defaults["max_bin"], 127 if shape.rows < 5000 else 255)
    return defaults


def catboost_defaults(shape: Shape) -> Params:
    borders = 64 if shape.rows < FINELY_BINNED_ROWS else 254
    return {
        "learning_rate": 0.06 if shape.rows < 5000 else 0.12,
        "depth": 6 if shape.classes < 10 else 4,
        "l2_leaf_reg": 3.0,
        "border_count": 32 if shape.columns > 200 else borders,
        "one_hot_max_size": 64,
        **rules.catboost_loss(shape),
    }


LIGHTGBM_SPACE = {
    "num_leaves": Range(low=4, high=128, log=True),
    "min_child_samples": Range(low=2, high=100, log=True),
    "colsample_bytree": Range(low=0.2, high=1.0),
}

LIGHTGBM = ModelSpec(
    "lightgbm",
    "Boosted trees; quick, and usually among the best on large tables.",
    style="coded",
    complexity=8,
    family=Family.BOOSTING,
    make=make_lightgbm,
    iterations=LightGBMIterations(),
    source=lightgbm_source,
    contributions=of_lightgbm,
    importance=("split gain", lambda fitted: _booster(fitted).feature_importance("gain")),
    defaults=lightgbm_defaults,
    parameters=rules.LIGHTGBM_PARAMETERS | rules.LIGHTGBM_CATEGORY_PARAMETERS,
    aliases=rules.LIGHTGBM_ALIASES,
    implied=rules.lightgbm_implied,
    refusals=rules.lightgbm_refusals,
    objective=lightgbm_objective,
    space=LIGHTGBM_SPACE,
    losses=EVERY_LOSS,
    takes_monotone=lambda params: lightgbm_name(params.get("objective")) not in REFITS_LEAVES,
)
CATBOOST = ModelSpec(
    "catboost",
    "Boosted trees that handle categories well; strong without tuning.",
    style="native",
    complexity=11,
    family=Family.BOOSTING,
    make=make_catboost,
    iterations=CatBoostIterations(),
    source=catboost_source,
    contributions=of_catboost,
    importance=("PredictionValuesChange", lambda fitted: fitted.feature_importances_),
    defaults=catboost_defaults,
    parameters=rules.CATBOOST_PARAMETERS | rules.CATBOOST_CATEGORY_PARAMETERS,
    aliases=rules.CATBOOST_ALIASES,
    implied=rules.catboost_implied,
    refusals=rules.catboost_refusals,
    objective=catboost_objective,
    space={"depth": [4, 6, 8], "l2_leaf_reg": Range(low=1.0, high=30.0, log=True)},
    losses=("poisson", "tweedie", "pinball"),
    takes_monotone=lambda params: params.get("grow_policy", "SymmetricTree") == "SymmetricTree",
)

SPECS = [
    LIGHTGBM,
    replace(
        LIGHTGBM,
        name="lightgbm_crossed",
        line="Boosted trees that also get ratios, differences and products of the columns.",
        style="crossed",
        importance=None,
        complexity=9,
        takes_monotone=ModelSpec.takes_monotone,
        defaults=many_column_defaults,
        parameters=rules.LIGHTGBM_PARAMETERS,
    ),
    replace(
        LIGHTGBM,
        name="lightgbm_combined",
        line="Boosted trees with target encoding of column combinations.",
        style="coded_combined",
        importance=None,
        complexity=9,
        takes_monotone=ModelSpec.takes_monotone,
    ),
    replace(
        LIGHTGBM,
        name="linear_plus_trees",
        line="A linear trend with trees on what it leaves; follows rows beyond the training range.",
        style="linear",
        complexity=7,
        make=make_linear_plus_trees,
        importance=None,
        extrapolates=True,
        losses=("pinball",),
        takes_monotone=ModelSpec.takes_monotone,
        parameters=rules.LIGHTGBM_PARAMETERS,
        refusals=rules.linear_plus_trees_refusals,
    ),
    replace(
        LIGHTGBM,
        name="splines_plus_trees",
        line="A curve for each column, with trees for the interactions; suits smooth laws.",
        style="spline",
        complexity=9,
        make=make_linear_plus_trees,
        importance=None,
        losses=("pinball",),
        takes_monotone=ModelSpec.takes_monotone,
        defaults=many_column_defaults,
        parameters=rules.LIGHTGBM_PARAMETERS,
        refusals=rules.linear_plus_trees_refusals,
    ),
    CATBOOST,
    replace(
        CATBOOST,
        name="catboost_crossed",
        line="A lighter CatBoost that also gets ratios, differences and products of the columns.",
        style="crossed",
        importance=None,
        complexity=12,
        takes_monotone=ModelSpec.takes_monotone,
        parameters=rules.CATBOOST_PARAMETERS,
        defaults=lambda shape: (
            catboost_defaults(shape) | {"border_count": 48, "depth": 5, "rsm": 0.3}
        ),
    ),
]
