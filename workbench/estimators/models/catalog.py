"""The registry of models: the `SPECS` of every module in this package."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from workbench.base.errors import WorkbenchError, nearest
from workbench.base.task import Task
from workbench.estimators import models as package
from workbench.estimators.models.spec import ModelSpec


@cache
def models() -> dict[str, ModelSpec]:
    """Every model that learns from a target, simplest first."""
    names = [module.name for module in iter_modules(package.__path__, f"{package.__name__}.")]
    specs = [spec for name in names for spec in vars(import_module(name)).get("SPECS", ())]
    return {spec.name: spec for spec in sorted(specs, key=lambda spec: spec.complexity)}


def model_for(name: str, task: Task) -> ModelSpec:
    suited = [spec.name for spec in models().values() if task in spec.tasks]
    if name not in suited:
        raise WorkbenchError(f"There is no model `{name}` for {task}. {nearest(name, suited)}")
    return models()[name]


def spec_named(row: str) -> ModelSpec:
    """The entry behind a row of the leaderboard, such as `mlp_wide` or `tree_tuned`."""
    return models()[max((name for name in models() if f"{row}_".startswith(f"{name}_")), key=len)]
