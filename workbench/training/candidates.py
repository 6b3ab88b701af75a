"""The catalog of models, and a catalog entry made ready for one problem."""

import pkgutil
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from workbench.base.errors import WorkbenchError, nearest
from workbench.base.task import Task
from workbench.estimators import models as families
from workbench.estimators.learner import Learner
from workbench.estimators.preparation import Preparation
from workbench.estimators.spec import ModelSpec, Shape
from workbench.training.problem import Problem
from workbench.training.run import Candidate

SKEW_FOR_A_ROOT = 0.75


@cache
def models() -> dict[str, ModelSpec]:
    """Every model that learns from a target, simplest first."""
    modules = pkgutil.iter_modules(families.__path__, f"{families.__name__}.")
    specs = [spec for module in modules for spec in import_module(module.name).SPECS]
    return {spec.name: spec for spec in sorted(specs, key=lambda spec: spec.complexity)}


def model_for(name: str, task: Task) -> ModelSpec:
    suited = [spec.name for spec in models().values() if task in spec.tasks]
    if name not in suited:
        raise WorkbenchError(f"There is no model `{name}` for {task}. {nearest(name, suited)}")
    return models()[name]


def shape_of(problem: Problem) -> Shape:
    (rows, columns), seed = problem.X.shape, problem.context.scheme.seed
    return Shape(rows, columns, len(problem.classes), problem.metric.name, seed)


def goal_scale(problem: Problem) -> str:
    """The scale to learn the target on: logged if asked, or if the metric is about ratios."""
    relative = problem.metric.name == "rmsle" or (
        problem.metric.name == "mape" and problem.y.min() > 0
    )
    return "log" if problem.recipe.goal.transform or relative else "none"


def portfolio_scale(problem: Problem) -> str:
    """The square root for a right-skewed target. Undoing a log would magnify every overshoot."""
    y = problem.y
    if problem.classes or y.min() < 0 or goal_scale(problem) != "none":
        return goal_scale(problem)
    return "sqrt" if np.mean((y - y.mean()) ** 3) > SKEW_FOR_A_ROOT * y.std() ** 3 else "none"


def candidate_for(
    problem: Problem,
    model: str,
    params: Mapping[str, Any] | None = None,
    name: str | None = None,
    target: str | None = None,
    seed: int = 0,
) -> Candidate:
    """A model with its defaults, then the recipe's parameters, then `params`, all resolved."""
    spec, shape = model_for(model, problem.task), shape_of(problem)
    resolved = spec.defaults(shape)
    known = [*resolved, *spec.optional]
    for key, value in {**problem.recipe.models.params.get(model, {}), **(params or {})}.items():
        if spec.aliases.get(key, key) not in known:
            raise WorkbenchError(f"`{model}` has no parameter `{key}`. {nearest(key, known)}")
        resolved[spec.aliases.get(key, key)] = value
    return Candidate(
        name=name or model,
        model=model,
        params=resolved,
        target=target or goal_scale(problem),
        seed=shape.seed + seed,
    )


def preparation_for(problem: Problem, candidate: Candidate) -> Preparation:
    style = models()[candidate.model].style
    return Preparation(style, problem.context.ignored, problem.context.scheme)


def learner_for(problem: Problem, candidate: Candidate) -> Learner:
    spec = models()[candidate.model]
    shape = replace(shape_of(problem), seed=candidate.seed)
    return Learner(
        spec.make(dict(candidate.params), shape),
        shape.classes,
        candidate.target,
        spec.standardise_target,
        balanced=bool(shape.classes and problem.recipe.models.class_weight),
        headroom=1.0 if spec.extrapolates else 0.02,
    )
