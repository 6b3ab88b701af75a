"""The model as it is evaluated and shipped: the steps, then one or more weighted members."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from threadpoolctl import threadpool_limits

from workbench.estimators.learner import Learner
from workbench.estimators.preparation import Preparation


@dataclass
class Member:
    """One model of an ensemble. `iterations` has a count for each part, or 0 if it has none."""

    name: str
    weight: float
    preparation: Preparation
    learner: Learner
    iterations: list[int]


@dataclass
class Part:
    """Everything fitted on one set of rows: preparations by style, learners by member name."""

    features: Any
    preparations: dict[str, Preparation]
    learners: dict[str, Learner]


class Ensemble(BaseEstimator):
    """Members are fitted on each part (all the rows, or each fold's) and averaged.

    `scale` and `shift` calibrate the average: a line for numbers, a temperature for probabilities.
    """

    def __init__(
        self, features: Any, members: list[Member], scale: float = 1.0, shift: float = 0.0
    ) -> None:
        self.features = features
        self.members = members
        self.scale = scale
        self.shift = shift

    def fit(
        self, X: pd.DataFrame, y: np.ndarray, parts: list[np.ndarray] | None = None
    ) -> "Ensemble":
        # One thread, because the order of a sum changes its last digits.
        with threadpool_limits(1):
            self.parts_ = [
                self._fit_part(X.iloc[rows], y[rows], number)
                for number, rows in enumerate(parts or [np.arange(len(X))])
            ]
        return self

    def _fit_part(self, X: pd.DataFrame, y: np.ndarray, number: int) -> Part:
        part = Part(clone(self.features), {}, {})
        frame, kept = part.features.fit_rows(X, y)
        matrices = {}
        for member in self.members:
            style = member.preparation.style
            if style not in matrices:
                part.preparations[style] = clone(member.preparation)
                matrices[style] = part.preparations[style].fit_transform(
                    frame, y[kept], X.iloc[kept]
                )
            part.learners[member.name] = clone(member.learner).fit(
                matrices[style],
                y[kept],
                part.preparations[style].categorical,
                member.iterations[number],
            )
        return part

    def predict(self, X: pd.DataFrame, part: int | None = None) -> np.ndarray:
        """Numbers, or a probability for each class. `part` asks one part alone."""
        parts = self.parts_ if part is None else [self.parts_[part]]
        average = sum(self._predict_part(each, X) for each in parts) / len(parts)
        return calibrate(np.asarray(average), self.scale, self.shift)

    def _predict_part(self, part: Part, X: pd.DataFrame) -> Any:
        frame = part.features.transform(X)
        matrices = {style: each.transform(frame) for style, each in part.preparations.items()}
        return sum(
            member.weight * part.learners[member.name].predict(matrices[member.preparation.style])
            for member in self.members
        )


def calibrate(predicted: np.ndarray, scale: float, shift: float) -> np.ndarray:
    if predicted.ndim == 1:
        return predicted * scale + shift
    sharpened = predicted**scale
    return sharpened / sharpened.sum(axis=1, keepdims=True)
