"""Small boosters for steps and checks, as plain functions that an exported script can copy.

The models of the race are LightGBM's own classes.
"""

from typing import Any

import numpy as np
import pandas as pd

from workbench.base.columns import as_floats, column_kind, common_levels, level_codes
from workbench.base.errors import WorkbenchError
from workbench.base.task_type import TaskType

BOOSTER_LEVELS = 60  # rarer levels share a code, which keeps a category within one set of bins
BOOSTER_CLASSES = 10  # every class costs a tree per round, so rarer ones are pooled
CHECKED_CLASSES = 4
CHECKED_CELLS = 10_000  # rows × classes, up to which a check can afford to tell more apart
REPEATABLE = {"n_jobs": 1, "deterministic": True, "force_col_wise": True, "verbose": -1}


def learn_levels(X: pd.DataFrame, names: list[str]) -> dict[str, list[str] | None]:
    """For each column, the levels that get a code of their own; None for numbers and dates."""
    return {
        name: common_levels(X[name], BOOSTER_LEVELS)
        if column_kind(X[name]) in ("category", "text")
        else None
        for name in names
    }


def coded_matrix(X: pd.DataFrame, levels: dict[str, list[str] | None]) -> np.ndarray:
    """The columns as floats. A category's codes start at 1, with 0 for missing."""
    matrix = np.empty((len(X), len(levels)), order="F")
    for index, (name, known) in enumerate(levels.items()):
        matrix[:, index] = (
            as_floats(X[name]) if known is None else level_codes(X[name], known, len(known)) + 1
        )
    return matrix


def few_classes(y: np.ndarray, task: TaskType) -> np.ndarray:
    """For a check, which must be quick: of many classes the commonest, and the rest as one."""
    classes = len(np.unique(y)) if task.has_classes else 0
    if classes <= np.clip(CHECKED_CELLS // len(y), CHECKED_CLASSES, BOOSTER_CLASSES):
        return y
    return np.minimum(coded_target(y, True)[0], CHECKED_CLASSES - 1)


def coded_target(y: np.ndarray, has_classes: bool) -> tuple[np.ndarray, int]:
    """A standardised number and 0; or class codes, commonest first, and how many there are."""
    if not has_classes:
        return (y - y.mean()) / (y.std() or 1.0), 0
    _, codes, sizes = np.unique(y, return_inverse=True, return_counts=True)
    ranks = np.minimum(np.argsort(np.argsort(-sizes, kind="stable")), BOOSTER_CLASSES - 1)
    return ranks[codes], int(np.clip(len(sizes), 2, BOOSTER_CLASSES))


def centred_ranks(matrix: np.ndarray) -> np.ndarray:
    """Columns whose dot products are rank correlations, with missing values at the centre."""
    values = np.asarray(matrix, float)
    # Sorting is slow, and a column of two values needs none: wide tables are mostly such flags.
    low = values == np.fmin.reduce(values, initial=np.inf)
    high = (values == np.fmax.reduce(values, initial=-np.inf)) & ~low
    lows, highs = (each.sum(axis=0, dtype=np.float32) for each in (low, high))
    centred = (high * lows - low * highs) / 2
    others = ~(low | high | np.isnan(values)).all(axis=0)
    ranks = pd.DataFrame(values[:, others]).rank()
    centred[:, others] = (ranks - ranks.mean()).fillna(0)
    return centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-12)


def import_lightgbm() -> Any:
    try:
        import lightgbm
    except (ImportError, OSError) as error:
        raise WorkbenchError(
            f"This needs LightGBM, which did not load ({error}). On macOS: brew install libomp."
        ) from error
    return lightgbm


def grow_trees(
    matrix: np.ndarray,
    y: np.ndarray,
    classes: int,
    categorical: list[bool],
    rounds: int,
    watch: tuple[np.ndarray, np.ndarray] | None = None,
    weights: np.ndarray | None = None,
    **settings: Any,
) -> Any:
    """A booster for a number (`classes` 0) or for class codes. It stops when `watch` worsens."""
    lightgbm = import_lightgbm()
    objective = {0: "regression", 2: "binary"}.get(classes, "multiclass")
    params = {
        "objective": objective,
        "num_class": classes if objective == "multiclass" else 1,
        "learning_rate": 0.15,
        "num_leaves": 16,
        "min_data_in_leaf": int(np.clip(len(y) // 20, 2, 20)),
        "min_data_per_group": 20,
        "lambda_l2": 1.0,
        "max_bin": 63,
        "feature_pre_filter": False,
        **REPEATABLE,
    } | settings
    train = lightgbm.Dataset(
        matrix,
        y,
        weight=weights,
        categorical_feature=np.flatnonzero(categorical).tolist(),
        params=params,
    )
    if watch is None:
        return lightgbm.train(params, train, rounds)
    stop = lightgbm.early_stopping(10, verbose=False)
    return lightgbm.train(params, train, rounds, [train.create_valid(*watch)], callbacks=[stop])


def booster_response(booster: Any, matrix: np.ndarray) -> np.ndarray:
    """A number, or a probability for each class."""
    guess = booster.predict(matrix, num_threads=1)
    return np.column_stack([1 - guess, guess]) if booster.params["objective"] == "binary" else guess


def ask_trees(model: str, matrix: np.ndarray, **options: Any) -> np.ndarray:
    """The predictions of a booster that was kept as text."""
    booster = import_lightgbm().Booster(model_str=model)
    return np.asarray(booster.predict(matrix, num_threads=1, **options))
