"""A cross-validated linear or logistic model that can score an extra term without refitting."""

import numpy as np

from workbench.base.splits import Fold

RIDGE = 1.0  # on columns of variance about 1: enough to keep rare levels and twins solvable
NEWTON_STEPS = 8
CONVERGED = 0.05  # a mean change in log-odds that no longer alters which term is best
SINGLE = np.float32  # the time goes into passes over the design, and the ridge dwarfs the rounding


def _times(design: np.ndarray, other: np.ndarray) -> np.ndarray:
    return (design @ other.astype(SINGLE)).astype(float)


class FoldModel:
    """The model of one fold, with the curvature that a Newton step for a new term needs."""

    def __init__(self, y: np.ndarray, logistic: bool, fold: Fold) -> None:
        self.logistic = logistic
        self.train, self.scored = fold
        self.y_train, self.y_scored = y[self.train], y[self.scored]
        share = np.clip(self.y_train.mean(), 1e-3, 1 - 1e-3)
        self.weights = np.array([np.log(share / (1 - share)) if logistic else 0.0])

    def mean_of(self, linear: np.ndarray) -> np.ndarray:
        return 0.5 + 0.5 * np.tanh(linear / 2) if self.logistic else linear

    def loss(self, linear: np.ndarray, y: np.ndarray) -> np.ndarray:
        if not self.logistic:
            return (y - linear) ** 2
        return np.maximum(linear, 0) + np.log1p(np.exp(-np.abs(linear))) - y * linear

    def fit(self, design: np.ndarray) -> None:
        """Newton's method from the last weights; columns added since then start at zero."""
        self.seen, self.unseen = design[self.train], design[self.scored]
        self.weights = np.pad(self.weights, (0, design.shape[1] - len(self.weights)))
        linear = _times(self.seen, self.weights)
        for _ in range(NEWTON_STEPS if self.logistic else 1):
            mean = self.mean_of(linear)
            self.curvature = mean * (1 - mean) + 1e-4 if self.logistic else np.ones(len(mean))
            scaled = self.seen * np.sqrt(self.curvature, dtype=SINGLE)[:, None]
            self.inverse = np.linalg.inv(scaled.T @ scaled + RIDGE * np.eye(design.shape[1]))
            step = self.inverse @ (_times(self.seen.T, self.y_train - mean) - RIDGE * self.weights)
            change = _times(self.seen, step)
            size = self.step_size(linear, change)
            self.weights, linear = self.weights + size * step, linear + size * change
            if np.abs(change).mean() < CONVERGED:
                break
        self.linear_seen, self.linear = linear, _times(self.unseen, self.weights)
        self.slope = self.y_train - self.mean_of(linear)

    def step_size(self, linear: np.ndarray, change: np.ndarray) -> float:
        """A logistic Newton step can overshoot, so the best of a few lengths is taken."""
        if not self.logistic:
            return 1.0
        return min((1, 0.3, 0.05), key=lambda k: self.loss(linear + k * change, self.y_train).sum())

    def savings(self, block: np.ndarray) -> np.ndarray:
        """The fall in each scored row's loss if the columns of `block` joined the model."""
        seen = block[self.train]
        weighted = seen * self.curvature[:, None]
        overlap = _times(self.seen.T, weighted)
        taken_over = self.inverse @ overlap
        own = seen.T @ weighted - overlap.T @ taken_over + RIDGE * np.eye(block.shape[1])
        weights = np.linalg.solve(own, seen.T @ self.slope)
        shift = taken_over @ weights
        change = block[self.scored] @ weights - _times(self.unseen, shift)
        if self.logistic:
            change *= self.step_size(self.linear_seen, seen @ weights - _times(self.seen, shift))
        before = self.loss(self.linear, self.y_scored)
        return before - self.loss(self.linear + change, self.y_scored)


class AdditiveModel:
    """Savings are on unseen rows, as a share of the baseline's loss."""

    def __init__(self, blocks: list[np.ndarray], y: np.ndarray, logistic: bool, folds: list[Fold]):
        self.design = np.ones((len(y), 1))
        self.fits = [FoldModel(y, logistic, fold) for fold in folds]
        self.scored = np.concatenate([scored for _, scored in folds])
        share = np.clip(y.mean(), 1e-9, 1 - 1e-9)
        entropy = -share * np.log(share) - (1 - share) * np.log(1 - share)
        self.naive = float(entropy if logistic else y.var()) or 1.0
        self.add(blocks)

    def add(self, blocks: list[np.ndarray]) -> None:
        self.design = np.hstack([self.design, *blocks], dtype=SINGLE)
        for fit in self.fits:
            fit.fit(self.design)

    def residuals(self) -> np.ndarray:
        """Of the `scored` rows, centred in each fold so that drift over time is not a pattern."""
        parts = [fit.y_scored - fit.mean_of(fit.linear) for fit in self.fits]
        return np.concatenate([part - part.mean() for part in parts])

    def savings(self, block: np.ndarray) -> np.ndarray:
        return np.concatenate([fit.savings(block) for fit in self.fits]) / self.naive
