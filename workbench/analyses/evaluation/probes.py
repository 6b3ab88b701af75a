"""A fold's model fitted again with random columns among the real ones, to show what luck scores."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.base import clone

from workbench.analyses.evaluation.explanations import Weight
from workbench.base.columns import column_kind, with_columns
from workbench.base.splits import Fold
from workbench.base.uncertainty import over_folds
from workbench.estimators.ensemble import Ensemble, Part
from workbench.training.problem import Problem

# Some probes are shuffled real columns, so that they have the same number of values to split on.
NOISE_PROBES, SHUFFLED_PROBES = 3, 2
REFIT_FOLDS = 3
REFIT_ROWS, REFIT_CELLS = 20_000, 2_000_000
# Later iterations add little but time, and each costs more with many columns or classes.
FEWEST_ITERATIONS, MOST_ITERATIONS = 50, 1000
ITERATION_COLUMNS = 40_000

# For one fold, the importance of each group of columns.
Measured = dict[tuple[str, ...], float]


@dataclass(frozen=True, eq=False)
class Probed:
    """`frame` and `y` are the fold's scored rows, after the steps and with the `probes`."""

    part: Part
    frame: pd.DataFrame
    y: np.ndarray
    probes: list[str]


def refit_problem(problem: Problem) -> Problem:
    """Few enough rows and folds to fit again while someone waits."""
    small = problem.sample(min(REFIT_ROWS, REFIT_CELLS // problem.X.shape[1]))
    return replace(small, folds=small.folds[-REFIT_FOLDS:])


def fit_with_probes(problem: Problem, unfitted: Ensemble, fold: int) -> Probed:
    (train, scored), part = problem.folds[fold], Part(clone(unfitted.features), {}, {})
    seen, kept = part.features.fit_rows(problem.X.iloc[train], problem.y[train])
    unseen, train = part.features.transform(problem.X.iloc[scored]), train[kept]
    real, seed = list(seen), problem.context.scheme.seed
    usable = [name for name in real if column_kind(seen[name]) != "text"]
    copied = np.random.default_rng(seed).permutation(len(usable))[:SHUFFLED_PROBES]
    rng = np.random.default_rng([seed, fold])
    seen, unseen = (_with_probes(each, [usable[k] for k in copied], rng) for each in (seen, unseen))
    most = ITERATION_COLUMNS // (seen.shape[1] * max(len(problem.classes) // 3, 1))
    matrices, most = {}, min(max(most, FEWEST_ITERATIONS), MOST_ITERATIONS)
    for member in unfitted.members:
        style, y = member.preparation.style, problem.y[train]
        if style not in matrices:
            part.preparations[style] = clone(member.preparation)
            matrices[style] = part.preparations[style].fit_transform(seen, y, problem.X.iloc[train])
        iterations = min(member.iterations[0], most)
        part.learners[member.name] = clone(member.learner).fit(
            matrices[style], y, part.preparations[style].categorical, iterations
        )
    return Probed(part, unseen, problem.y[scored], list(seen)[len(real) :])


def _with_probes(frame: pd.DataFrame, copied: list[str], rng: np.random.Generator) -> pd.DataFrame:
    columns = [rng.normal(size=len(frame)) for _ in range(NOISE_PROBES)]
    columns += [frame[name].array.take(rng.permutation(len(frame))) for name in copied]
    return with_columns(frame, added={f"random probe {k}": c for k, c in enumerate(columns, 1)})


def weights_of(measured: list[Measured], folds: list[Fold]) -> list[Weight]:
    """Means over the folds, largest first. A column that a fold's model lacks counts as 0 there."""
    weights = []
    for columns in dict.fromkeys(columns for each in measured for columns in each):
        found = over_folds([each.get(columns, 0.0) for each in measured], folds)
        weights.append(Weight(columns=list(columns), value=found.value, margin=found.margin))
    return sorted(weights, key=lambda weight: -np.nan_to_num(weight.value))
