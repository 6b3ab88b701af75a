"""What Workbench's own scalers, encoder and Gaussian process buy over scikit-learn's nearest.

    python benchmarks/preparations.py DATA

Losses are cross-validated on the suite's tables, of at most 3,000 rows, with their numeric columns.
"""

import json
import sys
import time
import timeit
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    PowerTransformer,
    SplineTransformer,
    StandardScaler,
)
from sklearn.svm import SVC, SVR
from threadpoolctl import threadpool_limits

from workbench.estimators.encoders import LevelLookup
from workbench.estimators.models.kernels import CalibratedSVC, ProcessRegressor
from workbench.estimators.scalers import LongTailScaler, PiecewiseLinearEncoder, soft_clip

MOST_ROWS, PIECES = 3000, 8
CLIP = FunctionTransformer(soft_clip)
SCALERS = {
    "LongTailScaler": [LongTailScaler(), CLIP],
    "StandardScaler": [StandardScaler(), CLIP],
    "PowerTransformer": [PowerTransformer(), CLIP],
}
BENDS = {
    "PiecewiseLinearEncoder": PiecewiseLinearEncoder(PIECES),
    "SplineTransformer": SplineTransformer(PIECES + 1, degree=1, knots="quantile"),
}


def cpu(work, repeat: int = 1) -> float:
    return min(timeit.repeat(work, timer=time.process_time, number=1, repeat=repeat))


def loss(steps: list, models: tuple, X: pd.DataFrame, y: pd.Series, labelled: bool) -> float:
    classifier, regressor = models
    scaled = TransformedTargetRegressor(regressor, transformer=StandardScaler())
    model = make_pipeline(
        SimpleImputer(strategy="median"), *steps, classifier if labelled else scaled
    )
    scoring = "neg_log_loss" if labelled else "neg_root_mean_squared_error"
    folds = KFold(3, shuffle=True, random_state=0)
    return -cross_val_score(model, X, y, scoring=scoring, cv=folds).mean()


def losses(data: Path) -> None:
    machines, lines = (CalibratedSVC(SVC()), SVR(C=3)), (LogisticRegression(C=0.1), Ridge())
    found = {}
    for case in json.loads((Path(__file__).parent / "suite.json").read_text()):
        rows = pd.read_csv(data / case["file"], **case.get("read", {}))
        rows = rows.sample(min(len(rows), MOST_ROWS), random_state=0)
        X = rows.drop(columns=[case["target"], *case.get("drop", [])]).select_dtypes("number")
        on = partial(loss, X=X, y=rows[case["target"]], labelled=case["task"] != "regression")
        scaled = pd.Series({name: on(steps, machines) for name, steps in SCALERS.items()})
        bent = pd.Series(
            {n: on([LongTailScaler(), make_union(CLIP, each)], lines) for n, each in BENDS.items()}
        )
        found[case["file"]] = pd.concat([each[1:] / each.iloc[0] for each in (scaled, bent)])
    ratios = pd.DataFrame(found).T
    ratios.loc["geometric mean"] = np.exp(np.log(ratios).mean())
    print(f"Loss with scikit-learn's, over that with ours\n{ratios.round(3).to_string()}")


def times() -> None:
    """On generated tables."""
    rng = np.random.default_rng(0)
    levels = pd.DataFrame(rng.choice(list("abcdefgh"), (100_000, 20))).add_prefix("x")
    levels = levels.astype("category")
    encoder = OneHotEncoder(sparse_output=False, handle_unknown="ignore")
    row, ours = levels.head(1), LevelLookup(encoder)
    print("\nProcessor time of scikit-learn's, over ours")
    fits = [cpu(partial(each.fit_transform, levels)) for each in (encoder, ours)]
    print(f"OneHotEncoder, fit on 100,000 x 20: {fits[0] / fits[1]:.1f}")
    ones = [cpu(partial(each.transform, row), 20) for each in (encoder, ours)]
    print(f"OneHotEncoder, one row of 20: {ones[0] / ones[1]:.1f}")
    composite = ColumnTransformer([("all", FunctionTransformer(np.asarray), list(row))]).fit(row)
    print(
        f"A ColumnTransformer's own call: {1000 * cpu(lambda: composite.transform(row), 20):.1f} ms"
    )
    X = rng.normal(size=(600, 20))
    y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] + rng.normal(0, 0.1, len(X))
    kernel = ConstantKernel() * Matern(np.ones(X.shape[1]), nu=1.5) + WhiteKernel()
    theirs = GaussianProcessRegressor(kernel, normalize_y=True)
    fits = [cpu(partial(each.fit, X, y)) for each in (theirs, ProcessRegressor())]
    print(f"GaussianProcessRegressor, fit on 600 x 20: {fits[0] / fits[1]:.1f}")


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        losses(Path(sys.argv[1]))
        times()
