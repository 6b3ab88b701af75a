"""The law behind the first two lessons: y = x1·x2 + x3² + x1, with no noise."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from workbench.base.metrics import r2
from workbench.lessons.lesson import Changes, restarted
from workbench.models.candidates import candidate_for
from workbench.models.fitting import FoldData, fit_candidate
from workbench.problem.context import Context

ROWS = 50_000
TREES = 15  # with three columns and no noise, more trees change only the third decimal
TERMS = [
    {"op": "interact", "columns": ["x1", "x2"], "method": "product"},
    {"op": "transform", "columns": ["x3"], "method": "square"},
]

Model = Callable[[pd.DataFrame], np.ndarray]


def law_table(rows: int = ROWS, spread: float = 1.0, seed: int = 42) -> pd.DataFrame:
    x1, x2, x3 = (spread * np.random.default_rng(seed).normal(size=(3, rows))).round(4)
    return pd.DataFrame({"x1": x1, "x2": x2, "x3": x3, "y": (x1 * x2 + x3**2 + x1).round(8)})


def forest(depth: int) -> Changes:
    params = {"n_estimators": TREES, "max_depth": depth, "max_features": 1.0, "min_samples_leaf": 1}
    return {"models.names": ["random_forest"], "models.params": {"random_forest": params}}


def only(model: str) -> Changes:
    return {"models.names": [model], "models.params": None}


def starting_with(model: Changes) -> Changes:
    """One split and no holdout, so that a race of 50,000 rows takes seconds."""
    validation = {"validation.split": 0.2, "validation.holdout": 0, "models.budget": 120}
    return {"goal.target": "y", "goal.metric": "r2", **validation, **model}


def fit_and_score(context: Context, changes: Changes) -> tuple[float, Model]:
    """The R² that a race would show for these recipe keys, and the fitted model."""
    problem = restarted(context, changes).problem
    scored, names = problem.folds[0][1], problem.recipe.models.names or ()
    model = fit_candidate(FoldData.of(problem), candidate_for(problem, names[0]), 0)
    return r2(problem.y[scored], model.predict(problem.X.iloc[scored])), model.predict
