"""The trials of a search, live, with their plots."""

import math

from rich.text import Text
from textual.widget import Widget

from screens.actions import action
from screens.background import Waiting
from screens.metrics import direction
from screens.style import ERROR, GOOD, QUIET, WARNING, line, styled
from screens.view import View
from screens.widgets.cells import Cell, Column
from screens.widgets.plot import Plot
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from screens.widgets.split import Split
from workbench.base.errors import WorkbenchError
from workbench.base.metrics import METRICS
from workbench.base.text import duration, number, score
from workbench.estimators.models.catalog import models
from workbench.estimators.models.parameters import overridden
from workbench.models.tuning.search import SEARCH, UNFINISHED_SEARCH, tuned_name
from workbench.models.tuning.space import written_value
from workbench.models.tuning.trials import (
    Search,
    Trial,
    cross_fitted_score,
    edge_notes,
    parameter_chart,
    progress_chart,
    written_params,
)
from workbench.store import Store
from workbench.tasks.catalog import RACE


class TrialsView(View):
    TITLE = "Trials"
    HELP = """Every setting that the search has tried: those under way, then the best first. The
    plots show the best score so far, and the score against each parameter.

    The best score is a selection score: it was picked for its luck on these folds as well as for
    its merit. "Expect" leaves the luck out, by scoring each fold with the trial that the other
    folds would choose.

    Refitting races again with the best setting as a model of its own, and uses it in Evaluate and
    Deploy."""
    WATCHES = (*View.WATCHES, "jobs")

    def build(self) -> list[Widget]:
        self.rows = Rows(on_move=lambda: setattr(self, "_follow", False))
        self.plot, self.reading = Plot(classes="ruled"), Prose()
        self.plot.styles.height = "1.5fr"
        self.turn = 0  # which plot: best so far, each parameter, then none
        self._follow = True  # the cursor stays on the leader until the user moves it
        return [Split(self.rows, self.plot), self.reading]

    @classmethod
    def applies(cls, store: Store) -> bool:
        return store.recipe.tuning is not None

    @property
    def search(self) -> Search | None:
        slot = self.store.slot(SEARCH)
        return slot.value or slot.partial or self.store.slot(UNFINISHED_SEARCH).value

    @property
    def searching(self) -> bool:
        return self.store.key(SEARCH) in self.store.jobs

    @property
    def due(self) -> bool:
        search = self.search
        unfinished = search is None or search.best is None or search.ended < search.planned
        return unfinished and not self.searching

    @property
    def settled(self) -> bool:
        return not self.due and not self.searching

    def show(self) -> None:
        search, failure = self.search, self.store.slot(SEARCH).error
        if search is None:
            self.heading = self.aside = ""
            idle = f"{failure or 'This search has no trials yet.'}\nPress Enter to start it."
            raise Waiting("Starting the search…" if self.searching else idle)
        metric, best = METRICS[search.metric], search.best
        self.heading = f"{search.model}, {search.method}: {search.ended} of {search.planned} trials"
        self.aside = direction(metric)
        trials = [each for each in search.trials if each.status == "running" and self.searching]
        trials += sorted(search.scored, key=search.loss)
        trials += [each for each in search.trials if each.status != "running" and not each.scored]
        columns: list[Column | str] = [
            Column("#", True),
            Column(metric.label, True, lambda value: number(value, 4)),
            Column("±", True, lambda margin: number(margin, 2), optional=True),
            *search.space,
            Column("Fit", True, duration, optional=True),
            "",
        ]
        rows = [_cells(search, trial, trial is best) for trial in trials]
        self.rows.show(columns, rows, [trial.number for trial in trials])
        if self._follow and best:
            self.rows.select(best.number)
        self._show_plot(search)
        trial = None if self.rows.index is None else trials[self.rows.index]
        self.reading.show(*self._reading(search, trial))

    def _show_plot(self, search: Search) -> None:
        keys = list(search.space)
        self.turn %= len(keys) + 2
        self.plot.display = self.turn <= len(keys)
        if self.turn == 0:
            self.plot.show(progress_chart(search), "No trial has a score yet.")
        elif self.plot.display:
            self.plot.show(parameter_chart(search, keys[self.turn - 1]), "No score yet.")

    def _reading(self, search: Search, trial: Trial | None) -> list[str | Text]:
        if trial and trial.error:
            return [line((f"Trial {trial.number}: ", ERROR), trial.error)]
        if trial and trial is not search.best:
            return [f"Trial {trial.number}: {written_params(trial.params)}"]
        if search.best is None or self.searching:
            return []
        lines: list[str | Text] = [styled(note, WARNING) for note in edge_notes(search)[:2]]
        if self.due:
            lines = [line(("Stopped part-way.", WARNING), " Enter goes on; r refits the best.")]
        expected = cross_fitted_score(search)
        fair = "" if math.isnan(expected) else f"; expect {score(expected)}"
        return [f"Best {score(search.best.score)} is a selection score{fair}.", *lines]

    @action("enter", "start the search, or go on with it", footer="search", when="due")
    def start(self) -> None:
        self._follow = True
        self.store.start(SEARCH)

    @action("enter", "refit the best setting", footer="refit best", when="settled")
    def refit_when_settled(self) -> None:
        self.refit()

    @action("r", "race with the best setting so far, and use it")
    def refit(self) -> None:
        if (search := self.search) is None or search.best is None:
            raise WorkbenchError("No trial has a score yet.")
        if self.searching:
            raise WorkbenchError("The search is running. ctrl+c stops it and keeps its trials.")
        name = tuned_name(search.model)
        changes: dict[str, object] = {"models.use": name}
        if search.best.seconds > self.store.recipe.models.budget:
            changes["models.budget"] = budget = math.ceil(2 * search.best.seconds)
            self.shell.say(f"The budget is now {duration(budget)}, so that {name} can finish.")
        self.store.edit(changes, f"use {name}")
        self.store.start(RACE)
        self.workspace.go("models", "Race")

    @action("f", "fix this trial's parameters in the recipe, and end the search", footer="fix")
    def fix(self) -> None:
        search = self.search
        trial = (
            next((t for t in search.scored if t.number == self.rows.key), None) if search else None
        )
        if search is None or trial is None:
            raise WorkbenchError("Put the cursor on a trial that has a score.")
        given = self.store.recipe.models.params.get(search.model, {})
        params = overridden(models()[search.model], given, trial.params)
        changes = {f"models.params.{search.model}": params, "tuning": None}
        self.store.edit(changes, f"fix {search.model}'s parameters")
        self.workspace.go("models", "Race")
        self.shell.say(f"{search.model} now has {written_params(trial.params)}.")

    @action("t", "show the next plot", footer="plot")
    def next_plot(self) -> None:
        self.turn += 1


def _cells(search: Search, trial: Trial, is_best: bool) -> list[Cell]:
    values = [written_value(trial.params[key]) for key in search.space]
    if trial.status != "done":
        word = f"{trial.folds_done}/{search.folds}" if trial.status == "running" else trial.status
        state = styled(word, ERROR if word == "failed" else QUIET)
        return [trial.number, None, None, *values, None, state]
    state = styled("best", GOOD) if is_best else styled("cut short" if trial.hurried else "", QUIET)
    margin = max(trial.high - trial.score, trial.score - trial.low)
    return [trial.number, trial.score, margin, *values, trial.seconds, state]
