"""Variants of a model that leads: a local search around its parameters."""

import math

import numpy as np

from workbench.base.recipe import Range
from workbench.estimators.models.catalog import models
from workbench.estimators.models.spec import Family, Params
from workbench.models.candidates import family_of
from workbench.models.portfolio import Slot
from workbench.models.run import Candidate

STEP = 0.8  # the spread of a move, in the logarithm of a parameter
SLOWER = 0.6
SLOWEST_RATE = 0.01
PENALTIES = Range(low=0.1, high=30.0, log=True)
NARROWEST, WIDEST = 32, 1024  # of a network's first layer


def variant_of(parent: Candidate, number: int, longer: bool) -> Slot | None:
    """The same model given more time if `longer`; else a neighbour, unless it has none."""
    spec, params = models()[parent.model], dict(parent.params)
    rng, effort = np.random.default_rng([parent.seed, number]), 1.0
    if not longer:
        if not spec.space:
            return None
        params |= {key: _moved(params, key, values, rng) for key, values in spec.space.items()}
        if family_of(parent) is Family.BOOSTING:
            effort = _boosting_moves(params, parent.params, rng)
        elif family_of(parent) is Family.NETWORK:
            effort = _network_moves(params, rng)
    changes = {"name": f"{parent.model}_{number}", "params": params, "seed": parent.seed + number}
    return Slot(parent.model_copy(update=changes), effort=effort)


def _moved(params: Params, key: str, values: list | Range, rng: np.random.Generator) -> object:
    if not isinstance(values, Range):
        return values[rng.integers(len(values))]
    if isinstance(value := params.get(key, values.low), str):  # such as "sqrt"
        return value
    if values.log:
        value *= math.exp(rng.normal(0, STEP * max(1, math.log10(values.high / values.low) / 2)))
    else:
        value += rng.normal(0, STEP * (values.high - values.low) / 3)
    value = min(max(value, values.low), values.high)
    return round(value) if isinstance(values.low, int) else float(f"{value:.2g}")


def _boosting_moves(params: Params, before: Params, rng: np.random.Generator) -> float:
    """Changes `params`, and returns how much more that costs. Slower learning seldom does harm."""
    params["learning_rate"] = round(max(before["learning_rate"] * SLOWER, SLOWEST_RATE), 4)
    effort = before["learning_rate"] / params["learning_rate"]
    if "depth" in params:
        return float(effort * 1.5 ** ((params["depth"] - before["depth"]) / 2))
    params["reg_lambda"] = _moved(before, "reg_lambda", PENALTIES, rng)
    params["extra_trees"] = bool(before.get("extra_trees")) != (rng.random() < 1 / 3)
    return float(effort * (params["num_leaves"] / before["num_leaves"]) ** 0.3)


def _network_moves(params: Params, rng: np.random.Generator) -> float:
    first, *others = sizes = params["hidden_layer_sizes"]
    wider = int(np.clip(first * rng.choice([0.5, 1, 2, 2]), NARROWEST, WIDEST))
    layers = int(rng.choice([1, len(others), 2]))
    params["hidden_layer_sizes"] = [wider, *[wider // 2] * layers]
    return (sum(params["hidden_layer_sizes"]) / sum(sizes)) ** 1.3
