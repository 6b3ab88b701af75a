"""One peer on the train.csv and test.csv of the working folder. accuracy.py runs this."""

import sys
import time
from pathlib import Path

import pandas as pd

CATBOOST_SECONDS = 120


class Clock:
    """Ends CatBoost's 1,000 iterations early, on the few tables where they take many minutes."""

    def __init__(self) -> None:
        self.deadline = time.monotonic() + CATBOOST_SECONDS

    def after_iteration(self, info: object) -> bool:
        return time.monotonic() < self.deadline


def catboost(
    train: pd.DataFrame, test: pd.DataFrame, target: str, regression: bool
) -> pd.DataFrame:
    """All defaults, and no budget: what a notebook gets."""
    from catboost import CatBoostClassifier, CatBoostRegressor

    y = train.pop(target)
    words = [name for name in train if not pd.api.types.is_numeric_dtype(train[name])]
    for frame in (train, test):
        frame[words] = frame[words].astype(object).fillna("missing").astype(str)
    kind = CatBoostRegressor if regression else CatBoostClassifier
    model = kind(verbose=0, allow_writing_files=False)
    model.fit(train, y, cat_features=words, callbacks=[Clock()])
    if regression:
        return pd.DataFrame({"prediction": model.predict(test)})
    return pd.DataFrame(model.predict_proba(test), columns=model.classes_).add_prefix("proba_")


def autogluon(
    train: pd.DataFrame, test: pd.DataFrame, target: str, regression: bool, **options: object
) -> pd.DataFrame:
    from autogluon.tabular import TabularPredictor

    kind = {"problem_type": "regression", "eval_metric": "rmse"} if regression else {}
    model = TabularPredictor(
        target, path="model", verbosity=0, **{"eval_metric": "log_loss"} | kind
    )
    model.fit(train, **options)
    if regression:
        return model.predict(test).to_frame("prediction")
    return model.predict_proba(test).add_prefix("proba_")


def time_autogluon(test: pd.DataFrame) -> None:
    """As its manual says to deploy it: only the models that it needs, held in memory."""
    from autogluon.tabular import TabularPredictor
    from predict_speed import write_speed

    model = TabularPredictor.load("model").clone_for_deployment("deployed", return_clone=True)
    model.persist()
    write_speed(model.predict, test, Path("deployed"))


if __name__ == "__main__":
    name, column, task, budget = sys.argv[1:5]
    given = (pd.read_csv("train.csv"), pd.read_csv("test.csv"), column, task == "regression")
    # best_quality would spend a quarter of a short budget probing for overfitting.
    preset = {"presets": "best_quality", "dynamic_stacking": False} if "best" in name else {}
    if name == "catboost":
        predicted = catboost(*given)
    else:
        predicted = autogluon(*given, time_limit=float(budget), **preset)
    predicted.to_csv("predicted.csv", index=False)
    if "--speed" in sys.argv and name != "catboost":
        time_autogluon(given[1])
