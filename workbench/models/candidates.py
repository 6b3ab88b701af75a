"""An entry of the catalog of models, made ready for one problem."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from workbench.base.errors import WorkbenchError
from workbench.base.recipe import Recipe
from workbench.base.weights import SAMPLE_WEIGHT
from workbench.estimators.models.catalog import GIVEN, check_new_name, model_for, models
from workbench.estimators.models.foreign import style_for, takes_weights, task_of
from workbench.estimators.models.parameters import refusals, resolved
from workbench.estimators.models.spec import Family, ModelSpec, Shape
from workbench.models.run import Candidate, Run
from workbench.problem.problem import Problem
from workbench.saved.estimators import restored

SKEW_FOR_A_ROOT = 0.75
# The square of a mean root counts the probability of a non-zero twice, which no factor puts right.
MOST_ZEROS_FOR_A_ROOT = 0.25


def shape_of(problem: Problem) -> Shape:
    columns, seed = problem.training.source.columns, problem.context.scheme.seed
    balanced = bool(problem.recipe.models.class_weight)
    metric, roles = problem.metric, problem.context
    return Shape(
        *(len(problem.y), len(columns), len(problem.classes), metric.name, seed, balanced),
        power=metric.power,
        quantile=metric.quantile,
        weighted=bool(roles.amounts),
        monotone=bool(roles.directions),
        has_sample_weights=SAMPLE_WEIGHT in columns,
        rarest=float(np.bincount(problem.y).min() / len(problem.y)) if problem.classes else 1.0,
        pretrained=problem.recipe.models.pretrained,
    )


def goal_scale(problem: Problem) -> str:
    """The scale to learn the target on: logged if asked, or if the metric is about ratios."""
    relative = problem.metric.name == "rmsle" or (
        problem.metric.name == "mape" and problem.y.min() > 0
    )
    if problem.recipe.goal.transform or relative:
        return "log"
    return "floored" if problem.task.predicts_number and problem.y.min() >= 0 else "none"


def aims_at_the_mean(problem: Problem) -> bool:
    """Then predictions should add up to the total. The other metrics reward a typical value."""
    return problem.metric.name in ("rmse", "r2") or problem.metric.power is not None


def portfolio_scale(problem: Problem) -> str:
    """The square root for a right-skewed target. Undoing a log would magnify every overshoot."""
    y = problem.y
    if problem.context.exposure:  # a rate is extreme wherever the exposure is small
        return goal_scale(problem)
    if goal_scale(problem) != "floored" or np.mean(y == 0) > MOST_ZEROS_FOR_A_ROOT:
        return goal_scale(problem)
    return "sqrt" if np.mean((y - y.mean()) ** 3) > SKEW_FOR_A_ROOT * y.std() ** 3 else "floored"


def candidate_for(
    problem: Problem,
    model: str,
    params: Mapping[str, Any] | None = None,
    name: str | None = None,
    target: str | None = None,
    seed: int = 0,
) -> Candidate:
    """A model with its defaults, then the recipe's parameters, then `params`, all resolved."""
    if model in given_names(problem.recipe):
        return _given_candidate(problem, model)
    spec, shape = model_for(model, problem.task), shape_of(problem)
    chosen = resolved(spec, shape, problem.recipe.models.params.get(model, {}), params or {})
    if spec.unit(chosen, shape):
        target = "none"
    return Candidate(
        name=name or model,
        model=model,
        params=chosen,
        target=target or goal_scale(problem),
        seed=shape.seed + seed,
    )


def family_of(candidate: Candidate) -> Family | str:
    """A model that states none is a family of its own, with its variants."""
    if candidate.model.startswith(GIVEN):
        return candidate.name
    return models()[candidate.model].family or candidate.model


def given_names(recipe: Recipe) -> list[str]:
    """Of the estimators that Python passed in."""
    return [name for name, params in recipe.models.params.items() if "skops" in params]


def _given(problem: Problem, name: str) -> Any:
    return restored(name, problem.recipe.models.params[name])


def _given_candidate(problem: Problem, name: str) -> Candidate:
    check_new_name(name, models())
    estimator, recorded = _given(problem, name), problem.recipe.models.params[name]
    if (task := task_of(name, estimator)) != problem.task:
        target = problem.recipe.goal.target
        raise WorkbenchError(f"`{name}` is for {task}, and `{target}` calls for {problem.task}.")
    return Candidate(
        name=name,
        model=GIVEN + style_for(estimator),
        params={"estimator": recorded.get("estimator", "")},
        target="none" if problem.metric.power else goal_scale(problem),
        seed=problem.context.scheme.seed,
    )


def linear_model(run: Run, preferred: str) -> str | None:
    """That model if it has coefficients, or else the best that has."""
    linear = [
        e.model for e in run.done if e.candidate and models()[e.candidate.model].has_coefficients
    ]
    return preferred if preferred in linear else next(iter(linear), None)


def spec_for(problem: Problem, candidate: Candidate) -> ModelSpec:
    spec = models()[candidate.model]
    if candidate.model.startswith(GIVEN):
        spec = replace(spec, takes_weights=takes_weights(_given(problem, candidate.name)))
    return spec


def why_unable(problem: Problem, candidate: Candidate) -> str | None:
    return spec_for(problem, candidate).unable(candidate.params, shape_of(problem))


def parameter_refusals(problem: Problem, model: str, params: Mapping[str, Any]) -> dict[str, str]:
    spec, logged = model_for(model, problem.task), bool(problem.recipe.goal.transform)
    return refusals(spec, shape_of(problem), problem.y_all, logged, params)


def check_parameters(problem: Problem, model: str, params: Mapping[str, Any]) -> None:
    """Refuse the first of these that would fail, mislead or do nothing."""
    for message in parameter_refusals(problem, model, params).values():
        raise WorkbenchError(message)


def estimator_for(
    problem: Problem, candidate: Candidate, iterations: int = 0, has_sample_weights: bool = False
) -> Any:
    """Unfitted, for a prepared matrix. `iterations` counts for a model that has any."""
    spec, shape = models()[candidate.model], replace(shape_of(problem), seed=candidate.seed)
    if has_sample_weights:
        shape = replace(shape, has_sample_weights=True)
    fixed: dict[str, Any] = {"iterations": iterations} if iterations and spec.iterations else {}
    if candidate.model.startswith(GIVEN):
        fixed = {"estimator": _given(problem, candidate.name)}
    return spec.build(candidate.params | fixed, shape, candidate.target)
