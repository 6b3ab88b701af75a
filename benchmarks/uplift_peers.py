"""DoubleML and EconML on the tables of `uplift.py`, which runs this in their own environment.

Each has its defaults, and where it has none for a model, the one that its guide uses. It prints a
line of JSON for each replicate and peer.
"""

import json
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from doubleml import DoubleMLData, DoubleMLIRM
from econml.dml import CausalForestDML, LinearDML
from econml.dr import DRLearner
from econml.metalearners import TLearner, XLearner
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.ensemble import (
    GradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from uplift_tables import REPLICATES, SUITES, errors, replicate

FOREST = {"n_estimators": 100, "max_features": 20, "max_depth": 5, "min_samples_leaf": 2}


def double_ml(outcome, propensity):
    def fit(X, arms, y):
        model = DoubleMLIRM(DoubleMLData.from_arrays(X, y, arms), outcome, propensity)
        return model.fit().coef[0], None

    return fit


def econ_ml(model):
    def fit(X, arms, y):
        effects = model.fit(y, arms, X=X).effect(X)
        return effects.mean(), effects

    return fit


def peers():
    quiet, trees = {"verbose": -1, "n_jobs": 1}, GradientBoostingRegressor(random_state=0)
    discrete = {"discrete_treatment": True, "random_state": 0}
    chances = RandomForestClassifier(**FOREST)
    return {
        "DoubleML forest": double_ml(RandomForestRegressor(**FOREST), chances),
        "DoubleML LightGBM": double_ml(LGBMRegressor(**quiet), LGBMClassifier(**quiet)),
        "EconML LinearDML": econ_ml(LinearDML(**discrete)),
        "EconML CausalForestDML": econ_ml(CausalForestDML(**discrete, n_jobs=1)),
        "EconML DRLearner": econ_ml(DRLearner(random_state=0)),
        "EconML TLearner": econ_ml(TLearner(models=trees)),
        "EconML XLearner": econ_ml(XLearner(models=trees, propensity_model=chances)),
    }


def main(folder: str, half: str) -> None:
    warnings.simplefilter("ignore")
    for suite in SUITES:
        for number in REPLICATES[half]:
            rows, true = replicate(Path(folder), suite, number)
            X = pd.get_dummies(rows.drop(columns=["treated", "y"]), drop_first=True)
            given = X.to_numpy(float), rows["treated"].to_numpy(), rows["y"].to_numpy()
            for name, fit in peers().items():
                np.random.seed(0)  # DoubleML draws its folds from this
                started = time.process_time()
                found = errors(*fit(*given), true)
                place = {"suite": suite, "replicate": number, "tool": name}
                seconds = time.process_time() - started
                print(json.dumps(place | found | {"seconds": seconds}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
