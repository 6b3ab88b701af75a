"""What each step does to the training rows: their number, their columns and their shapes."""

from itertools import islice
from typing import Literal

import numpy as np
import pandas as pd

from workbench.base import text
from workbench.base.chart import Bars, Figure
from workbench.base.columns import column_kind, common_levels, is_hidden, known_floats
from workbench.base.errors import WorkbenchError
from workbench.base.values import Result
from workbench.data import plots
from workbench.data.distribution import counts_over_time
from workbench.estimators.steps.pipeline import build_steps
from workbench.estimators.steps.population import before_split, drops_from_population
from workbench.estimators.steps.transformer import RowSelector, StepError, StepTransformer
from workbench.features.transformed_rows import STEPS, affordable
from workbench.problem.analysis import analysis
from workbench.problem.context import Context
from workbench.problem.problem import Problem

SHOWN_CHANGES = 12
SHOWN_LEVELS = 12
FEW_VALUES = 5
COMPLETED_LEVELS = 50


class ColumnNote(Result):
    """A column as a step finds it, for forms and completion."""

    name: str
    kind: str
    missing: float = 0.0  # as a share of the rows
    levels: list[str] = []


class Distribution(Result):
    name: str
    line: str
    figure: Figure | None = None


class Change(Result):
    """A column as a step found it, and what the step made of it."""

    before: Distribution | None = None
    after: Distribution | None = None


class StepPreview(Result):
    """Rows and columns before and after a step, and some of the columns that it changed."""

    rows: tuple[int, int] = (0, 0)
    rows_are: Literal["all", "training"] = "training"
    columns: tuple[int, int] = (0, 0)
    added: list[str] = []
    removed: list[str] = []
    changes: list[Change] = []
    remark: str = ""
    error: str | None = None
    offered: list[ColumnNote] = []  # the columns that it adds or changes, as they are afterwards


class Previews(Result):
    """One preview for each step up to the first that cannot run."""

    steps: list[StepPreview]
    note: str = ""

    def columns_before(self, index: int, source: list[ColumnNote]) -> list[ColumnNote]:
        """The columns that a step at this index, from 0, can name."""
        columns = {column.name: column for column in source}
        for step in self.steps[:index]:
            for name in step.removed:
                columns.pop(name, None)
            columns |= {column.name: column for column in step.offered}
        return list(columns.values())


@analysis("previews", "Previewing the steps", STEPS)
def PREVIEWS(context: Context) -> Previews:
    """Fits the steps once, on the training rows, up to the first that cannot run."""
    whole, fault = runnable_part(context)
    problem, steps = affordable(whole), whole.recipe.steps
    pipeline = build_steps(steps, problem.context)
    previews: list[StepPreview] = []
    before = problem.X
    try:
        stages = islice(pipeline.stages(problem.X, problem.y if problem.folds else None), 1, None)
        for step, (after, _) in zip(pipeline.transformers, stages, strict=True):
            preview = compare(step, before, after)
            if drops_from_population(step):
                preview = population_preview(context, step, preview.columns)
            elif not preview.columns[1]:
                raise WorkbenchError("It leaves no column to learn from.")
            previews.append(preview)
            before = after
            context.progress(len(previews) / len(steps), f"Step {len(previews)} of {len(steps)}")
    except WorkbenchError as error:
        fault = reason_of(error)
    if fault:
        previews.append(StepPreview(error=fault))
    sampled = len(problem.X) < len(whole.X)
    return Previews(
        steps=previews,
        note=f"A sample of the {len(whole.X):,} training rows." if sampled else "",
    )


def runnable_part(context: Context) -> tuple[Problem, str | None]:
    """The problem with as many of the steps as can be set up, and why the next one cannot."""
    steps, fault = context.recipe.steps, None
    context.table  # noqa: B018 - read once, before the context is copied
    while True:
        try:
            return context.with_recipe(context.recipe.edit({"steps": steps})).problem, fault
        except WorkbenchError as error:
            if not steps:
                raise
            steps = steps[: error.position - 1 if isinstance(error, StepError) else -1]
            fault = reason_of(error)


def reason_of(error: WorkbenchError) -> str:
    return error.reason if isinstance(error, StepError) else str(error)


def compare(step: StepTransformer, before: pd.DataFrame, after: pd.DataFrame) -> StepPreview:
    old, new = step.roles.features(before), step.roles.features(after)
    added = [name for name in after if name not in before and not is_hidden(name)]
    removed = [name for name in before if name not in after]
    if isinstance(step, RowSelector):
        incomplete = [name for name in old if before[name].hasnans]
        inputs = changed = [name for name in step.named() or incomplete if name in before]
    else:
        inputs = [name for name in step.columns_ if name in before]
        rewritten = dict.fromkeys([*inputs, getattr(step, "name", "")])
        shared = (name for name in rewritten if name in before and name in after)
        changed = [name for name in shared if not before[name].equals(after[name])]
    changes = [
        Change(before=distribution(before[name]), after=distribution(after[name]))
        for name in changed[:SHOWN_CHANGES]
    ]
    if added:
        changes += made_from(inputs, added, before, after)
    else:
        changes += [Change(before=distribution(before[name])) for name in removed[:SHOWN_CHANGES]]
    idle = not (changed or added or removed) or (len(before) == len(after) and not inputs + added)
    return StepPreview(
        rows=(len(before), len(after)),
        columns=(len(old), len(new)),
        added=added,
        removed=removed,
        changes=changes[:SHOWN_CHANGES],
        remark=step.remark() or (idle_remark(step) if idle else ""),
        offered=[column_note(after[name]) for name in [*changed, *added]],
    )


def idle_remark(step: StepTransformer) -> str:
    if step.roles.target in step.named():
        return "The target is cleaned before the split."
    return "It changes nothing in these rows."


def made_from(
    inputs: list[str], added: list[str], before: pd.DataFrame, after: pd.DataFrame
) -> list[Change]:
    """Each new column beside the one it is named after. A set of 0/1 columns is one picture."""
    by_source: dict[str | None, list[str]] = {}
    for name in added[: SHOWN_CHANGES * COMPLETED_LEVELS]:
        namesakes = [each for each in inputs if each in name]
        by_source.setdefault(max(namesakes or inputs[:1], key=len, default=None), []).append(name)
    changes: list[Change] = []
    for source, names in list(by_source.items())[:SHOWN_CHANGES]:
        origin = None if source is None else distribution(before[source])
        if len(names) > 1 and all(after[name].dtype == np.int8 for name in names):
            shown = names[:SHOWN_LEVELS]
            bars = Bars(labels=shown, values=list(100 * after[shown].mean()), value_label="% ones")
            flags = Distribution(name=f"{len(names):,} columns", line="each 0 or 1", figure=bars)
            changes.append(Change(before=origin, after=flags))
        else:
            room = max(SHOWN_CHANGES - len(changes), 0)
            changes += [Change(before=origin, after=distribution(after[n])) for n in names[:room]]
    return changes


def population_preview(
    context: Context, step: StepTransformer, columns: tuple[int, int]
) -> StepPreview:
    """A step that drops rows before the split is counted on the whole file."""
    steps, position = context.recipe.steps, step.position
    before, after = (
        before_split(context.table.frame, steps[:count], step.roles).frame
        for count in (position - 1, position)
    )
    wanted = dict.fromkeys([*step.named(), step.roles.target])
    names = [name for name in wanted if name in before][:SHOWN_CHANGES]
    if isinstance(step, RowSelector) and set(step.named()) <= set(before):
        step.keep(before.head(1))  # which is when a filter notices a misspelt level
    same = len(before) == len(after)
    return StepPreview(
        rows=(len(before), len(after)),
        rows_are="all",
        columns=columns,
        changes=[
            Change(before=distribution(before[n]), after=distribution(after[n])) for n in names
        ],
        remark=step.remark() or ("It leaves out no row." if same else ""),
    )


def distribution(column: pd.Series) -> Distribution:
    name, kind, missing = str(column.name), column_kind(column), int(column.isna().sum())
    empty = f", {missing:,} empty" if missing else ""
    if missing == len(column) or (kind == "number" and not len(known_floats(column))):
        return Distribution(name=name, line="all empty")
    if kind == "date":
        line = f"{column.min():%Y-%m-%d} to {column.max():%Y-%m-%d}{empty}"
        return Distribution(name=name, line=line, figure=counts_over_time(column))
    if kind == "number":
        values = known_floats(column)
        unit = np.abs(values).max() or 1.0  # or squaring might overflow
        mean, spread = (unit * round(each(values / unit), 12) for each in (np.mean, np.std))
        line = f"mean {text.number(mean, 3)}, SD {text.number(spread, 3)}{empty}"
        few, rows = np.unique(values, return_counts=True)
        figure: Figure = plots.histogram(column.astype(float))
        if len(few) <= FEW_VALUES:
            figure = Bars(labels=list(map(text.number, few)), values=list(rows), value_label="rows")
        return Distribution(name=name, line=line, figure=figure)
    counts = column.value_counts(sort=False)
    counts = counts[counts > 0]
    shown = counts if len(counts) <= SHOWN_LEVELS else counts.nlargest(SHOWN_LEVELS)
    labels = [str(level)[:200] for level in shown.index]
    return Distribution(
        name=name,
        line=text.count(len(counts), "level" if kind == "category" else "different text") + empty,
        figure=Bars(labels=labels, values=shown.tolist(), value_label="rows"),
    )


def column_note(column: pd.Series) -> ColumnNote:
    kind = column_kind(column)
    levels = common_levels(column, COMPLETED_LEVELS) if kind == "category" else []
    return ColumnNote(name=column.name, kind=kind, missing=column.isna().mean(), levels=levels)
