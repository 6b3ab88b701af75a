"""An entry in the catalog of models."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Protocol

import numpy as np
from sklearn.compose import TransformedTargetRegressor

from workbench.base.recipe import Parameter, Range
from workbench.base.task_type import SUPERVISED, TaskType
from workbench.estimators.codegen import Code, Script
from workbench.estimators.contributions import Contributions
from workbench.estimators.models.balance import with_balanced_classes
from workbench.estimators.models.objectives import PLAIN, Objective, UnitScale
from workbench.estimators.models.values import Values
from workbench.estimators.scalers import LogScale, target_scaler

Params = dict[str, Any]
Refusal = tuple[str, str]  # a parameter, and the rest of a sentence on why it may not be set
EVERY_LOSS = ("poisson", "gamma", "tweedie", "pinball")
Stop = Callable[[int, float], bool]  # given an iteration and its validation loss


class Family(StrEnum):
    """Models that cost alike, and tend to suit the same tables. Each has a `learning_rate`."""

    BOOSTING = "boosting"
    NETWORK = "network"


@dataclass(frozen=True)
class Shape:
    """What a model's settings may depend on. `classes` is 0 for regression."""

    rows: int
    columns: int
    classes: int
    metric: str
    seed: int
    balanced: bool = False
    power: float | None = None  # of the metric, if that is a deviance
    quantile: float | None = None
    weighted: bool = False
    monotone: bool = False
    has_sample_weights: bool = False
    rarest: float = 1.0  # the share of the rows that its rarest class has
    pretrained: str | None = None  # as the recipe has it

    @property
    def own_loss(self) -> bool:
        """Whether the metric is a loss that a model must be told to optimise."""
        return self.power is not None or self.quantile is not None


class Iterations(Protocol):
    """How to stop a model that improves in iterations, and to cut it back afterwards."""

    def fit_params(self, X_val: Any, y_val: np.ndarray, stop: Stop) -> Params: ...

    def done(self, fitted: Any) -> int: ...

    def staged(self, fitted: Any, X: Any, stages: list[int]) -> Iterator[np.ndarray]:
        """The numbers or probabilities after each of these numbers of iterations."""

    def truncate(self, fitted: Any, iterations: int) -> None: ...


@dataclass(frozen=True)
class ModelSpec:
    """`make(params, shape)` builds the estimator from `defaults(shape)` and the user's values.

    A recipe may set the `parameters`, and may call them by their `aliases`. `implied` adds what
    those set need in order to work, and `refusals` names those that cannot with these others.
    `space` is the default for tuning, and its first key is the one that regularises.
    `source(script, fitted, categories)` writes it for a matrix that starts with so many categories.
    `importance` names its built-in importance, and reads it from the fitted estimator.
    `losses` are those metrics with a loss of their own that it can optimise.
    `correct_prior(fitted, weights)` applies a weight for each class to one that took no weights.
    """

    name: str
    line: str
    style: str  # of preparation
    complexity: int  # from 0; orders the race, and picks the simplest of tied models
    make: Callable[[Params, Shape], Any]
    defaults: Callable[[Shape], Params] = lambda shape: {}
    parameters: Mapping[str, Values] = field(default_factory=dict)
    aliases: Mapping[str, str] = field(default_factory=dict)
    rivals: tuple[str, ...] = ()  # parameters that say the same thing in other units
    implied: Callable[[Params, Shape], Params] = lambda params, shape: {}
    refusals: Callable[[Params, Shape], Iterable[Refusal]] = lambda params, shape: ()
    objective: Callable[[Params], Objective] = lambda params: PLAIN
    space: Mapping[str, list[Parameter] | Range] = field(default_factory=dict)
    tasks: tuple[TaskType, ...] = SUPERVISED
    iterations: Iterations | None = None  # unless `iterations` is set, validation then decides
    source: Callable[[Script, Any, int], Code] = lambda script, fitted, categories: script(fitted)
    importance: tuple[str, Callable[[Any], np.ndarray]] | None = None
    contributions: Contributions | None = None  # if it has a better way than replacing columns
    has_coefficients: bool = False
    extrapolates: bool = False
    standardise_target: bool = True  # so that its defaults suit any units
    losses: tuple[str, ...] = ()
    takes_weights: bool = True
    correct_prior: Callable[[Any, np.ndarray], None] | None = None
    takes_monotone: Callable[[Params], bool] = lambda params: False
    family: Family | None = None  # without one, a race judges it by itself
    cost_exponent: float = 1.1  # how the time of a fit grows with its rows
    most_rows: float = math.inf  # that it learns from, by default
    limit: Callable[[Shape], str | None] = lambda shape: None  # why a table is too large for it
    is_lazy: bool = False  # it learns when it first predicts

    def unable(self, params: Params, shape: Shape) -> str | None:
        """Why it cannot do what the goal asks, if it cannot."""
        if shape.monotone and not self.takes_monotone(params):
            loss = " with this loss" if self.takes_monotone({}) else ""
            return f"it cannot be made to obey the monotone constraints{loss}"
        if shape.own_loss and shape.metric not in self.losses:
            return f"it cannot optimise the {shape.metric} loss"
        if shape.weighted and not self.takes_weights:
            return "it cannot weight its rows"
        return self.limit(shape)

    def unit(self, params: Params, shape: Shape) -> str | None:
        """What its target is divided by, if its loss goes by ratios."""
        return self.objective(params).unit or ("mean" if shape.power else None)

    def build(self, params: Params, shape: Shape, scale: str = "none") -> Any:
        """The estimator, unfitted. A number is learnt on the `scale` "none", "sqrt" or "log"."""
        estimator = self.make(dict(params), shape)
        if shape.classes:
            return with_balanced_classes(estimator) if shape.balanced else estimator
        if unit := self.unit(params, shape):
            return TransformedTargetRegressor(
                estimator, transformer=UnitScale(unit), check_inverse=False
            )
        headroom = 1.0 if self.extrapolates else LogScale.headroom
        if (scaler := target_scaler(scale, self.standardise_target, headroom)) is None:
            return estimator
        return TransformedTargetRegressor(estimator, transformer=scaler, check_inverse=False)


def checkpoints(iterations: int) -> list[int]:
    """The iteration counts worth comparing: each about a quarter above the last."""
    ladder = {round(1.25**step) for step in range(60)}
    return sorted({iterations, *(stage for stage in ladder if stage < iterations)})
