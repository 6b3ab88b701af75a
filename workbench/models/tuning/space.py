"""What is searched: for each parameter, a list of values or a range."""

import math
import re
import tomllib
from typing import Any

import numpy as np

from workbench.base.errors import WorkbenchError, listed, nearest
from workbench.base.recipe import Parameter, Range, Tuning
from workbench.estimators.models.catalog import model_for
from workbench.estimators.models.parameters import overridden
from workbench.models.candidates import parameter_refusals, shape_of
from workbench.problem.problem import Problem

Values = list[Parameter] | Range
Space = dict[str, Values]

MOST_TRIALS = 10_000
GRID_STEPS = (9, 5, 4, 3)  # the values a grid takes from a range, by the number of parameters
_RANGE = re.compile(r"(\S+?) *(?:\.\.| to ) *(\S+?),?( +log)?")


def parameters_of(problem: Problem, model: str) -> dict[str, Any]:
    """Every parameter that a model has, with its default; None where the library decides."""
    spec = model_for(model, problem.task)
    defaults = spec.defaults(shape_of(problem))
    return {key: defaults.get(key) for key in [*spec.space, *spec.parameters]}


def default_space(problem: Problem, model: str) -> Space:
    """Without the parameters that the recipe fixes, unless that leaves none."""
    spec = model_for(model, problem.task)
    fixed = {spec.aliases.get(key, key) for key in problem.recipe.models.params.get(model, {})}
    fixed |= {key for key in spec.space if _refusal(problem, model, dict(spec.space), key)}
    return {k: values for k, values in spec.space.items() if k not in fixed} or dict(spec.space)


def is_fractional(problem: Problem, model: str, key: str) -> bool:
    """Whether a parameter is known to take more than whole numbers."""
    usual = model_for(model, problem.task).space.get(key)
    if isinstance(usual, Range):
        return not is_whole(usual)
    return isinstance(parameters_of(problem, model).get(key), float)


def space_of(problem: Problem, tuning: Tuning) -> Space:
    """The recipe's space, or else the model's default one. Refuses what cannot be searched."""
    if not problem.task.supervised:
        raise WorkbenchError("Tuning needs a target. A clustering race sweeps over k by itself.")
    spec, known = model_for(tuning.model, problem.task), parameters_of(problem, tuning.model)
    space = dict(tuning.space or default_space(problem, tuning.model))
    if not space:
        raise WorkbenchError(f"`{spec.name}` has no parameter to tune.")
    meant = [spec.aliases.get(key, key) for key in space]
    for (key, values), name in zip(space.items(), meant, strict=True):
        if name not in known:
            raise WorkbenchError(f"`{spec.name}` has no parameter `{key}`. {nearest(key, known)}")
        if meant.count(name) > 1:
            same = [other for other, each in zip(space, meant, strict=True) if each == name]
            raise WorkbenchError(f"{listed(same)} are the same parameter. Keep one.")
        _check(key, values)
    for key in tuning.space:
        if refusal := _refusal(problem, tuning.model, space, key):
            raise WorkbenchError(refusal)
    if tuning.method == "grid" and (trials := trial_count(tuning, space)) > MOST_TRIALS:
        raise WorkbenchError(
            f"This grid has {trials:,} points, and a search takes up to {MOST_TRIALS:,}. "
            "Use fewer values, or the method `random` or `tpe`."
        )
    return space


def _refusal(problem: Problem, model: str, space: Space, key: str) -> str | None:
    """Why a listed value, or a whole range, works with no setting of the space's other keys."""
    spec = model_for(model, problem.task)
    fixed = problem.recipe.models.params.get(model, {})
    others = [{k: v} for k, values in space.items() if k != key for v in grid_values(values, 2)]

    def refusal(value: Parameter) -> str | None:
        tried = [overridden(spec, fixed, other | {key: value}) for other in [{}, *others]]
        found = [parameter_refusals(problem, model, params).get(key) for params in tried]
        return found[0] if all(found) else None

    found = [refusal(value) for value in grid_values(space[key], 3)]
    if isinstance(space[key], Range) and not all(found):
        return None
    return next(filter(None, found), None)


def _check(key: str, values: Values) -> None:
    if not isinstance(values, Range):
        if not values:
            raise WorkbenchError(f"`{key}` has no values to try.")
    elif values.low >= values.high:
        raise WorkbenchError(f"The range of `{key}` must rise, and is {written(values)}.")
    elif values.log and values.low <= 0:
        raise WorkbenchError(f"The log range of `{key}` must start above 0, not at {values.low}.")


def is_whole(values: Range) -> bool:
    return isinstance(values.low, int) and isinstance(values.high, int)


def value_at(values: Range, share: float) -> int | float:
    """The value this share of the way along a range, with no more digits than tell it apart."""
    low, high = values.low, values.high
    value = low * (high / low) ** share if values.log else low + (high - low) * share
    if is_whole(values):
        return round(value)
    digits = 3 + max(0, math.floor(math.log10(max(abs(low), abs(high)) / (high - low))))
    return float(min(max(float(f"{value:.{digits}g}"), low), high))


def share_of(values: Range, value: float) -> float:
    scale = math.log if values.log else float
    return (scale(value) - scale(values.low)) / (scale(values.high) - scale(values.low))


def grid_values(values: Values, steps: int) -> list[Parameter]:
    if isinstance(values, Range):
        values = [value_at(values, float(share)) for share in np.linspace(0, 1, steps)]
    return list({repr(value): value for value in values}.values())


def grid_of(space: Space) -> dict[str, list[Parameter]]:
    steps = GRID_STEPS[min(len(space), len(GRID_STEPS)) - 1]
    return {key: grid_values(values, steps) for key, values in space.items()}


def trial_count(tuning: Tuning, space: Space) -> int:
    """A grid's points; otherwise `trials`, unless the space holds fewer different settings."""
    if tuning.method == "grid":
        return math.prod(map(len, grid_of(space).values()))

    def choices(values: Values) -> float:
        if not isinstance(values, Range):
            return len(grid_values(values, 0))
        return min(values.high - values.low + 1, MOST_TRIALS) if is_whole(values) else MOST_TRIALS

    return int(min(tuning.trials, math.prod(map(choices, space.values()))))


def written_value(value: Any) -> str:
    if isinstance(value, str):
        return value if value.isidentifier() and _toml(value) is None else f'"{value}"'
    return str(value).lower()


def written(values: Values) -> str:
    """As it is typed: `4, 6, 8` or `0.01 to 10.0 log`."""
    if isinstance(values, Range):
        span = f"{values.low} to {values.high}"
        return f"{span} log" if values.log else span
    return ", ".join(map(written_value, values))


def parse_values(typed: str, fractional: bool = False) -> Values:
    """The reverse of `written`. A `fractional` parameter's range is not held to whole numbers."""
    if found := _RANGE.fullmatch(typed.strip()):
        low, high = _toml(found[1]), _toml(found[2])
        if type(low) in (int, float) and type(high) in (int, float) and math.isfinite(high - low):
            kind = float if fractional or float in (type(low), type(high)) else int
            return Range(low=kind(low), high=kind(high), log=bool(found[3]))
    words = re.findall(r'\[[^\]]*\]|"[^"]*"|[^,\s]+', typed)
    values = [
        word if _toml(word) is None and word.isidentifier() else _toml(word) for word in words
    ]
    if not values or "to" in values or not all(map(_is_parameter, values)):
        raise WorkbenchError(
            f"`{typed}` is neither a list such as `4, 6, 8` nor a range such as `0.01 to 10 log`."
        )
    return values


def _is_parameter(value: Any) -> bool:
    if isinstance(value, list):
        return all(type(each) is int for each in value)
    return math.isfinite(value) if isinstance(value, float) else isinstance(value, int | str)


def _toml(word: str) -> Any:
    try:
        return tomllib.loads("value = " + re.sub(r"^\.(?=\d)", "0.", word))["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        return None
