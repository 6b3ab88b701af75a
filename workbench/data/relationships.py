"""Analyses that relate columns to each other. With a target, they see the training rows only."""

from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd

from workbench.base.errors import WorkbenchError
from workbench.base.weights import uniform_rows
from workbench.data.associations import (
    Associations,
    Measure,
    TargetLinks,
    associations,
    target_links,
)
from workbench.data.pair_plot import PairPlot, pair_plot
from workbench.problem.analysis import analysis
from workbench.problem.context import Context
from workbench.sources.sampling import uniform_frame
from workbench.sources.table import Table

if TYPE_CHECKING:
    from workbench.problem.problem import Problem


def training_rows(table: Table, problem: "Problem | None") -> tuple[pd.DataFrame, list[str]]:
    """The source rows that models train on, with a note if that is not all of them.

    Of a sample, each class has only its share.
    """
    if problem is None or not problem.task.supervised or len(problem.X) == len(table.frame):
        return uniform_frame(table), []
    rows = uniform_rows(problem.X).index
    which = "the" if len(rows) == len(problem.X) else "a sample of"
    return table.frame.loc[rows], [f"On {which} {len(rows):,} training rows."]


@analysis("associations", "Measuring every pair")
def ASSOCIATIONS(context: Context, *, measure: Measure) -> Associations:
    target = context.recipe.goal.target
    table = _measured(context.table, target)
    try:
        frame, notes = training_rows(table, context.problem)
    except WorkbenchError:  # with no holdout to protect, only the target has to stay out
        frame = uniform_frame(table)
        notes = [f"`{target}` is left out until the goal can be trained."] * (target in frame)
        frame = frame.drop(columns=target, errors="ignore") if target else frame
    return associations(frame, measure, notes)


@analysis("target-links", "Measuring against the target")
def TARGET_LINKS(context: Context) -> TargetLinks:
    problem, target = context.problem, str(context.recipe.goal.target)
    frame, notes = training_rows(_measured(context.table, target), problem)
    if len(problem.classes) > 2:  # classes may be written as numbers, which have no order
        frame = frame.assign(**{target: frame[target].astype("category")})
    elif problem.classes:
        positive = pd.Series(problem.y.astype(float), problem.X.index)
        frame = frame.assign(**{target: positive.loc[frame.index]})
        if problem.classes != ["0", "1"]:
            notes.append(f"A positive sign means more `{problem.classes[1]}`.")
    return target_links(frame, target, notes)


def plot_pair(table: Table, problem: "Problem | None", first: str, second: str) -> PairPlot:
    frame, notes = training_rows(_with_only(table, list({first, second})), problem)
    return pair_plot(frame[first], frame[second], notes)


def _measured(table: Table, target: str | None) -> Table:
    measured = table.measured
    return _with_only(table, [name for name in table.frame if name in measured or name == target])


def _with_only(table: Table, names: list[str]) -> Table:
    return replace(table, frame=table.frame[names])
