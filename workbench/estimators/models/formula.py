"""A short equation in the columns' own units."""

from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

import numpy as np

from workbench.base.task_type import TaskType
from workbench.estimators.codegen import Code, Script
from workbench.estimators.formula.discovery import DISCOVERY_STAGES, LARGEST_SIZE
from workbench.estimators.formula.equation import numpy_source
from workbench.estimators.formula.estimator import EquationRegressor, FormulaRegressor
from workbench.estimators.models.spec import ModelSpec, Params, Shape, Stop
from workbench.estimators.models.values import COUNT, FLAG


def make_formula(params: Params, shape: Shape) -> FormulaRegressor:
    stages = params.get("iterations", DISCOVERY_STAGES)
    return FormulaRegressor(params["size"], bool(params["evolve"]), stages, shape.seed)


class FormulaIterations:
    """An iteration is a stage of the search, so that a race can stop it between two."""

    def fit_params(self, X_val: Any, y_val: np.ndarray, stop: Stop) -> Params:
        return {"monitor": stop}

    def done(self, fitted: FormulaRegressor) -> int:
        return len(fitted.equations_)

    def staged(self, fitted: FormulaRegressor, X: Any, stages: list[int]) -> Iterator[np.ndarray]:
        return (fitted.compute(fitted.equations_[stage - 1], X) for stage in stages)

    def truncate(self, fitted: FormulaRegressor, iterations: int) -> None:
        fitted.equations_ = fitted.equations_[:iterations]


def formula_source(script: Script, fitted: FormulaRegressor, categories: int) -> Code:
    """The equation that was found, and not the search for it."""
    equation = Code(f"lambda X: {numpy_source(fitted.equations_[-1])}")
    return script.call(EquationRegressor, equation)


SPECS = [
    ModelSpec(
        "formula",
        "A short equation; suits laws of nature and of bookkeeping, and holds beyond the data.",
        style="forest",
        complexity=5,
        make=make_formula,
        iterations=FormulaIterations(),
        source=formula_source,
        defaults=lambda shape: {"size": LARGEST_SIZE, "evolve": find_spec("pyoperon") is not None},
        parameters={"size": COUNT, "evolve": FLAG},
        space={"size": [8, 16, 30, 60]},
        tasks=(TaskType.REGRESSION,),
        extrapolates=True,
        takes_weights=False,
        standardise_target=False,
    )
]
