"""The attempts of a project side by side, and the way back to one."""

from itertools import pairwise

from rich.text import Text
from textual.widget import Widget

from screens.actions import action
from screens.background import Waiting
from screens.dialogs.ask import Ask
from screens.style import QUIET, WARNING, line, styled
from screens.view import View
from screens.widgets.cells import Cell, Column
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.differences import differences
from workbench.base.errors import WorkbenchError
from workbench.base.metrics import METRICS
from workbench.evaluate.attempts import (
    Attempt,
    Standings,
    attempts,
    difference_words,
    score_words,
    shared_metric,
)
from workbench.models.run import Run
from workbench.store import Store
from workbench.tasks.catalog import RACE, STANDINGS, standings_version


class RunsView(View):
    TITLE = "Runs"
    COVERS = ("attempts", "experiments", "history", "name a run")
    HELP = """Every race of this project, newest first, with what changed since the one before it.
    ● marks the run in use. Restoring a run brings back its recipe and its models, and can be
    undone. A name or a note is changed by giving it again.

    The score is that of the model which the run would save, in today's metric. Its difference from
    the best is paired row by row, with the margin of a 95% interval. A tie is a difference that
    these rows cannot tell from none.

    A run that was scored on other rows, as after a filter, is not comparable and never the best.
    The best of many tries is partly the luckiest, so expect it to do a little worse on new rows."""

    @classmethod
    def is_listed(cls, store: Store) -> bool:
        return len(store.runs) > 1

    def build(self) -> list[Widget]:
        self.luck = Prose()
        self.rows = Rows()
        self.detail = Prose(classes="ruled detail")
        return [self.luck, self.rows, self.detail]

    def show(self) -> None:
        if not (runs := self.store.runs):
            raise Waiting("There is no run yet.\nPress Tab for Race, then Enter.")
        found, waiting = self._standings()
        listed, best = attempts(runs, found), found.best if found else None
        metric = shared_metric(listed)
        alone = "Change a step or a model and race again, to see which does better."
        hint = waiting or (alone if len(runs) == 1 else "")
        self.luck.show(*(found.notes if found else ()), styled(hint, QUIET) if hint else None)
        columns = [
            Column("Run", right=True),
            Column("Name, or what changed"),
            Column("Model", optional=True),
            Column(METRICS[metric].label, right=True),
            Column("From the best", right=True),
        ]
        briefs = [*(differences(a.recipe, b.recipe, brief=True) for b, a in pairwise(runs)), []]
        rows = [
            self._cells(each, brief, metric, best)
            for each, brief in zip(listed, briefs, strict=True)
        ]
        self.rows.show(columns, rows, [each.id for each in listed])
        if self.rows.index is not None:
            self.detail.show(*self._about(listed[self.rows.index], runs[self.rows.index]))

    def _standings(self) -> tuple[Standings | None, str]:
        """The list is of use before its scores are there."""
        if self.store.slot(RACE).job:
            return None, "The runs are compared once the race has ended."
        try:
            return self.need(STANDINGS, version=standings_version(self.store.runs)), ""
        except Waiting as waiting:
            return None, str(waiting).replace("\n", " ")

    def _cells(self, each: Attempt, brief: list[str], metric: str, best: str | None) -> list[Cell]:
        used = self.store.run
        style = QUIET if each.why_not else "bold" if each.id == best else ""
        return [
            f"● {each.id}" if used and each.id == used.id else each.id,
            each.given_name or styled("; ".join(brief) or self._changes(each), QUIET),
            each.model,
            styled(score_words(each, metric), style),
            styled(difference_words(each, best), WARNING if each.why_not else style),
        ]

    def _changes(self, each: Attempt) -> str:
        is_first = each.id == self.store.runs[-1].id
        return "; ".join(each.changed) or ("first run" if is_first else "nothing")

    def _about(self, each: Attempt, run: Run) -> list[Text | str | None]:
        started = f"Started {run.started[:16].replace('T', ' ')} UTC"
        back = differences(self.store.project.portable(self.store.recipe).plain(), run.recipe)
        return [
            styled(f"Not comparable. {each.why_not}", WARNING) if each.why_not else None,
            line(("Note: ", QUIET), each.note) if each.note else None,
            line(("Changed: ", QUIET), self._changes(each)),
            line(("Restoring changes: ", QUIET), "; ".join(back)) if back else None,
            styled(f"{started}; saves {each.model}." if each.model else f"{started}.", QUIET),
        ]

    @property
    def selected(self) -> Run:
        if self.rows.index is None:
            raise WorkbenchError("There is no run here.")
        return self.store.runs[self.rows.index]

    @action("enter", "restore this run", footer="restore")
    def restore(self) -> None:
        run = self.selected
        self.store.restore(run)
        self.shell.say(f"Run {run.id} is back. u undoes this.")

    @action("a", "name this run", footer="name")
    def name_run(self) -> None:
        run = self.selected
        ask = Ask(f"Name run {run.id}", lambda name: self.store.label(run, name=name), run.name)
        self.shell.open(ask)

    @action("e", "write a note on this run", footer="note")
    def note_run(self) -> None:
        run = self.selected
        ask = Ask(f"Note on run {run.id}", lambda note: self.store.label(run, note=note), run.note)
        self.shell.open(ask)
