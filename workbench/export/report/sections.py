"""What the sections of the report show. A part that could not be worked out is None or empty."""

from dataclasses import dataclass

import pandas as pd

from workbench.base import text
from workbench.base.chart import Bars, Figure
from workbench.data import plots
from workbench.deploy.readiness import Fact, Readiness
from workbench.deploy.speed import SPEED
from workbench.evaluate.by_group import BY_GROUP, ByGroup, grouping_columns
from workbench.evaluate.classification import CONFUSION, CURVES, ClassCurves, Confusion
from workbench.evaluate.dependence import DEPENDENCE, Curve
from workbench.evaluate.permutation_importance import PERMUTATION
from workbench.evaluate.regression import FIT, Fit
from workbench.evaluate.scores import SCORES, Scores
from workbench.evaluate.slices import SLICES, Slice
from workbench.export.report.data import ReportData
from workbench.export.report.summary import GAIN, Summary
from workbench.sources.formats import cell_text

MOST_CURVES, MOST_SLICES, MOST_IMPORTANCES = 4, 5, 15


@dataclass(frozen=True)
class Evaluation:
    """`summary`, `fit`, `confusion` and `curves` describe the holdout once it is revealed."""

    summary: Summary | None
    out_of_fold: Scores | None
    fit: Fit | None
    confusion: Confusion | None
    curves: list[ClassCurves]
    weak_slices: list[Slice]
    importance: Bars | None
    dependence: list[Curve]
    by_group: list[ByGroup]


@dataclass(frozen=True)
class ColumnSummary:
    name: str
    kind: str
    role: str
    missing: float
    spread: str


@dataclass(frozen=True)
class TrainingData:
    """Described from the `rows` that were saved with the model, which may be a sample."""

    rows: int
    notes: list[str]
    target: Figure | None
    columns: list[ColumnSummary]


def evaluation(report: ReportData) -> Evaluation:
    card, out_of_fold = report.card, report.result(SCORES)
    scored = [each for each in (report.holdout, out_of_fold) if each and card.metric in each.scores]
    on = {"holdout": True} if report.holdout else {}
    curves = report.result(CURVES, **on) if card.classes else None
    slices = report.result(SLICES)
    ranking, dependence = report.result(PERMUTATION), report.result(DEPENDENCE)
    summary = None
    if scored:
        is_holdout = scored[0] is report.holdout
        summary = Summary(
            report.context.recipe.goal,
            card.classes,
            "holdout" if is_holdout else "folds",
            scored[0],
            report.result(GAIN, holdout=True) if is_holdout else report.result(GAIN),
            ranking,
            slices.slices if slices else None,
            report.findings,
        )
    return Evaluation(
        summary=summary,
        out_of_fold=out_of_fold,
        fit=None if card.classes else report.result(FIT, **on),
        confusion=report.result(CONFUSION, **on) if card.classes else None,
        curves=curves.classes[:MOST_CURVES] if curves else [],
        weak_slices=[each for each in slices.slices if each.sure][:MOST_SLICES] if slices else [],
        importance=ranking.bars(MOST_IMPORTANCES) if ranking and ranking.weights else None,
        dependence=dependence.curves[:MOST_CURVES] if dependence else [],
        by_group=_by_group(report),
    )


def _by_group(report: ReportData) -> list[ByGroup]:
    """Out of fold, which has the most rows. If the user chose no column, for the likeliest one."""
    recipe = report.context.recipe
    names, table = list(recipe.by_group), report.attempt(lambda: report.context.table)
    if table and not names:
        names = grouping_columns(table, recipe.goal, recipe.steps)[:1]
    found = [report.result(BY_GROUP, column=name, holdout=False) for name in names]
    return [each for each in found if each]


def facts(report: ReportData) -> list[Fact]:
    card, goal = report.card, report.context.recipe.goal
    speed = report.result(SPEED, stamp=card.stamp)
    ready = Readiness(goal, report.run, card.model, card, report.holdout, speed, report.findings)
    return ready.facts()


def training_data(report: ReportData) -> TrainingData:
    card, rows, target = report.card, report.rows, report.card.context.target
    table = report.attempt(lambda: report.context.table)
    reading_notes = table.notes if table and table.digest == card.digest else []
    roles = dict.fromkeys(card.columns, "input") | {target or "": "target"}
    roles |= {card.context.weight or "": "weight", card.context.exposure or "": "exposure"}
    columns = []
    for name, format in card.formats.items():
        role, missing = roles.get(name, "not used"), rows[name].isna().mean()
        columns.append(ColumnSummary(name, format.kind, role, missing, _spread(rows[name])))
    for name, format in (each for link in card.related for each in link.outputs.items()):
        missing = rows[name].isna().mean()
        columns.append(ColumnSummary(name, format.kind, "related", missing, _spread(rows[name])))
    figure = _target_figure(rows[target], bool(card.classes)) if card.task.supervised else None
    notes = list(dict.fromkeys([*reading_notes, *report.run.notes]))
    return TrainingData(len(rows), notes, figure, columns)


def _spread(column: pd.Series) -> str:
    known = column.dropna()
    if known.empty or not plots.is_quantity(known):
        return f"{known.nunique():,} different"
    write = cell_text if known.dtype.kind == "M" else text.number
    return f"{write(known.min())} to {write(known.max())}"


def _target_figure(target: pd.Series, has_classes: bool) -> Figure | None:
    if not has_classes:
        return plots.histogram(target)
    sizes = plots.as_levels(target, plots.MOST_LEVELS).value_counts()
    return Bars(labels=list(sizes.index), values=sizes.tolist(), value_label="rows")
