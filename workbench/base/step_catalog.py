"""The registry of steps: every `Step` with an `op` in the steps' package, and plug-ins."""

from collections.abc import Iterable, Mapping
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, get_args

from workbench.base import plugins
from workbench.base.errors import WorkbenchError, nearest
from workbench.base.step import Family, Step

# Scanned like a plug-in, so that the recipe imports nothing from the layers above it.
STEP_PACKAGE = "workbench.estimators.steps"


@cache
def step_classes() -> dict[str, type[Step]]:
    """Each step by its `op`, in the order of the menu."""
    found = [
        value
        for module in iter_modules(import_module(STEP_PACKAGE).__path__)
        for value in vars(import_module(f"{STEP_PACKAGE}.{module.name}")).values()
        if isinstance(value, type) and issubclass(value, Step) and "transformer" in vars(value)
    ]

    def add(name: str, kind: Any) -> None:
        if not (issubclass(kind, Step) and kind.family in get_args(Family) and kind.title):
            raise TypeError("It must be a Step, with a title and a known family.")
        if kind.transformer.op in [each.transformer.op for each in found]:
            raise ValueError(f"There is a step `{kind.transformer.op}` already.")
        found.append(kind)

    plugins.plugged_in("steps", add)
    found.sort(key=lambda kind: get_args(Family).index(kind.family))
    return {kind.transformer.op: kind for kind in found}


def step_class(op: object) -> type[Step]:
    known = step_classes()
    if not isinstance(op, str):
        raise WorkbenchError(f"Every step needs an `op`. {nearest('', known)}")
    if op not in known:
        raise WorkbenchError(
            f"There is no step `{op}`. {plugins.faults.get(op) or nearest(op, known)}"
        )
    return known[op]


def steps_from(plain: Iterable[Mapping[str, Any]]) -> list[Step]:
    """Steps that the program itself wrote down, such as a suggestion's."""
    return [step_class(step["op"]).model_validate(step) for step in plain]
