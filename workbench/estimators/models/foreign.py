"""Entries of the catalog for anyone's scikit-learn estimator."""

from collections.abc import Callable
from typing import Any

from sklearn.base import clone, is_classifier, is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from workbench.base.errors import WorkbenchError
from workbench.base.task_type import TaskType
from workbench.estimators.models.spec import EVERY_LOSS, ModelSpec, Params, Shape

COMPLEXITY = 15  # past every model of the catalog, so it is never called the simplest
CALIBRATION_FOLDS = 3


def task_of(name: str, estimator: Any) -> TaskType:
    if isinstance(estimator, type):
        raise WorkbenchError(f"`{name}` is a class. Give an instance: {estimator.__name__}().")
    if hasattr(estimator, "__sklearn_tags__"):
        if is_classifier(estimator):
            return TaskType.CLASSIFICATION
        if is_regressor(estimator):
            return TaskType.REGRESSION
    kind = type(estimator).__name__
    raise WorkbenchError(f"`{name}` is a {kind}, and not a scikit-learn classifier or regressor.")


def style_for(estimator: Any) -> str:
    """The preparation that it needs: none if it picks or encodes columns itself."""
    parts = [estimator, *estimator.get_params().values()]
    firsts = [part[0] for part in parts if isinstance(part, Pipeline)]
    inputs = [get_tags(each).input_tags for each in firsts if hasattr(each, "__sklearn_tags__")]
    encodes = any(each.categorical or each.string for each in inputs)
    if encodes or any(isinstance(part, ColumnTransformer) for part in parts):
        return "raw"
    return "forest" if _takes_missing(estimator) else "linear"


def _takes_missing(estimator: Any) -> bool:
    return not isinstance(estimator, Pipeline) and get_tags(estimator).input_tags.allow_nan


def takes_weights(estimator: Any) -> bool:
    return bool(has_fit_parameter(estimator, "sample_weight"))


def ready_to_race(estimator: Any, shape: Shape) -> Any:
    """A copy that gives probabilities, and the same model each time that it is fitted."""
    estimator = clone(estimator)
    unseeded = [key for key, value in estimator.get_params().items() if value is None]
    estimator.set_params(**{key: shape.seed for key in unseeded if key.endswith("random_state")})
    if shape.classes and not hasattr(estimator, "predict_proba"):
        return CalibratedClassifierCV(estimator, cv=CALIBRATION_FOLDS, ensemble=False)
    return estimator


def spec_of(name: str, estimator: Any) -> ModelSpec:
    """For a plug-in that is a plain estimator. A recipe may not set its parameters."""
    task = task_of(name, estimator)
    return ModelSpec(
        name,
        f"{type(estimator).__name__}, from a plug-in.",
        style_for(estimator),
        COMPLEXITY,
        lambda params, shape: ready_to_race(estimator, shape),
        tasks=(task,),
        standardise_target=False,
        losses=EVERY_LOSS,
        takes_weights=takes_weights(estimator),
    )


def stand_in(name: str, style: str, line: str, make: Callable[[Params, Shape], Any]) -> ModelSpec:
    """For a row of a leaderboard whose model is not in the catalog."""
    return ModelSpec(
        name, line, style, COMPLEXITY, make, standardise_target=False, losses=EVERY_LOSS
    )
