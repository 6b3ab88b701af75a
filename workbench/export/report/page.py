"""A report as one HTML file, and the page that any task gets from its run and its sections."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from jinja2 import Environment, PackageLoader, StrictUndefined

from workbench.base import text
from workbench.base.chart import Figure
from workbench.base.errors import WorkbenchError
from workbench.base.file_kinds import HTML_FILE
from workbench.base.findings import Finding
from workbench.base.metrics import METRICS
from workbench.base.project import on_files_of
from workbench.deploy.card import SavedModel
from workbench.deploy.destination import Destination
from workbench.estimators.preparation import EVERY_MODEL_GETS
from workbench.evaluate import holdout_ledger
from workbench.evaluate.scores import Scores
from workbench.export.exported import Exported
from workbench.export.report.drawing import draw
from workbench.models.run import Run, load_run
from workbench.problem.context import Context

T = TypeVar("T")


@dataclass(frozen=True)
class Page:
    html: str
    stamp: str  # of the model
    omissions: Sequence[str] = ()  # why a part of it is missing


@dataclass(frozen=True)
class Section:
    """A heading and what stands under it. The first row of the `table` is its header.

    A `headline` opens the page.
    """

    title: str
    text: Sequence[str] = ()
    table: Sequence[Sequence[str]] = ()
    figures: Sequence[tuple[str, Figure]] = ()  # each with its title
    headline: str = ""


def _visible(value: object) -> object:
    """What a macro returns is markup already; anything else may hold control characters."""
    return value if hasattr(value, "__html__") else text.safe(value)


TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_visible,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.globals.update(draw=draw, METRICS=METRICS, EVERY_MODEL_GETS=EVERY_MODEL_GETS)
TEMPLATES.tests.update(finite=math.isfinite)
TEMPLATES.filters.update(
    counted=text.count,
    duration=text.duration,
    number=text.number,
    percent=text.percent,
    score=text.score,
    split_at_backticks=re.compile("`([^`]+)`").split,
)


def write_page(context: Context, out: str, make: Callable[[Context], Page]) -> Exported:
    """A path that may not be written is refused before the page is made."""
    destination = Destination(Path(out), HTML_FILE, context.project, context.recipe)
    page = make(context)
    destination.write_text(page.html)
    summary = f"Wrote the report to {out} ({text.byte_size(Path(out).stat().st_size)})."
    if page.omissions:
        summary += f" Part of it is missing: {page.omissions[0]}"
    return Exported(stamp=page.stamp, out=out, summary=summary)


def run_page(
    current: Context,
    card: SavedModel,
    holdout: Callable[[Context, str, str], Scores],
    sections: Callable[[Context, Run, str], list[Section]],
    findings: Callable[[Context, Run], list[Finding]],
    attempts: Section | None,
) -> Page:
    """It describes the saved model under its own recipe, and reveals no holdout."""
    project, now = current.home, current.recipe
    run = load_run(project, card.run)
    changes: dict[str, object] = {"dismissed": now.dismissed, "goal.question": now.goal.question}
    changes["output"] = now.output.model_dump()
    recipe = on_files_of(run.recorded_recipe(project), now).edit(changes)
    if (now.goal.target, now.goal.metric) == (recipe.goal.target, recipe.goal.metric):
        recipe = recipe.edit({"goal.success": now.goal.success})
    if run.chosen(recipe) != card.model:
        recipe = recipe.edit({"models.use": card.model})
    context, omissions = current.with_recipe(recipe), list[str]()

    def attempt(work: Callable[[], T]) -> T | None:
        try:
            return work()
        except WorkbenchError as error:
            if str(error) not in omissions:
                omissions.append(str(error))
            return None

    revealed = run.holdout_rows and holdout_ledger.is_revealed(project, run, card.model)
    html = TEMPLATES.get_template("run.html").render(
        card=card,
        run=run,
        recipe=recipe,
        file_name=Path(recipe.data.path).name,
        holdout=attempt(lambda: holdout(context, run.id, card.model)) if revealed else None,
        sections=attempt(lambda: sections(context, run, card.model)) or [],
        findings=attempt(lambda: findings(context, run)),
        models_scored=holdout_ledger.models_scored(project),
        omissions=omissions,
        attempts=attempts,
    )
    return Page(html, card.stamp, omissions)
