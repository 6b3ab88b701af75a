"""What the catalog knows about a model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from workbench.base.recipe import Parameter, Range
from workbench.base.task import SUPERVISED, Task

Params = dict[str, Any]


@dataclass(frozen=True)
class Shape:
    """What defaults may depend on. `classes` is 0 for regression."""

    rows: int
    columns: int
    classes: int
    metric: str
    seed: int


@dataclass(frozen=True)
class ModelSpec:
    """`make(params, shape)` builds the estimator from `defaults(shape)` and the user's values.

    A recipe may set the keys of `defaults` and the `optional` ones, and may call them by their
    `aliases`. `space` is the default for tuning, and its first key is the one that regularises.
    """

    name: str
    line: str
    style: str  # of preparation
    complexity: int  # from 0; orders the race, and picks the simplest of tied models
    make: Callable[[Params, Shape], Any]
    defaults: Callable[[Shape], Params] = lambda shape: {}
    optional: tuple[str, ...] = ()
    aliases: Mapping[str, str] = field(default_factory=dict)
    space: Mapping[str, list[Parameter] | Range] = field(default_factory=dict)
    tasks: tuple[Task, ...] = SUPERVISED
    extrapolates: bool = False
    standardise_target: bool = True


def growing(kind: type, most_iterations: int) -> Callable[[Params, Shape], Any]:
    """`make` for a `Growing` estimator. Unless `iterations` is set, validation decides on it."""

    def make(params: Params, shape: Shape) -> Any:
        rest = {key: value for key, value in params.items() if key != "iterations"}
        return kind(shape.classes, params.get("iterations", most_iterations), rest, shape.seed)

    return make
