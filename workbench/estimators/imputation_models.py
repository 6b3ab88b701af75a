"""Missing values imputed from the other columns."""

from typing import Any

import numpy as np
import pandas as pd

from workbench.base.columns import (
    as_kind,
    column_kind,
    common_levels,
    level_codes,
    sample_positions,
)
from workbench.estimators.boosting import (
    BOOSTER_CLASSES,
    ask_trees,
    centred_ranks,
    coded_matrix,
    grow_trees,
    learn_levels,
)

# More rows, predictors or trees than these barely improve an imputed value.
IMPUTATION_ROWS = 20_000
IMPUTATION_PREDICTORS = 30
IMPUTATION_ROUNDS = 40
IMPUTATION_MIN_ROWS = 10


def fit_imputation_models(X: pd.DataFrame, names: list[str], others: list[str], seed: int) -> Any:
    """A small booster for each column, on those of the `others` that track it most closely."""
    known_levels, models = learn_levels(X, others), {}
    sample = X.iloc[sample_positions(len(X), IMPUTATION_ROWS, seed)]
    matrix = coded_matrix(sample, known_levels)
    categorical = np.array([levels is not None for levels in known_levels.values()])
    ranks = centred_ranks(matrix) if len(others) > IMPUTATION_PREDICTORS + 1 else None
    for name in names:
        known = np.flatnonzero(sample[name].notna())
        classes = common_levels(sample[name], BOOSTER_CLASSES)
        if column_kind(X[name]) == "number":
            classes, values = [], coded_matrix(sample, {name: None})[:, 0]
        else:
            values = level_codes(sample[name], classes)
            known = np.flatnonzero(values >= 0)
        inputs = np.flatnonzero([other != name for other in others])
        if len(known) < IMPUTATION_MIN_ROWS or len(classes) == 1 or not len(inputs):
            continue
        if ranks is not None:
            closeness = np.abs(centred_ranks(values[:, None].astype(float))[:, 0] @ ranks)
            inputs = inputs[np.argsort(-closeness[inputs], kind="stable")]
            inputs = inputs[:IMPUTATION_PREDICTORS]
        booster = grow_trees(
            matrix[np.ix_(known, inputs)],
            values[known],
            len(classes),
            categorical[inputs].tolist(),
            IMPUTATION_ROUNDS,
            num_leaves=8,
        )
        trees = booster.model_to_string()
        models[name] = {"trees": trees, "inputs": inputs, "classes": classes}
    return known_levels, models


def imputed_by_models(X: pd.DataFrame, known_levels: Any, models: Any) -> dict[str, pd.Series]:
    """The columns that have a model, imputed by it."""
    names = [name for name in models if X[name].hasnans]
    matrix = coded_matrix(X, known_levels) if names else np.zeros(0)
    imputed = {}
    for name in names:
        model, empty = models[name], np.flatnonzero(X[name].isna())
        guess = ask_trees(model["trees"], matrix[np.ix_(empty, model["inputs"])])
        if model["classes"]:
            best = guess.argmax(axis=1) if guess.ndim > 1 else (guess > 0.5).astype(int)
            guess = np.array(model["classes"], dtype=object)[best]
        spread = pd.Series(guess, index=empty).reindex(range(len(X))).set_axis(X.index)
        imputed[name] = imputed_from(X[name], spread)
    return imputed


def imputed_from(column: pd.Series, other: pd.Series) -> pd.Series:
    """`column`, with each missing value taken from the same row of `other`."""
    kind = column_kind(column)
    common = "text" if kind == "category" else kind
    imputed = as_kind(column, common).where(column.notna(), as_kind(other, common).array)
    return as_kind(imputed, kind)
