"""The lines around a view: the stages, the project in brief, and the list of views."""

from typing import TYPE_CHECKING

from rich.text import Text

from screens.metrics import headline
from screens.style import ACCENT, CURSOR, GOOD, QUIET, STRONG, WARNING, fitted, line, spread, styled
from workbench.base.metrics import METRICS
from workbench.base.text import number

if TYPE_CHECKING:
    from screens.view import View
    from screens.workspace import Workspace


def stage_tabs(workspace: "Workspace", width: int) -> Text:
    tabs = Text()
    for position, stage in enumerate(workspace.stages.values(), 1):
        label = f"{position} {stage.title}"
        if stage.name == workspace.stage.name:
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


def project_line(workspace: "Workspace", width: int) -> Text:
    store = workspace.store
    goal, run = store.recipe.goal, store.run
    rows, columns = store.table.rows, store.table.frame.shape[1]
    name, target = styled(store.table.path.name), styled(goal.target or "?")
    job = styled(store.task.verb, QUIET)
    if store.task.has_target:
        job = line(job, " ", target)
    size = f"  {rows:,} × {columns:,}{', sampled' if store.table.sample else ''}  "
    name = fitted(name, min(name.cell_len, width // 4))
    left = line(" ", name, ("  read-only  ", WARNING) if store.read_only else (size, QUIET), job)
    right = workspace.screens.headline(store)
    if run and run.best:
        metric, entry = METRICS[run.metric], run.entry(run.chosen(store.recipe))
        right = headline(metric, entry.estimate)
        if not store.is_fresh(run):
            right.append(" stale", WARNING)
        elif goal.success is not None and left.cell_len + right.cell_len < width - 14:
            sign = "≥" if metric.greater_is_better else "≤"
            right = line((f"goal {sign} {number(goal.success)}  ", QUIET), right)
    if left.cell_len + right.cell_len > width - 2 and not (store.read_only or store.table.sample):
        left = line(" ", name, "  ", job)  # the size gives way before the target does
    return spread(left, right, width - 1)


def _listed(workspace: "Workspace", height: int) -> list[tuple[str, type["View"] | None]]:
    """The list's lines and the view of each, scrolled so that the current one is in sight."""
    lines: list[tuple[str, type[View] | None]] = []
    current = type(workspace.view)
    for entry in workspace.listed:
        if current in entry.views and len(entry.views) > 1:
            lines += [(entry.title, None), *((f" {view.TITLE}", view) for view in entry.views)]
        else:
            lines.append((entry.title, entry.views[0]))
    position = next((k for k, (_, view) in enumerate(lines) if view is current), 0)
    return lines[max(position - height + 1, 0) :]


def click_view(workspace: "Workspace", x: int, y: int, height: int) -> None:
    lines = _listed(workspace, height)
    if 0 <= y < len(lines) and (view := lines[y][1]):
        workspace.go_to(view)
    elif y == height - 1 and workspace.unlisted:
        workspace.navigation.more_views()


def view_list(workspace: "Workspace", width: int, height: int) -> list[Text]:
    lines = [
        styled(fitted(Text(f"▸{label}"), width), CURSOR)
        if view is type(workspace.view)
        else Text(f" {label}", "" if view else STRONG)
        for label, view in _listed(workspace, height)
    ]
    if (unlisted := workspace.unlisted) and len(lines) < height:
        lines += [Text()] * (height - len(lines) - 1)
        lines.append(line(" ", (".", ACCENT), (f" for {len(unlisted)} more", QUIET)))
    return lines
