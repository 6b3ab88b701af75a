"""Putting the report together."""

from importlib.resources import files
from pathlib import Path

from workbench.deploy.destination import check_destination
from workbench.deploy.report import evidence, story
from workbench.deploy.report.dossier import Dossier
from workbench.deploy.report.markup import Html, joined, paragraph, tag
from workbench.deploy.results import Exported
from workbench.files import write_text
from workbench.jobs.context import Context
from workbench.text import byte_size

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
    dossier = Dossier.of(context)
    write_text(path, report_html(dossier))
    summary = f"Wrote the report to {out} ({byte_size(path.stat().st_size)})."
    summary += f" Part of it is missing: {dossier.gaps[0]}" if dossier.gaps else ""
    return Exported(stamp=dossier.card.stamp, out=out, summary=summary)


def report_html(dossier: Dossier) -> str:
    card, recipe = dossier.card, dossier.context.recipe
    name = Path(recipe.data.path).name
    if card.task == "clustering":
        title, results = f"Segments of {name}", [evidence.segments_section]
    else:
        title = f"Predicting {recipe.goal.target}"
        results = [evidence.scores_section, evidence.reliance_section]
    sections = [
        *(story.goal_section, *results, story.findings_section),
        *(story.data_section, story.steps_section, story.race_section, story.limits_section),
    ]
    title = recipe.goal.question or title
    style = Html(files(__package__).joinpath("report.css").read_text(encoding="utf-8"))
    body = tag(
        "body",
        tag("h1", title),
        paragraph(f"{name} · {card.summary} · {card.saved[:10]}", "quiet"),
        evidence.lead(dossier),
        *(write(dossier) for write in sections),
    )
    return f"{PREAMBLE}{joined([tag('title', title), tag('style', style), body])}\n</html>\n"
