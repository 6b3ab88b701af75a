"""The parts of the report on how good the model is, from the results of the Evaluate stage."""

from collections.abc import Iterator
from math import isfinite
from typing import Any

from workbench.analyses.evaluation.explanations import DEPENDENCE, PERMUTATION
from workbench.analyses.evaluation.results import CONFUSION, CURVES, FIT, SCORES, SLICES, Scores
from workbench.analyses.segments.results import SEGMENTS, sweep_chart
from workbench.base import text
from workbench.base.chart import Chart, Series
from workbench.base.metrics import METRICS
from workbench.base.uncertainty import Estimate
from workbench.deploy.report.data import ReportData
from workbench.deploy.report.markup import Html, bullets, paragraph, section, table, tag
from workbench.deploy.report.svg import figure, gallery
from workbench.training.clustering.names import segment_names

MOST_MATRIX_CLASSES = 10
MOST_CURVES, MOST_SLICES, MOST_TRAITS = 4, 5, 10
GOAL_SENTENCES = {
    "met": "That meets the goal of {}.",
    "missed": "That misses the goal of {}.",
    "inconclusive": "The rows are too few to tell whether that meets the goal of {}.",
}


def lead(report: ReportData) -> Html:
    """The result in two or three sentences."""
    card, goal, metric = report.card, report.context.recipe.goal, METRICS[report.card.metric]
    if not card.task.supervised:
        return paragraph(
            f"{card.model} sorts the rows into {text.count(card.segments, 'segment')}, with a "
            f"silhouette of {text.score(card.score)}. {metric.line}",
            "lead",
        )
    held = report.holdout if report.holdout and card.metric in report.holdout.scores else None
    scores = held or report.result(SCORES)
    if scores is None or card.metric not in scores.scores:
        return paragraph(f"Out of fold, its {metric.label} is {text.score(card.score)}.", "lead")
    where = "set aside from the start" if held else "that it did not train on"
    sentences = [
        f"On {text.count(scores.rows, 'row')} {where}, the model ({card.model}) has "
        f"{metric.label} {_estimate(scores.scores[card.metric], '95% interval ')}."
    ]
    if card.metric in scores.baseline:
        sentences.append(f"Ignoring every column gives {text.score(scores.baseline[card.metric])}.")
    if verdict := scores.verdict(goal):
        sentences.append(GOAL_SENTENCES[verdict].format(text.number(goal.success)))
    if grave := sum(finding.severity != "info" for finding in report.findings or []):
        sentences.append(f"The checks raised {text.count(grave, 'concern')}; see below.")
    return paragraph(" ".join(sentences), f"lead {verdict or ''}")


def _estimate(found: Estimate | None, words: str = "") -> str:
    if found is None:
        return ""
    reach = f" ({words}{text.score(found.low)} to {text.score(found.high)})"
    return text.score(found.value) + reach * isfinite(found.low)


def scores_section(report: ReportData) -> Html | None:
    if (raced := report.result(SCORES)) is None:
        return None
    held = report.holdout or Scores(metric=raced.metric)
    rows = [
        [
            tag(
                "span",
                METRICS[name].label,
                tag("div", raced.unreliable.get(name) or METRICS[name].line, kind="quiet"),
            ),
            *(_estimate(found), _estimate(held.scores.get(name))),
            text.score(raced.baseline.get(name)),
        ]
        for name, found in raced.scores.items()
    ]
    on: dict[str, Any] = {"holdout": True} if held.scores else {}
    details = _classes(report, on) if report.card.classes else _numbers(report, on)
    return section(
        "How good it is",
        paragraph(
            "Out of fold, each training row is predicted by a model that did not see it. The "
            "holdout is set aside before any model is tried. Brackets hold 95% intervals.",
            "quiet",
        ),
        table(["", "Out of fold", "Holdout" * bool(on), "Baseline"], rows, [1, 2, 3]),
        paragraph(
            f"What follows describes the {'holdout' if on else 'out-of-fold'} rows.", "quiet"
        ),
        *details,
        *_weak_slices(report),
    )


def _numbers(report: ReportData, on: dict[str, Any]) -> Iterator[Html | None]:
    if fit := report.result(FIT, **on):
        yield gallery(
            figure(
                fit.actual, "Actual against predicted.", "A perfect model lies on the diagonal."
            ),
            figure(
                next(iter(fit.residuals), None), "Errors.", "They should scatter evenly about zero."
            ),
        )
        yield paragraph(
            f"Each prediction comes with a 90% interval, and {text.percent(fit.coverage.value)} of "
            f"these {fit.rows:,} rows lie inside theirs."
        )


def _classes(report: ReportData, on: dict[str, Any]) -> Iterator[Html | None]:
    if found := report.result(CONFUSION, **on):
        if found.threshold is not None:
            positive, least = report.card.classes[1], text.number(found.threshold, 3)
            yield paragraph(f"A row is called `{positive}` when its chance is {least} or more.")
        shown = found.classes if len(found.classes) <= MOST_MATRIX_CLASSES else []
        header = ["Actual", *(f"Called {each.label}" for each in shown), "Recall", "Precision"]
        rows = [
            [
                each.label,
                *(
                    tag("b" if k == at else "span", f"{n:,}")
                    for k, n in enumerate(counts[: len(shown)])
                ),
                text.percent(each.recall),
                text.percent(each.precision),
            ]
            for at, (each, counts) in enumerate(zip(found.classes, found.counts, strict=True))
        ]
        yield table(header, rows, range(1, len(header)))
    curves = report.result(CURVES, **on)
    if curves and len(report.card.classes) == 2 and curves.classes:
        one = curves.classes[0]
        yield gallery(
            figure(one.roc, "ROC.", "The nearer the top left corner, the better."),
            figure(
                one.precision_recall, "Precision and recall.", "Finding more costs false alarms."
            ),
            figure(one.calibration, "Calibration.", "On the diagonal, chances are honest."),
            figure(one.gains, "Gains.", "What acting on the likeliest rows first would find."),
        )
    elif curves:
        yield gallery(
            *(
                figure(
                    one.roc, f"ROC for {one.label}.", f"AUC {text.score(one.auc)} against the rest."
                )
                for one in curves.classes[:MOST_CURVES]
            )
        )


def _weak_slices(report: ReportData) -> Iterator[Html | None]:
    found = report.result(SLICES)
    if found and (sure := [each for each in found.slices if each.sure][:MOST_SLICES]):
        yield tag("h3", "Where it is weakest, out of fold")
        rows = [(each.rule, f"{each.rows:,}", f"{text.number(each.ratio, 2)} ×") for each in sure]
        yield table(["Rows where", "Rows", "Error against the rest"], rows, [1, 2])


def reliance_section(report: ReportData) -> Html | None:
    ranking, dependence = report.result(PERMUTATION), report.result(DEPENDENCE)
    shuffled = "How much worse the model does on unseen rows when a column is shuffled."
    curves = dependence.curves[:MOST_CURVES] if dependence else []
    return section(
        "What it relies on",
        gallery(
            figure(ranking.bars(15), "Importance.", shuffled, wide=True)
            if ranking and ranking.weights
            else None,
            *(
                figure(each.figure, f"{each.column}.", "The mean prediction as it varies.")
                for each in curves
            ),
        ),
    )


def segments_section(report: ReportData) -> Html | None:
    if (found := report.result(SEGMENTS)) is None:
        return None
    names = segment_names(report.context.recipe, found.k)
    named = list(zip(names, found.segments, strict=True))
    scatter = Chart(
        series=[Series(kind="points", x=each.x, y=each.y, label=name) for name, each in named],
        x_label=found.axes[0],
        y_label=found.axes[1],
    )
    shown = f"Two directions that hold {text.percent(found.variance_shown)} of the variation."
    traits = [
        [column.name, column.overall.typical, *(trait.typical for trait in column.traits)]
        for column in found.columns[:MOST_TRAITS]
    ]
    rules = [
        (" and ".join(rule.conditions), names[rule.segment], text.percent(rule.purity))
        for rule in found.rules
    ]
    return section(
        "The segments",
        table(
            ["Segment", "Rows", "Share", "What sets it apart"],
            [(name, f"{s.rows:,}", text.percent(s.share), s.summary) for name, s in named],
            [1, 2],
        ),
        gallery(
            figure(scatter, "A map of the rows.", shown),
            figure(
                sweep_chart(found.sweep) if len(found.sweep) > 1 else None,
                "Other numbers of segments.",
                "Higher is better for both.",
            ),
        ),
        tag("h3", "Typical values"),
        table(["Column", "All rows", *names], traits, range(1, found.k + 2)),
        tag("h3", f"Rules of thumb, which agree on {text.percent(found.agreement)} of rows"),
        table(["If", "Then", "Right for"], rules, [2]),
        bullets(found.notes),
    )
