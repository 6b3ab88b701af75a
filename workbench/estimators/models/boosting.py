"""Gradient-boosted trees. The libraries load on first use, so one that is broken fails alone."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, Ridge

from workbench.base.errors import WorkbenchError
from workbench.base.recipe import Range
from workbench.estimators.learner import Growing, Watch, to_probabilities
from workbench.estimators.spec import ModelSpec, Params, Shape, growing


class Trees:
    """A booster that travels as its text. Each way takes up to a second, so it is done once."""

    def __init__(self, booster: Any) -> None:
        self.booster = booster

    @cached_property
    def booster(self) -> Any:
        import lightgbm

        return lightgbm.Booster(model_str=self.text)

    @cached_property
    def text(self) -> str:
        return str(self.booster.model_to_string())

    def __getstate__(self) -> dict[str, str]:
        return {"text": self.text}


class LightGBM(Growing):
    """LightGBM on a matrix, so that column names never reach it."""

    def grow(
        self,
        X: np.ndarray,
        y: np.ndarray,
        weight: np.ndarray | None,
        categorical: list[int],
        watch: Watch | None,
    ) -> int:
        try:
            import lightgbm
        except OSError as error:
            raise WorkbenchError(f"LightGBM cannot load (macOS needs libomp): {error}") from error

        params = {"objective": "l2", "seed": self.seed, "num_threads": 1, "verbose": -1}
        params |= {"force_col_wise": True, "deterministic": True, **self.params}
        if self.classes:
            params["objective"] = "binary" if self.classes == 2 else "multiclass"
            params["num_class"] = 1 if self.classes == 2 else self.classes
        rows = lightgbm.Dataset(
            X,
            y,
            weight=weight,
            init_score=self.head_start(X),
            categorical_feature=categorical,
            params=params,
        )
        booster = lightgbm.Booster(params, rows)
        if watch:
            start = self.head_start(watch.X)
            watched = rows.create_valid(watch.X, watch.y, init_score=start, params=params)
            booster.add_valid(watched, "watched")
        for done in range(1, self.iterations + 1):
            booster.update()
            if watch and done % 5 == 0 and watch.enough(done, booster.eval_valid()[0][2]):
                break
        self.trees_ = Trees(booster.free_dataset())
        return max(booster.current_iteration(), 1)

    def head_start(self, X: np.ndarray) -> np.ndarray | None:
        """Raw scores that the trees add to."""
        return None

    def staged(self, X: np.ndarray, stages: list[int]) -> Iterator[np.ndarray]:
        start, booster = self.head_start(X), self.trees_.booster
        raw: Any = 0 if start is None else start
        for first, last in pairwise([0, *stages]):
            raw = raw + booster.predict(X, first, last - first, raw_score=True, num_threads=1)
            yield to_probabilities(raw) if self.classes else raw

    def cut(self, iterations: int) -> None:
        """Nothing to do: predictions stop at `iterations`, and dropping the rest is slow."""


class LinearPlusTrees(LightGBM):
    """A linear model carries the trend, also beyond the data; trees learn what it leaves."""

    def grow(
        self,
        X: np.ndarray,
        y: np.ndarray,
        weight: np.ndarray | None,
        categorical: list[int],
        watch: Watch | None,
    ) -> int:
        self.linear_ = LogisticRegression(C=0.1, max_iter=200) if self.classes else Ridge()
        self.linear_.fit(X, y, sample_weight=weight)
        return super().grow(X, y, weight, categorical, watch)

    def head_start(self, X: np.ndarray) -> np.ndarray | None:
        return self.linear_.decision_function(X) if self.classes else self.linear_.predict(X)


class CatBoost(Growing):
    """CatBoost, with every setting fixed that it would otherwise derive from the iterations."""

    def grow(
        self,
        X: np.ndarray,
        y: np.ndarray,
        weight: np.ndarray | None,
        categorical: list[int],
        watch: Watch | None,
    ) -> int:
        import catboost

        self.categories_ = len(categorical)
        params = {"loss_function": "RMSE", "boosting_type": "Plain", "max_ctr_complexity": 1}
        params |= {"leaf_estimation_iterations": 1, "counter_calc_method": "SkipTest"}
        params |= {"allow_writing_files": False, "logging_level": "Silent", "thread_count": 1}
        if self.classes:
            params["loss_function"] = "Logloss" if self.classes == 2 else "MultiClass"
        params |= {"iterations": self.iterations, "random_seed": self.seed, **self.params}

        def go_on(info: Any) -> bool:
            (losses,) = info.metrics["validation"].values()
            return not (watch and watch.enough(info.iteration, losses[-1]))

        self.model_ = catboost.CatBoost(params).fit(
            self.pool(X, y, weight),
            eval_set=self.pool(watch.X, watch.y) if watch else None,
            callbacks=[SimpleNamespace(after_iteration=go_on)] if watch else None,
            use_best_model=False,
        )
        return int(self.model_.tree_count_)

    def pool(self, X: np.ndarray, y: Any = None, weight: Any = None) -> Any:
        """The matrix as CatBoost takes it. The category codes are its first columns."""
        import catboost

        rows: Any = X.astype(np.float32)
        if self.categories_:
            codes = pd.DataFrame(X[:, : self.categories_].astype(np.int32))
            numbers = pd.DataFrame(rows[:, self.categories_ :])
            rows = pd.concat([codes, numbers], axis=1, ignore_index=True)
        categorical = list(range(self.categories_))
        return catboost.Pool(rows, y, cat_features=categorical, weight=weight, thread_count=1)

    def staged(self, X: np.ndarray, stages: list[int]) -> Iterator[np.ndarray]:
        rows = self.pool(X)
        raw: Any = 0
        for first, last in pairwise([0, *stages]):
            raw = raw + self.model_.predict(rows, "RawFormulaVal", first, last, thread_count=1)
            yield to_probabilities(raw) if self.classes else raw

    def cut(self, iterations: int) -> None:
        if iterations < self.iterations:
            self.model_.shrink(iterations)


def lightgbm_defaults(shape: Shape) -> Params:
    small = shape.rows < 5000
    return {
        "learning_rate": 0.04 if small else 0.08,
        "num_leaves": 12 if small else 31,
        "min_child_samples": int(np.clip(shape.rows // 100, 2, 20)),
        "colsample_bytree": 0.5 if shape.columns > 8 else 0.8,
        "reg_lambda": 3.0,
        "min_data_per_group": 20,
        "max_bin": 63 if shape.columns > 200 else 255 if small else 1023,
        **({"objective": "l1"} if shape.metric == "mae" else {}),
    }


def many_column_defaults(shape: Shape) -> Params:
    """For preparations that add many related columns."""
    fewer_bins = {"max_bin": 127} if shape.rows < 5000 and shape.columns <= 200 else {}
    return lightgbm_defaults(shape) | {"colsample_bytree": 0.3} | fewer_bins


def catboost_defaults(shape: Shape) -> Params:
    return {
        "learning_rate": 0.06 if shape.rows < 5000 else 0.12,
        "depth": 6 if shape.classes < 10 else 4,
        "l2_leaf_reg": 3.0,
        "border_count": 32 if shape.columns > 200 else 254,
        "one_hot_max_size": 64,
        **({"loss_function": "MAE"} if shape.metric == "mae" else {}),
    }


LIGHTGBM_KEYS = (
    *("iterations", "max_depth", "subsample", "subsample_freq", "reg_alpha"),
    *("extra_trees", "min_split_gain", "min_child_weight", "cat_smooth", "cat_l2", "path_smooth"),
    *("max_cat_to_onehot", "objective", "feature_fraction_bynode", "max_delta_step"),
)
LIGHTGBM_ALIASES = {
    "n_estimators": "iterations",
    "num_iterations": "iterations",
    "min_data_in_leaf": "min_child_samples",
    "feature_fraction": "colsample_bytree",
    "lambda_l2": "reg_lambda",
    "lambda_l1": "reg_alpha",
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
    make=growing(LightGBM, 10_000),
    defaults=lightgbm_defaults,
    optional=LIGHTGBM_KEYS,
    aliases=LIGHTGBM_ALIASES,
    space=LIGHTGBM_SPACE,
)
CATBOOST = ModelSpec(
    "catboost",
    "Boosted trees that handle categories well; strong without tuning.",
    style="native",
    complexity=11,
    make=growing(CatBoost, 10_000),
    defaults=catboost_defaults,
    optional=(
        *("iterations", "random_strength", "rsm", "subsample", "min_data_in_leaf"),
        *("grow_policy", "boosting_type", "bootstrap_type", "bagging_temperature"),
        *("max_ctr_complexity", "leaf_estimation_iterations", "loss_function"),
    ),
    aliases={"n_estimators": "iterations", "max_depth": "depth", "reg_lambda": "l2_leaf_reg"},
    space={"depth": [4, 6, 8], "l2_leaf_reg": Range(low=1.0, high=30.0, log=True)},
)

SPECS = [
    LIGHTGBM,
    replace(
        LIGHTGBM,
        name="lightgbm_crossed",
        line="Boosted trees that also get ratios, differences and products of the columns.",
        style="crossed",
        complexity=9,
        defaults=many_column_defaults,
    ),
    replace(
        LIGHTGBM,
        name="linear_plus_trees",
        line="A linear trend with trees on what it leaves; follows rows beyond the training range.",
        style="linear",
        complexity=7,
        make=growing(LinearPlusTrees, 10_000),
        extrapolates=True,
    ),
    replace(
        LIGHTGBM,
        name="splines_plus_trees",
        line="A curve for each column, with trees for the interactions; suits smooth laws.",
        style="spline",
        complexity=9,
        make=growing(LinearPlusTrees, 10_000),
        defaults=many_column_defaults,
    ),
    CATBOOST,
    replace(
        CATBOOST,
        name="catboost_crossed",
        line="A lighter CatBoost that also gets ratios, differences and products of the columns.",
        style="crossed",
        complexity=12,
        defaults=lambda shape: (
            catboost_defaults(shape) | {"border_count": 48, "depth": 5, "rsm": 0.3}
        ),
    ),
]
