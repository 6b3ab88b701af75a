"""A fitted uplift model. Every learner, and every blend of them, is a sum of regressions."""

from dataclasses import dataclass
from typing import Any, NoReturn

import joblib
import numpy as np
from sklearn.base import BaseEstimator

from workbench.base.errors import WorkbenchError
from workbench.estimators.blend import Member, _responses


@dataclass(eq=False, repr=False)
class EffectBlend(BaseEstimator):
    """Its outputs are `shifts`, plus each member's prediction times its row of `loadings`.

    They are each arm's effect against the control, and last the chance of lacking overlap.
    """

    estimators: list[tuple[str, Member]]
    loadings: np.ndarray
    shifts: np.ndarray

    @property
    def estimators_(self) -> list[Member]:
        return [member for _, member in self.estimators]

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def fit(self, X: Any, y: Any = None) -> NoReturn:
        raise WorkbenchError("An uplift model is trained only by a run, which knows the arms.")

    def predict(self, X: Any) -> np.ndarray:
        return self.mix(_responses(self, X), X)

    def mix(self, each: list[np.ndarray], X: Any) -> np.ndarray:
        """The outputs for `X`, from each member's predictions."""
        outputs = np.tile(self.shifts, (len(X), 1))
        for predicted, loading in zip(each, self.loadings, strict=True):
            outputs += np.outer(predicted, loading)
        return outputs


def summed(parts: list[tuple[EffectBlend, float]]) -> EffectBlend:
    """The weighted sum of several. Equal preparations are saved once, and run once."""
    estimators = [each for part, _ in parts for each in part.estimators]
    preparations: dict[str, Any] = {}
    for _, member in estimators:
        member.steps[0] = preparations.setdefault(joblib.hash(member[0]), member.steps[0])
    loadings = np.vstack([weight * part.loadings for part, weight in parts])
    shifts = np.sum([weight * part.shifts for part, weight in parts], axis=0)
    return EffectBlend(estimators, loadings, shifts)
