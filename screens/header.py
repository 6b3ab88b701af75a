"""The lines around a view: the stages, the project in brief, and the list of views."""

import math
from typing import TYPE_CHECKING

from rich.text import Text

from screens.style import ACCENT, CURSOR, GOOD, QUIET, STRONG, WARNING, fitted, line, spread, styled
from workbench.base.metrics import METRICS, Metric
from workbench.base.text import number, score
from workbench.evaluate.scores import SCORES
from workbench.store import Store
from workbench.tasks.audit.roles import audit_id
from workbench.tasks.audit.rows import SUMMARY

if TYPE_CHECKING:
    from screens.view import View
    from screens.workspace import Workspace


def stage_tabs(workspace: "Workspace", width: int) -> Text:
    tabs = Text()
    for position, stage in enumerate(workspace.stages.values(), 1):
        label = f"{position} {stage.title}"
        if stage is workspace.stage:
            tabs.append(f"[{label}] ", f"{STRONG} {ACCENT}")
        else:
            done = stage.name in workspace.place.views and stage.done(workspace.store)
            tabs.append_text(line(" ", label, ("✓" if done else " ", GOOD), " "))
    tabs.rstrip()
    badges = Text(" ").join(filter(None, (overlay.badge() for overlay in workspace.overlays)))
    return spread(tabs, badges, width)


def click_stage(workspace: "Workspace", x: int, y: int, height: int) -> None:
    for position, stage in enumerate(workspace.stages.values(), 1):
        x -= len(f"[{position} {stage.title}] ")
        if x < 0 and y == 0:
            workspace.go(stage.name)
            return


def project_line(store: Store, width: int) -> Text:
    goal, run = store.recipe.goal, store.run
    rows, columns = store.table.rows, store.table.frame.shape[1]
    name, target = styled(store.table.path.name), styled(goal.target or "?")
    verb = "audit " if store.recipe.audit else "forecast " if goal.forecasts else "predict "
    job = line((verb, QUIET), fitted(target, min(target.cell_len, width // 4)))
    size = f"  {rows:,} × {columns:,}{', sampled' if store.table.sample else ''}  "
    left = line(
        " ",
        fitted(name, min(name.cell_len, width // 4)),
        ("  read-only  ", WARNING) if store.read_only else (size, QUIET),
        ("find segments", QUIET) if not goal.supervised else job,
    )
    right = Text()
    if run and run.best:
        metric, entry = METRICS[run.metric], run.entry(run.chosen(store.recipe))
        right = _headline(metric, entry.score, entry.estimate.margin)
        if not store.is_fresh(run):
            right.append(" stale", WARNING)
        elif goal.success is not None and left.cell_len + right.cell_len < width - 14:
            sign = "≥" if metric.greater_is_better else "≤"
            right = line((f"goal {sign} {number(goal.success)}  ", QUIET), right)
    elif store.recipe.audit and (summary := store.slot(SUMMARY).value):
        model = summary.chosen(store.recipe)
        scores = store.slot(SCORES, run=audit_id(store.recipe), model=model).value
        if scores and (found := scores.scores.get(scores.metric)):
            right = _headline(METRICS[scores.metric], found.value, found.margin)
    return spread(left, right, width - 1)


def _headline(metric: Metric, value: float, margin: float) -> Text:
    within = "" if math.isnan(margin) else f" ±{number(margin, 2)}"
    return line((f"{metric.label} ", QUIET), score(value), (within, QUIET))


def _listed(workspace: "Workspace", height: int) -> list[type["View"]]:
    """From the first that there is room for."""
    views, current = workspace.stage.listed(workspace.store), type(workspace.view)
    return views[max(views.index(current) - height + 1, 0) if current in views else 0 :]


def click_view(workspace: "Workspace", x: int, y: int, height: int) -> None:
    for view in _listed(workspace, height)[y : y + 1] if y >= 0 else ():
        workspace.go_to(view)


def view_list(workspace: "Workspace", width: int, height: int) -> list[Text]:
    current = type(workspace.view)
    return [
        styled(fitted(Text(f"▸{view.TITLE}"), width), CURSOR)
        if view is current
        else Text(f" {view.TITLE}")
        for view in _listed(workspace, height)
    ]
