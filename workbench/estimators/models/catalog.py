"""The registry of models: the `SPECS` of every module in this package, and those of plug-ins."""

import re
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, NoReturn

from workbench.base import plugins
from workbench.base.errors import WorkbenchError, nearest
from workbench.base.pretrained.weights import require_extra
from workbench.base.task_type import TaskType
from workbench.estimators import models as package
from workbench.estimators.models.foreign import ready_to_race, spec_of, stand_in
from workbench.estimators.models.in_context import TABICL
from workbench.estimators.models.past import UNLISTED
from workbench.estimators.models.spec import ModelSpec, Params, Shape

GIVEN = "given:"  # and a style of preparation: the `model` of an estimator that Python passed in
# A blend's own parameters cannot name its members.
RESERVED = ("blend", "classes", "estimators", "exposure", "scale", "shift", "voting", "weights")


class Catalog(dict[str, ModelSpec]):
    """It also answers for rows that it does not list, so that any run can be opened."""

    def __missing__(self, name: str) -> ModelSpec:
        if name in UNLISTED:
            return UNLISTED[name]
        if name == TABICL.name:
            return TABICL
        if name.startswith(GIVEN):
            return stand_in(name, name.removeprefix(GIVEN), "Your own estimator.", _given)

        def absent(params: Params, shape: Shape) -> NoReturn:
            raise WorkbenchError(f"The model `{name}` needs a plug-in that is not installed.")

        return stand_in(name, "linear", "From a plug-in that is not installed.", absent)


def _given(params: Params, shape: Shape) -> Any:
    return ready_to_race(params["estimator"], shape)


@cache
def models() -> Catalog:
    """Every model that learns from a target, simplest first."""
    names = [module.name for module in iter_modules(package.__path__, f"{package.__name__}.")]
    specs = [spec for name in names for spec in vars(import_module(name)).get("SPECS", ())]

    def add(name: str, thing: Any) -> None:
        spec = thing if isinstance(thing, ModelSpec) else spec_of(name, thing)
        check_new_name(spec.name, (each.name for each in specs))
        specs.append(spec)

    plugins.plugged_in("models", add)
    return Catalog((spec.name, spec) for spec in sorted(specs, key=lambda spec: spec.complexity))


def check_new_name(name: str, taken: Iterable[str]) -> None:
    """It names files and parameters. A known name with an ending is a variant of that model."""
    if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9]){0,39}", name)):
        raise WorkbenchError(
            f"`{name}` cannot name a model. Use up to 40 letters, digits and lone underscores."
        )
    is_twin = name.endswith("_unconstrained")
    if is_twin or any(_is_of(name.lower(), each.lower()) for each in (*taken, *RESERVED)):
        other = "another name" if is_twin else f"`my_{name}`"
        raise WorkbenchError(f"`{name}` is too like a name that is taken. Try {other}.")


def model_for(name: str, task: TaskType) -> ModelSpec:
    suited = [spec.name for spec in models().values() if task in spec.tasks]
    if name == TABICL.name:
        require_extra(name)
    if name not in suited:
        hint = plugins.faults.get(name) or nearest(name, suited)
        raise WorkbenchError(f"There is no model `{name}` for {task}. {hint}")
    return models()[name]


def spec_named(row: str) -> ModelSpec:
    """The entry behind a row of the leaderboard, such as `mlp_wide` or `tree_tuned`."""
    return models()[max((name for name in models() if _is_of(row, name)), key=len, default=row)]


def is_known(row: str) -> bool:
    return any(_is_of(row, name) for name in models())


def _is_of(row: str, model: str) -> bool:
    return f"{row}_".startswith(f"{model}_")
