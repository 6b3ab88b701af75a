"""Long lists of names and levels as one string each, for saving.

skops describes every item of a list separately, which for thousands of levels takes minutes.
"""

import contextlib
import copy
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from workbench.estimators.blend import BlendClassifier, BlendRegressor

SHORTEST_PACKED = 100  # characters
# The parameters that a type has gained, with the values that an earlier model stands for.
ADDED_PARAMETERS: dict[type, dict[str, Any]] = {
    BlendClassifier: {"power": 1.0},
    BlendRegressor: {"exposure": None},
}


@dataclass
class Packed:
    text: str
    is_array: bool = False


def packed(value: Any) -> Any:
    """A copy to save. Only plain values inside estimators change."""
    is_array = isinstance(value, np.ndarray) and value.dtype == object and value.ndim == 1
    if is_array or type(value) in (list, dict):
        plain = value.tolist() if is_array else value
        with contextlib.suppress(TypeError, ValueError):
            text = json.dumps(plain, allow_nan=False, default=_integer)
            if len(text) >= SHORTEST_PACKED and json.loads(text) == plain:
                return Packed(text, is_array)
    return _rebuilt(value, packed)


def _integer(value: Any) -> int:
    """A vocabulary's positions are NumPy's integers."""
    if not isinstance(value, np.integer):
        raise TypeError
    return int(value)


def unpacked(saved: Any) -> Any:
    for name, value in ADDED_PARAMETERS.get(type(saved), {}).items():
        vars(saved).setdefault(name, value)
    if not isinstance(saved, Packed):
        return _rebuilt(saved, unpacked)
    value = json.loads(saved.text)
    return np.array(value, object) if saved.is_array else value


def _rebuilt(value: Any, change: Callable[[Any], Any]) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(change, value))
    if type(value) is dict:
        return {key: change(each) for key, each in value.items()}
    if isinstance(value, BaseEstimator):
        value = copy.copy(value)
        vars(value).update(_rebuilt(vars(value), change))
    return value
