"""Putting the report together."""

from importlib.resources import files
from pathlib import Path

from workbench.base.files import write_text
from workbench.base.text import byte_size
from workbench.deploy.destination import check_destination
from workbench.deploy.report import evidence, sections
from workbench.deploy.report.data import ReportData
from workbench.deploy.report.markup import Html, joined, paragraph, tag
from workbench.deploy.results import Exported
from workbench.training.context import Context

# The policy lets the page load nothing and run nothing, whatever text the table held.
PREAMBLE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
"""


def export_report(context: Context, out: str) -> Exported:
    path = Path(out)
    check_destination(path, context.home, context.recipe)
    report = ReportData.of(context)
    write_text(path, report_html(report))
    summary = f"Wrote the report to {out} ({byte_size(path.stat().st_size)})."
    summary += f" Part of it is missing: {report.gaps[0]}" if report.gaps else ""
    return Exported(stamp=report.card.stamp, out=out, summary=summary)


def report_html(report: ReportData) -> str:
    card, recipe = report.card, report.context.recipe
    name = Path(recipe.data.path).name
    if not card.task.supervised:
        title, results = f"Segments of {name}", [evidence.segments_section]
    else:
        title = f"Predicting {recipe.goal.target}"
        results = [evidence.scores_section, evidence.reliance_section]
    parts = [
        *(sections.goal_section, *results, sections.findings_section),
        *(
            sections.data_section,
            sections.steps_section,
            sections.race_section,
            sections.limits_section,
        ),
    ]
    title = recipe.goal.question or title
    style = Html(files(__package__).joinpath("report.css").read_text(encoding="utf-8"))
    body = tag(
        "body",
        tag("h1", title),
        paragraph(f"{name} · {card.summary} · {card.saved[:10]}", "quiet"),
        evidence.lead(report),
        *(write(report) for write in parts),
    )
    return f"{PREAMBLE}{joined([tag('title', title), tag('style', style), body])}\n</html>\n"
