"""Generated tables whose truth is known: a law for the target, and a layout for the rows.

Whatever the layout, one row's columns and noise are standard Gaussian. So a model's true score is
its score on one quasi-random population.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy import signal, special, stats
from sklearn.tree import DecisionTreeRegressor

from workbench.base.splits import Scheme

COLUMNS = ["a", "b", "idle"]
EFFECTS = np.array([0.42, 0.42, 0.0])  # `a` and `b` are worth the same
NOISE = np.sqrt(1 - EFFECTS @ EFFECTS)
POPULATION = 2**14
PENALTY = 3.0  # that of the `linear` model for classes
NEWTON_STEPS = 8


@dataclass(frozen=True)
class Law:
    """`of` turns a standard Gaussian, which the columns partly explain, into the target."""

    of: Callable[[np.ndarray], np.ndarray]
    classes: int = 0

    def target(self, draws: np.ndarray) -> np.ndarray:
        return self.of(draws[:, :-1] @ EFFECTS + NOISE * draws[:, -1])


def classes(*shares: float) -> Law:
    return Law(lambda z: np.searchsorted(np.cumsum(shares), special.ndtr(z)), len(shares) + 1)


def mostly_zero(share: float) -> Law:
    """A `share` of the rows is exponential, and the rest is zero."""
    return Law(lambda z: np.maximum(-np.log(special.ndtr(-z) / share), 0))


LAWS = {
    "Gaussian": Law(lambda z: 10 + z),
    "lognormal": Law(np.exp),
    "75% zeros": mostly_zero(0.25),
    "95% zeros": mostly_zero(0.05),
    "class of 40%": classes(0.6),
    "class of 3%": classes(0.97),
    "three classes": classes(0.6, 0.3),
}


@dataclass(frozen=True)
class Layout:
    """Half of every variance lies between `groups`, if there are any. In time, each period
    follows the last with this `correlation`, and has `width` rows.
    """

    groups: int = 0
    uneven: bool = False
    correlation: float | None = None
    width: int = 1
    split: float = 0.0

    @property
    def scheme(self) -> Scheme:
        timed = self.correlation is not None
        return Scheme(group="site" if self.groups else None, time="day" if timed else None)

    def draw(self, rng: np.random.Generator, rows: int) -> tuple[pd.DataFrame, np.ndarray]:
        """The table, and its columns with the noise beside them."""
        width, roles = len(COLUMNS) + 1, {}
        draws = rng.normal(size=(rows, width))
        if self.groups:
            sizes = rng.lognormal(0, 1 if self.uneven else 0, self.groups)
            roles["site"] = rng.choice(self.groups, rows, p=sizes / sizes.sum())
            draws = (draws + rng.normal(size=(self.groups, width))[roles["site"]]) / np.sqrt(2)
        if self.correlation is not None:
            roles["day"] = np.arange(rows) // self.width
            shocks = rng.normal(size=(rows, width))
            shocks[1:] *= np.sqrt(1 - self.correlation**2)
            series = signal.lfilter([1], [1, -self.correlation], shocks, axis=0)[roles["day"]]
            draws = series if self.width == 1 else (draws + series) / np.sqrt(2)
        return pd.DataFrame(dict(zip(COLUMNS, draws.T, strict=False)) | roles), draws


LAYOUTS = {
    "plain": Layout(),
    "one split": Layout(split=0.25),
    "8 groups": Layout(groups=8),
    "15 groups": Layout(groups=15),
    "30 groups": Layout(groups=30),
    "40 uneven groups": Layout(groups=40, uneven=True),
    "200 groups": Layout(groups=200),
    "40 groups, one split": Layout(groups=40, split=0.25),
    "time, independent": Layout(correlation=0.0),
    "time, correlation 0.7": Layout(correlation=0.7),
    "time, correlation 0.95": Layout(correlation=0.95),
    "time, 10 rows a day": Layout(correlation=0.8, width=10),
}


@cache
def population() -> np.ndarray:
    return special.ndtri(stats.qmc.Sobol(len(COLUMNS) + 1, seed=0).random(POPULATION))


@cache
def population_target(law: str) -> np.ndarray:
    return LAWS[law].target(population())


def least_squares(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The intercept, and then a coefficient for each column."""
    centred = X - X.mean(axis=0)
    found = np.linalg.solve(centred.T @ centred + np.eye(X.shape[1]) / 100, centred.T @ y)
    return np.concatenate([[y.mean(axis=0) - X.mean(axis=0) @ found], found])


def slopes(X: np.ndarray, y: np.ndarray, classes: int, weight: float = 1.0) -> np.ndarray:
    """A line's, or a penalised logistic regression's for the classes after the first. Each row
    counts for `weight` against the penalty.
    """
    if not classes:
        return least_squares(X, y)[1:]
    X, hit = np.column_stack([np.ones(len(X)), X]), y > 0
    penalty = np.diag([1e-6, *[PENALTY / weight] * (X.shape[1] - 1)])
    found = np.zeros(X.shape[1])
    found[0] = special.logit((hit.sum() + 0.5) / (len(y) + 1))
    for _ in range(NEWTON_STEPS):
        chance = special.expit(X @ found)
        curvature = X.T * (chance * (1 - chance)) @ X + penalty
        found += np.linalg.solve(curvature, X.T @ (hit - chance) - penalty @ found)
    return found[1:]


@cache
def true_slopes(law: str, rows: int) -> np.ndarray:
    """What `slopes` aims at, with the penalty as heavy as it is on so many rows."""
    return slopes(
        population()[:, :-1], population_target(law), LAWS[law].classes, rows / POPULATION
    )


def fit_tree(X: np.ndarray, y: np.ndarray, classes: int) -> Callable[[np.ndarray], np.ndarray]:
    """A deep tree, which a few other rows would change a lot."""
    targets = np.eye(classes)[y] if classes else y
    tree = DecisionTreeRegressor(min_samples_leaf=5, random_state=0).fit(X[:, :-1], targets)
    return lambda new: tree.predict(new[:, :-1])


def fit(
    X: np.ndarray, y: np.ndarray, classes: int, used: list[int]
) -> Callable[[np.ndarray], np.ndarray]:
    """A model that takes microseconds: a line, or for classes a linear discriminant."""
    X = X[:, used]
    if not classes:
        line = least_squares(X, y)
        return lambda new: line[0] + new[:, used] @ line[1:]
    member = np.eye(classes)[y]
    sizes = member.sum(axis=0) + 0.5
    means = member.T @ X / sizes[:, None]
    within = X - means[y]
    weights = np.linalg.solve((within.T @ within + np.eye(len(used))) / len(y), means.T).T
    starts = np.log(sizes) - (means * weights).sum(axis=1) / 2
    return lambda new: special.softmax(weights @ new[:, used].T + starts[:, None], axis=0).T
