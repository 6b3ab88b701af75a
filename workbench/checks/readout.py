"""An experiment's read-out, for Compare and `workbench compare`: the figures and the pitfalls."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.errors import WorkbenchError
from workbench.base.findings import SEVERITIES, Finding, Fix
from workbench.base.recipe import Recipe
from workbench.base.text import count
from workbench.base.values import Result
from workbench.checks.confounded import confounded
from workbench.checks.few_rows import few_rows
from workbench.checks.no_overlap import no_overlap
from workbench.checks.post_treatment import before_treatment, fair_filter
from workbench.checks.sample_ratio import repeated_id, sample_ratio
from workbench.checks.small_effect import small_effect
from workbench.data.browse import Query, row_order
from workbench.data.compare.allocation import Allocation, allocation
from workbench.data.compare.comparison import Comparison, Contrast
from workbench.data.compare.groups import Progress, compare_values, quietly
from workbench.data.compare.question import Question, question_of
from workbench.data.prepared import prepared
from workbench.data.shown import Showing, Shown, in_training, narrowed
from workbench.problem.analysis import PROBLEM, analysis
from workbench.problem.context import Context
from workbench.problem.problem import Problem
from workbench.sources.sampling import uniform_frame
from workbench.sources.table import Table

REPEATS_WHY = (
    "Rows of one person or thing are alike, so they tell less than as many different ones would. "
    "Taken as independent, they make intervals too narrow and p-values too small."
)


class Readout(Result):
    """`scope` says which rows it is of, unless they are all the file's."""

    comparisons: list[Comparison]
    allocation: Allocation | None
    findings: list[Finding]
    scope: list[str] = []

    @property
    def pairs(self) -> list[tuple[Comparison, Contrast]]:
        return [(each, contrast) for each in self.comparisons for contrast in each.contrasts]

    @property
    def headline(self) -> Comparison:
        """The value with the strongest evidence."""
        return min(self.comparisons, key=lambda each: each.headline.weakness)


@analysis("compare", "Fitting the models that adjust", (*PROBLEM, "compare"))
def READOUT(context: Context, *, showing: dict[str, Any] | None = None) -> Readout:
    """The recipe's comparison, on all rows unless the view is `showing` others."""
    shown = Showing(**showing) if showing else Showing(every_row=True)
    problem = None if shown.every_row else context.problem
    return read_out_table(context.table, context.recipe, shown, problem, context.progress)


def read_out_table(
    source: Table,
    recipe: Recipe,
    showing: Showing,
    problem: Problem | None,
    progress: Progress = quietly,
) -> Readout:
    """On the table as its steps leave it. With a `problem`, on its training rows."""
    table = source.unshaped if showing.raw else prepared(source, recipe)
    dropped = [] if showing.raw else [name for name in source.frame if name not in table.frame]
    scope = []
    if len(table.frame) < len(source.frame) and not showing.raw:
        scope.append(f"The steps keep {len(table.frame):,} of {count(len(source.frame), 'row')}.")
    if dropped:  # a column that models are not to see may still be compared
        frame = table.frame.join(source.frame[dropped])
        table = replace(table, frame=frame, formats=source.formats | table.formats)
    asked = question_of(recipe, table, dropped)
    if showing.where:
        both = f"({asked.where}) and ({showing.where})" if asked.where else showing.where
        asked = replace(asked, where=both)
    shown = narrowed(Shown(table, tuple(scope)), "", showing.search)
    training = in_training(Shown(shown.table), source, problem)
    notes, rows = [*source.notes, *training.notes], training.table.frame
    found = read_out(uniform_frame(shown.table), asked, notes, rows, progress)
    return found.model_copy(update={"scope": [*shown.notes, *found.scope]})


def read_out(
    frame: pd.DataFrame,
    asked: Question,
    notes: Sequence[str] = (),
    rows: pd.DataFrame | None = None,
    progress: Progress = quietly,
) -> Readout:
    """The values are compared on `rows`, if given. The arms' sizes are always those of `frame`."""
    some, findings, scope = frame if rows is None else rows, [], []
    if asked.where:
        kept, before = _meets(frame, asked.where), len(some)
        findings += fair_filter(frame, kept, asked)
        frame = frame[kept]
        some = some[some.index.isin(frame.index)]
        scope.append(f"{len(some):,} of {count(before, 'row')}, where {asked.where}.")
    asked, doubts = before_treatment(some, asked)
    by, group, time, method = asked.by, asked.group, asked.time, asked.method
    comparisons = compare_values(
        some, asked.values, by, asked.reference, asked.matters, notes, group, time, method, progress
    )
    repeated = None if group else repeated_id(frame, by)
    split = None
    if asked.split or method.assigned != "observed":
        split = allocation(
            frame, by, asked.split, group or repeated, time, method.assigned == "random"
        )
    findings += doubts + sample_ratio(split)
    if repeated:
        findings.append(_repeats(frame[repeated], by))
    findings += confounded(some, replace(asked, group=group or repeated), comparisons[0])
    findings += no_overlap(comparisons[0])
    for each in comparisons:
        findings += few_rows(each) + small_effect(each)
    findings.sort(key=lambda each: -SEVERITIES.index(each.severity))
    return Readout(comparisons=comparisons, allocation=split, findings=findings, scope=scope)


def _meets(frame: pd.DataFrame, where: str) -> np.ndarray:
    kept = np.zeros(len(frame), bool)
    kept[row_order(frame, Query(where))] = True
    if not kept.any():
        raise WorkbenchError(f"There is no row where {where}.")
    return kept


def _repeats(ids: pd.Series, by: str) -> Finding:
    return Finding(
        check="repeated-rows",
        severity="warning",
        stage="data",
        columns=[str(ids.name), by],
        message=(
            f"The {ids.count():,} rows are taken as independent, but they come from "
            f"{ids.nunique():,} values of `{ids.name}`. Make it the group (--group; in Goal)."
        ),
        why=REPEATS_WHY,
        evidence={"rows": ids.count(), "groups": ids.nunique()},
        fix=Fix(label=f"Count each `{ids.name}` once", changes={"goal.group": ids.name}),
    )
