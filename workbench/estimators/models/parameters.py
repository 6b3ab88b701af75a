"""From the parameters that a user gives to those that a model gets. Each works, or is refused."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from workbench.base.errors import WorkbenchError, nearest
from workbench.estimators.models.spec import ModelSpec, Params, Shape

OBJECTIVE_KEYS = ("objective", "loss_function")


def by_own_names(spec: ModelSpec, given: Mapping[str, Any]) -> Params:
    return {spec.aliases.get(key, key): value for key, value in given.items()}


def overridden(spec: ModelSpec, given: Mapping[str, Any], new: Mapping[str, Any]) -> Params:
    """`new`, with those of `given` that it does not set under any name."""
    taken = {_meaning(spec, key) for key in new}
    kept = {key: value for key, value in given.items() if _meaning(spec, key) not in taken}
    return {**kept, **new}


def resolved(spec: ModelSpec, shape: Shape, *layers: Mapping[str, Any]) -> Params:
    """The defaults, then each layer over those before it, and whatever else those need."""
    defaults, given = spec.defaults(shape), dict[str, Any]()
    for layer in layers:
        given = overridden(spec, given, layer)
    for key in given:
        if spec.aliases.get(key, key) not in [*defaults, *spec.parameters]:
            raise _unknown(spec, key)
    params = defaults | by_own_names(spec, given)
    return params | {k: v for k, v in spec.implied(params, shape).items() if k not in params}


def refusals(
    spec: ModelSpec, shape: Shape, y: np.ndarray, log_target: bool, given: Mapping[str, Any]
) -> dict[str, str]:
    """A message for each of the `given` keys that would fail, mislead or do nothing."""
    names = {key: spec.aliases.get(key, key) for key in given}
    reasons: dict[str, str] = {}
    first_key: dict[str, str] = {}
    for key, name in names.items():
        if name not in spec.parameters:
            raise _unknown(spec, key)
        if (other := first_key.setdefault(_meaning(spec, key), key)) != key:
            raise WorkbenchError(
                f"`{other}` and `{key}` are the same parameter of `{spec.name}`. Keep one."
            )
        if not spec.parameters[name].allows(given[key]):
            reasons[name] = f"must be {spec.parameters[name].words}"
    if not reasons:
        params = resolved(spec, shape, given)
        if not shape.classes and (objective := spec.objective(params)).unit:
            reason = objective.refusal(y)
            if log_target and not reason:
                reason = "is for the target as it is, and the goal takes its log"
            if reason:
                reasons = dict.fromkeys(OBJECTIVE_KEYS, reason)
        reasons |= dict(spec.refusals(params, shape))
    return {
        key: f"`{key} = {_written(given[key])}` of `{spec.name}` {reasons[name]}."
        for key, name in names.items()
        if name in reasons
    }


def _meaning(spec: ModelSpec, key: str) -> str:
    return spec.rivals[0] if key in spec.rivals else spec.aliases.get(key, key)


def _unknown(spec: ModelSpec, key: str) -> WorkbenchError:
    hint = nearest(key, [*spec.parameters, *spec.aliases]) if spec.parameters else "It has none."
    return WorkbenchError(f"`{spec.name}` has no parameter `{key}`. {hint}")


def _written(value: Any) -> str:
    return f'"{value}"' if isinstance(value, str) else str(value).lower()
