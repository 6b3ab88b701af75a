"""The parts of the report on what was asked and done: goal, data, steps, race, findings, limits."""

from collections.abc import Iterator
from math import isfinite
from pathlib import Path

import pandas as pd

from workbench.analyses.evaluation.ledger import models_scored
from workbench.analyses.exploring import plots
from workbench.base import text
from workbench.base.chart import Bars
from workbench.base.metrics import METRICS
from workbench.deploy.readiness import Readiness
from workbench.deploy.report.data import ReportData
from workbench.deploy.report.markup import Html, bullets, paragraph, prose, section, table, tag
from workbench.deploy.report.svg import figure, gallery
from workbench.deploy.results import SPEED
from workbench.estimators.preparation import EVERY_MODEL_GETS
from workbench.estimators.steps.building import needs_history
from workbench.sources.formats import cell_text
from workbench.training.run import Entry

OPEN_COLUMNS = 15
VERDICTS = {"met": "met", "missed": "missed", "inconclusive": "undecided"}


def goal_section(report: ReportData) -> Html | None:
    card, goal, metric = report.card, report.context.recipe.goal, METRICS[report.card.metric]
    better = "Higher" if metric.greater_is_better else "Lower"
    asked = {
        "Task": card.task,
        "Target": goal.target if card.task.supervised else None,
        "Positive class": card.classes[1] if len(card.classes) == 2 else None,
        "Judged by": f"{metric.label}. {metric.line} {better} is better.",
        "Rows belong together by": goal.group,
        "Rows are ordered by": goal.time,
    }
    ready = Readiness(
        *(goal, report.run, card.model, card, report.holdout),
        *(report.result(SPEED, stamp=card.stamp), report.findings),
    )
    facts = [
        (
            fact.name,
            fact.found,
            fact.goal,
            tag("b", VERDICTS[fact.verdict], kind=fact.verdict)
            if fact.verdict and fact.goal
            else "",
        )
        for fact in ready.facts()
    ]
    has_goals = any(fact[2] for fact in facts)
    return section(
        "The goal",
        table(["", ""], [(name, value) for name, value in asked.items() if value]),
        table(["", "Found", "Goal" * has_goals, ""], facts),
    )


def data_section(report: ReportData) -> Html | None:
    card, rows = report.card, report.rows
    name, target = Path(report.context.recipe.data.path).name, card.context.target
    read = report.attempt(lambda: report.context.table)
    roles = dict.fromkeys(card.columns, "input") | {target or "": "target"}
    columns = table(
        ["Column", "Kind", "Role", "Empty", "Values"],
        [
            (
                n,
                f.kind,
                roles.get(n, "not used"),
                text.percent(rows[n].isna().mean()),
                _values(rows[n]),
            )
            for n, f in card.formats.items()
        ],
        numbers=[3],
    )
    if len(card.formats) > OPEN_COLUMNS:
        columns = tag("details", tag("summary", f"All {len(card.formats):,} columns"), columns)
    sample = f" The figures below come from a random {len(rows):,}." * (len(rows) < card.rows)
    return section(
        "The data",
        paragraph(
            f"The model learnt from {text.count(card.rows, 'row')} of `{name}`, and reads "
            f"{len(card.columns):,} of its {len(card.formats):,} columns.{sample}"
        ),
        bullets([*(read.notes if read and read.digest == card.digest else ()), *report.run.notes]),
        gallery(_target_figure(report, rows[target])) if target and card.task.supervised else None,
        columns,
    )


def _values(column: pd.Series) -> str:
    known = column.dropna()
    if known.empty or not plots.is_quantity(known):
        return f"{known.nunique():,} different"
    write = cell_text if known.dtype.kind == "M" else text.number
    return f"{write(known.min())} to {write(known.max())}"


def _target_figure(report: ReportData, target: pd.Series) -> Html | None:
    if not report.card.classes:
        return figure(plots.histogram(target), "The target.", "How its values are spread.")
    sizes = plots.as_levels(target, plots.MOST_LEVELS).value_counts()
    bars = Bars(labels=list(sizes.index), values=sizes.tolist(), value_label="rows")
    return figure(bars, "The target.", "The size of each class.")


def steps_section(report: ReportData) -> Html | None:
    steps = report.context.recipe.steps
    items = [
        tag("li", tag("b", step.title), " ", step.summary(), tag("div", step.does, kind="quiet"))
        for step in steps
    ]
    return section(
        "How it was prepared",
        tag("ol", *items) if steps else paragraph("No steps were added."),
        paragraph(
            f"Each model then got the preparation that it needs. {EVERY_MODEL_GETS} Whatever is "
            "learnt from rows was learnt afresh in every fold, never from the rows being scored."
        ),
    )


def race_section(report: ReportData) -> Html | None:
    run, card, metric = report.run, report.card, METRICS[report.run.metric]

    def row(entry: Entry) -> list[object]:
        name = tag("b", entry.model) if entry.model == card.model else entry.model
        if entry.status != "done":
            return [name, "", "", "", prose(f"{entry.status}. {entry.error or ''}")]
        reach = f"{text.score(entry.low)} to {text.score(entry.high)}" * isfinite(entry.low)
        standing = "best" if entry.model == run.best else "ties with the best" * entry.tied
        remark = ", ".join(filter(None, ["saved" * (entry.model == card.model), standing]))
        return [name, text.score(entry.score), reach, text.duration(entry.seconds), remark]

    weights = ", ".join(f"{w:.0%} {n}" for n, w in run.entry(card.model).weights.items())
    folds = (
        "Every model was scored on rows that it did not train on, in "
        f"{text.count(run.folds, 'fold')} of {run.rows_used:,} rows. "
        "The baseline ignores every column."
    )
    return section(
        "The models that were tried",
        paragraph(folds) if run.folds else None,
        table(
            ["Model", metric.label, "95% interval", "Time", ""],
            map(row, run.leaderboard),
            [1, 2, 3],
        ),
        paragraph(f"The blend is a weighted average: {weights}.") if weights else None,
        paragraph(
            f"{run.simplest_tied} is the simplest model that is not clearly worse than the best."
        )
        if run.simplest_tied
        else None,
    )


def findings_section(report: ReportData) -> Html | None:
    findings, dismissed = report.findings, report.context.recipe.dismissed
    articles = [
        tag(
            "article",
            tag("p", tag("b", f"{finding.severity.capitalize()}: {finding.check}")),
            paragraph(finding.message),
            paragraph(finding.why, "quiet"),
            paragraph(f"Suggested: {finding.fix.label}", "quiet") if finding.fix else None,
            figure(finding.figure, "The evidence."),
            kind=finding.severity,
        )
        for finding in findings or []
    ]
    none = "The checks could not be run." if findings is None else "No finding is open."
    return section(
        "What the checks found",
        *(articles or [paragraph(none)]),
        paragraph(f"Dismissed by the author: {', '.join(dismissed)}.", "quiet")
        if dismissed
        else None,
    )


def limits_section(report: ReportData) -> Html | None:
    card = report.card
    versions = ", ".join(f"{name} {number}" for name, number in card.versions.items())
    seed = report.context.recipe.validation.seed
    record = f"Seed {seed}. {versions}. SHA-256 of the training file: {card.digest}."
    return section("Limits", bullets(_limits(report)), paragraph(record, "quiet"))


def _limits(report: ReportData) -> Iterator[str]:
    card, run, recipe = report.card, report.run, report.context.recipe
    yield (
        "The scores hold for rows like the training rows. A row beyond their range, or with a new "
        "category, is flagged as out of domain and deserves less trust."
    )
    if not card.task.supervised:
        yield "Segments are a summary, not a fact: other columns or scales give other segments."
    else:
        yield "The model finds what goes together. It does not show that one thing causes another."
        if card.refitted:
            yield (
                "The scores describe the evaluated model. The saved one was trained the same way "
                f"on all {card.rows:,} rows, so no row is left to score it on."
            )
        if report.holdout is None:
            yield "No holdout has been scored, and the best of several scores is a little too good."
        elif (scored := models_scored(report.context.home)) > 1:
            yield f"{scored} models have been scored on the holdout. Choosing among them flatters."
        if not recipe.goal.time:
            yield "Validation took no account of time, so it says little about a changing future."
    if run.rows_used < run.rows:
        yield f"The race ran on a sample: {run.rows_used:,} of {run.rows:,} training rows."
    if card.intervals:
        yield "The 90% intervals are approximate, and hold on average rather than for each row."
    if needs_history(recipe.steps):
        yield "A prediction depends on earlier rows, so new files must bring their history."
    yield from (f"Part of this report is missing. {gap}" for gap in report.gaps)
