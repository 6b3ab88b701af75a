"""Earlier runs, what differed in each, and the way back to one."""

from textual.widget import Widget

from screens.actions import action
from screens.background import Waiting
from screens.style import QUIET, WARNING, line, styled
from screens.view import View
from screens.widgets.cells import Cell, Column
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.differences import differences
from workbench.base.errors import WorkbenchError
from workbench.base.metrics import METRICS
from workbench.base.text import score
from workbench.models.leaderboard import are_comparable
from workbench.models.run import Run


class RunsView(View):
    TITLE = "Runs"
    HELP = """Every race of this project, newest first, with what changed since the one before it.
    ● marks the run in use. Restoring a run brings back its recipe and its models, and can be
    undone.

    The score is that of the model which Evaluate and Deploy would use. ≠ marks one that cannot be
    compared with the run in use: a filter or a query changed the rows, or the target, the metric
    or the kind of split is another."""

    def build(self) -> list[Widget]:
        self.rows = Rows()
        self.detail = Prose(classes="ruled detail")
        return [self.rows, self.detail]

    def show(self) -> None:
        runs, used = self.store.runs, self.store.run
        if used is None:
            raise Waiting("There is no run yet.\nPress Tab for Race, then Enter.")
        pairs = zip(runs, [*runs[1:], None], strict=True)
        rows = [self._cells(run, before, used) for run, before in pairs]
        columns = [Column("Run"), Column("Model", optional=True), Column("Score", True)]
        self.rows.show([*columns, "What changed"], rows, [run.id for run in runs])
        if self.rows.index is not None:
            run = runs[self.rows.index]
            back = differences(self.store.project.portable(self.store.recipe).plain(), run.recipe)
            apart = f"≠ Not comparable with run {used.id}: other rows, targets or metric."
            has_apart = not all(are_comparable(each, used) for each in runs)
            self.detail.show(
                styled(apart, WARNING) if has_apart else None,
                f"Restoring changes {'; '.join(back)}" if back else "This is the current recipe.",
                None if run.source == self.store.source else "It read the table differently.",
                styled(f"Started {run.started[:16].replace('T', ' ')} UTC", QUIET),
            )

    def _cells(self, run: Run, before: Run | None, used: Run) -> list[Cell]:
        changed = differences(before.recipe, run.recipe) if before else ["first run"]
        name = f"{run.id} ●" if run is used else run.id
        return [name, *self._outcome(run, used), "; ".join(changed) or "nothing"]

    def _outcome(self, run: Run, used: Run) -> list[Cell]:
        if not run.done:
            return [None, ""]
        recipe = self.store.recipe if run is used else run.recorded_recipe(self.store.project)
        entry = run.entry(run.chosen(recipe))
        figure = f"{METRICS[run.metric].label} {score(entry.score)}"
        if are_comparable(run, used):
            return [entry.model, figure]
        return [entry.model, line(("≠ ", WARNING), (figure, QUIET))]

    @action("enter", "restore this run", footer="restore")
    def restore(self) -> None:
        if self.rows.index is None:
            raise WorkbenchError("There is no run to restore.")
        run = self.store.runs[self.rows.index]
        self.store.restore(run)
        self.shell.say(f"Run {run.id} is back. u undoes this.")
