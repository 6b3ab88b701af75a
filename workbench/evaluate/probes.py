"""A fold's model fitted again with random columns among the real ones, to show what luck scores."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from workbench.base.columns import column_kind, with_columns
from workbench.base.uncertainty import Estimate
from workbench.estimators.permutation import probe_columns
from workbench.estimators.steps.pipeline import StepPipeline
from workbench.models.fitting import FoldData, fit_candidate
from workbench.models.replay import Replay, iterations_for, members_of
from workbench.models.run import Candidate
from workbench.problem.problem import Problem

NOISE_PROBES, SHUFFLED_PROBES = 3, 2
REFIT_FOLDS = 3
REFIT_ROWS, REFIT_CELLS = 20_000, 2_000_000
# Later iterations add little but time, and each costs more with many columns or classes.
FEWEST_ITERATIONS, MOST_ITERATIONS = 50, 1000
ITERATION_COLUMNS = 40_000

Group = tuple[str, ...]  # columns that are measured together
Recorded = list[tuple[Candidate, int]]  # a model's members, each with its iterations


class Weight(Estimate):
    """The importance of one column, or of several so alike that they were shuffled together."""

    columns: list[str]


@dataclass(frozen=True, eq=False)
class Probed:
    """`frame` and `y` are the fold's scored rows, after the steps and with the `probes`."""

    members: list[StepPipeline]
    frame: pd.DataFrame
    y: np.ndarray
    probes: list[str]


def refit_problem(problem: Problem) -> Problem:
    """Few enough rows and folds to fit again while someone waits."""
    small = problem.sample(min(REFIT_ROWS, REFIT_CELLS // problem.X.shape[1]))
    return replace(small, folds=small.folds[-REFIT_FOLDS:])


def fit_with_probes(problem: Problem, recorded: Recorded, fold: int) -> Probed:
    _, seen, train, unseen = FoldData.of(problem).stepped(fold)
    scored, seed = problem.folds[fold][1], problem.context.scheme.seed
    real = problem.context.features(seen)
    usable = [name for name in real if column_kind(seen[name]) != "text"]
    copied = [usable[k] for k in np.random.default_rng(seed).permutation(len(usable))]
    rng, width = np.random.default_rng([seed, fold]), seen.shape[1]
    seen, unseen = (_with_probes(each, copied[:SHUFFLED_PROBES], rng) for each in (seen, unseen))
    most = ITERATION_COLUMNS // (seen.shape[1] * max(len(problem.classes) // 3, 1))
    most = min(max(most, FEWEST_ITERATIONS), MOST_ITERATIONS)
    after_steps = replace(problem, recipe=problem.recipe.model_copy(update={"steps": ()}))
    data = FoldData(after_steps, seen, problem.y[train], [(np.arange(len(seen)), scored[:0])])
    members = [fit_candidate(data, each, 0, min(count, most)) for each, count in recorded]
    frame = members[0].read(unseen)
    return Probed(members, frame, problem.y[scored], list(seen)[width:])


def recorded_for(replay: Replay, model: str, problem: Problem) -> Recorded:
    rows, members = len(problem.folds[-1][0]), members_of(replay.run, model)
    return [(each, iterations_for(replay.problem, entry, rows)) for entry, each, _ in members]


def _with_probes(frame: pd.DataFrame, copied: list[str], rng: np.random.Generator) -> pd.DataFrame:
    columns = probe_columns(rng, len(frame), (frame[name].array for name in copied), NOISE_PROBES)
    return with_columns(frame, added={f"random probe {k}": c for k, c in enumerate(columns, 1)})


def weights_of(found: dict[Group, Estimate]) -> list[Weight]:
    """Largest first."""
    weights = [Weight(columns=list(columns), **dict(each)) for columns, each in found.items()]
    return sorted(weights, key=lambda weight: -np.nan_to_num(weight.value))
