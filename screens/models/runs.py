"""Earlier runs, what differed in each, and the way back to one."""

from textual.widget import Widget

from screens.actions import action
from screens.background import Waiting
from screens.style import QUIET, styled
from screens.view import View
from screens.widgets.cells import Cell, Column
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.differences import differences
from workbench.base.errors import WorkbenchError
from workbench.base.metrics import METRICS
from workbench.base.text import score
from workbench.models.run import Run


class RunsView(View):
    TITLE = "Runs"
    HELP = """Every race of this project, newest first, with what changed since the one before it.
    ● marks the run in use. Restoring a run brings back its recipe and its models, and can be
    undone.

    Scores compare only if the rows, folds and metric are the same."""

    def build(self) -> list[Widget]:
        self.rows = Rows()
        self.detail = Prose(classes="ruled detail")
        return [self.rows, self.detail]

    def show(self) -> None:
        runs = self.store.runs
        if not runs:
            raise Waiting("There is no run yet.\nPress Tab for Race, then Enter.")
        rows = [
            self._cells(run, before) for run, before in zip(runs, [*runs[1:], None], strict=True)
        ]
        columns = [Column("Run"), Column("Best", optional=True), Column("Score", True)]
        self.rows.show([*columns, "What changed"], rows, [run.id for run in runs])
        if self.rows.index is not None:
            run = runs[self.rows.index]
            back = differences(self.store.project.portable(self.store.recipe).plain(), run.recipe)
            self.detail.show(
                f"Restoring changes {'; '.join(back)}" if back else "This is the current recipe.",
                None if run.source == self.store.source else "It read the table differently.",
                styled(f"Started {run.started[:16].replace('T', ' ')} UTC", QUIET),
            )

    def _cells(self, run: Run, before: Run | None) -> list[Cell]:
        changed = differences(before.recipe, run.recipe) if before else ["first run"]
        best = f"{METRICS[run.metric].label} {score(run.done[0].score)}" if run.done else ""
        name = f"{run.id} ●" if run is self.store.run else run.id
        return [name, run.best, best, "; ".join(changed) or "nothing"]

    @action("enter", "restore this run", footer="restore")
    def restore(self) -> None:
        if self.rows.index is None:
            raise WorkbenchError("There is no run to restore.")
        run = self.store.runs[self.rows.index]
        self.store.restore(run)
        self.shell.say(f"Run {run.id} is back. u undoes this.")
