"""The leaderboard, filling in as the race runs."""

import math
from collections.abc import Mapping, Sequence

from rich.text import Text
from textual.widget import Widget

from screens.actions import action
from screens.metrics import direction, is_skewed, shown_margin
from screens.models.folds import Folds
from screens.models.picker import ask_budget, ask_weights, pick_models
from screens.stages import is_raced
from screens.style import (
    ACCENT,
    ERROR,
    GOOD,
    QUIET,
    STRONG,
    WARNING,
    fact_lines,
    failed,
    line,
    press,
    styled,
)
from screens.view import View
from screens.widgets.cells import Cell, Column
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from screens.widgets.whiskers import Scale
from workbench.base.differences import differences
from workbench.base.errors import WorkbenchError
from workbench.base.metrics import METRICS
from workbench.base.pretrained.weights import is_installed
from workbench.base.text import count, duration, number, score
from workbench.models.fold_map import fold_map
from workbench.models.run import Entry, Run, StopReason
from workbench.tasks.catalog import RACE

CELLS_OF_FIGURES, NARROWEST_WHISKER = 46, 12
LINES_BESIDE_THE_ROWS = 10


class RaceView(View):
    TITLE = "Race"
    HELP = """Every model is scored on rows it did not train on, over the same folds. ± reaches the
    farther end of the 95% interval, which is drawn beside it; if one is skewed, both ends are
    given. With too few rows, groups or periods there is none. Fit is the time over all folds, and
    "1 row" the time for one prediction.

    "tie" means that a model is not clearly worse than the best, row by row. Among ties, the
    simplest is easier to explain and to run. The blend is a weighted average of the others.

    When time is short, models get fewer folds, iterations or rows, and say so. + adds time, keeps
    what has finished, and goes on. A name that ends in a number is a variant of a leading model.

    ● marks the model that Evaluate and Deploy use: the best, unless you choose another."""
    PREPARING = "Preparing the folds…"
    RESUMES = True  # whether a race with more time keeps the models that have finished
    OPEN_ENDED = True  # whether it finds more to try, once all of its models have

    def build(self) -> list[Widget]:
        self.plan, self.folds = Prose(), Folds()
        self.rows = Rows()
        self.detail = Prose(classes="ruled detail")
        self.shown: Run | None = None
        self._follow = True  # the cursor stays on the leader until the user moves it
        self.rows.moved = lambda: setattr(self, "_follow", False)
        return [self.plan, self.folds, self.rows, self.detail]

    @property
    def racing(self) -> bool:
        return self.store.key(RACE) in self.store.jobs

    @property
    def due(self) -> bool:
        """Whether this recipe has yet to be raced to the end."""
        return not self.racing and not is_raced(self.store)

    @property
    def settled(self) -> bool:
        return not self.racing and not self.due

    def show(self) -> None:
        run, slot = self.store.run, self.store.slot(RACE)
        if run and self.racing and (run.finished or not self.store.is_fresh(run)):
            run = None
        self.shown = run
        self.rows.display = self.detail.display = run is not None
        failure = slot.error if slot.error != "Cancelled." else None
        problem = failed(failure) if failure else None
        self.folds.show(None)
        if run is None:
            self.heading, self.aside = "Race", ""
            self.plan.show(problem, *(["", self.PREPARING] if self.racing else self._plan()))
            return
        metric = METRICS[run.metric]
        self.heading = f"Run {run.id}: {metric.label}{self.scored_on(run)}"
        self.aside = direction(metric)
        self.plan.show(problem or self._state(run), _constraint_cost(run))
        skewed = any(is_skewed(entry.estimate) for entry in run.done)
        columns = [
            Column("Model"),
            Column(metric.label, True, score),
            Column("95% interval" if skewed else "±", True, lambda margin: number(margin, 2)),
            Column(""),
            Column(optional=True),
            Column("Fit", True, duration, optional=True),
            Column("1 row", True, lambda ms: duration(ms / 1000), optional=True),
        ]
        chosen = run.chosen(self.store.recipe) if run.best else None
        names = max((len(entry.model) for entry in run.leaderboard), default=0)
        room = min(max(self.size.width - names - CELLS_OF_FIGURES, NARROWEST_WHISKER), 60)
        scale = Scale.of((entry.estimate for entry in run.done), room)
        rows = [_cells(run, each, each.model == chosen, scale, skewed) for each in run.leaderboard]
        self.rows.show(columns, rows, [entry.model for entry in run.leaderboard])
        if self._follow and chosen:
            self.rows.select(chosen)
        has_room = len(run.leaderboard) + LINES_BESIDE_THE_ROWS <= self.size.height
        self.detail.set_class(has_room or any(each.caution for each in run.leaderboard), "tall")
        models = self.store.task.models(run.task)
        self.detail.show(*(_about(run, self.entry, models) if self.entry else []))

    def scored_on(self, run: Run) -> str:
        if self.store.table.sample:
            return f", on a sample of {run.rows_used:,} rows"
        folds = f", {count(run.folds, 'fold')}" if run.folds else ""
        of_all = f" of {run.rows:,}" if run.rows_used < run.rows else ""
        return f"{folds} on {run.rows_used:,}{of_all} rows"

    def planned(self) -> tuple[dict[str, str], Sequence[str]]:
        """What a race would do, by label, and notes on that."""
        problem, goal = self.problem, self.store.recipe.goal
        if problem.folds:
            self.folds.show(self.derive(fold_map, problem))
        folds = f"{count(len(problem.folds), 'fold')} of " if problem.folds else ""
        held = len(problem.y_holdout)
        plan = {
            "Target": f"`{goal.target}`, learnt on a log scale" if goal.transform else "",
            "Scored": f"by {problem.metric.label}, on {folds}{len(problem.y):,} rows",
            "Holdout": f"{count(held, 'row')}, which no model sees" if held else "",
        }
        return plan, problem.notes

    def _plan(self) -> list[str | Text]:
        choice, (own, notes) = self.store.recipe.models, self.planned()
        models = ", ".join(choice.names or ["the default portfolio"])
        plan = {"Models": models, "Budget": duration(choice.budget)} | own
        if self.has_pretrained:
            plan["Weights"] = choice.pretrained or "pretrained ones, downloaded once if needed"
        facts = fact_lines([(label, said) for label, said in plan.items() if said])
        return [press("Enter", "to race."), "", *facts, *(styled(n, QUIET) for n in notes), ""]

    def _state(self, run: Run) -> Text | None:
        if not self.store.is_fresh(run):
            changed = differences(
                run.recipe, self.store.project.portable(self.store.recipe).plain()
            )
            what = changed[0] if changed else "the table changed"
            if len(changed) > 1:
                what += ", …"
            return line(("Stale", WARNING), f" ({what[:70]}). Enter races again.")
        if self.due:
            again = "goes on from here" if self.RESUMES else "races again"
            return line(("Stopped part-way.", WARNING), f" Enter {again}.")
        if self.settled and run.lost:
            lost = (f"{count(len(run.lost), 'model')} lost a worker or download. ", WARNING)
            return line(lost, ("r", ACCENT), " fits what is missing.")
        if self.can_go_on:
            more = (f"About {duration(run.more_time)} more would help. ", WARNING)
            return line(more, ("+", ACCENT), " goes on from here.")
        stopped = sum(entry.status == "stopped" for entry in run.leaderboard)
        if self.settled and stopped and (self.store.recipe.models.names or not self.OPEN_ENDED):
            late = (f"{count(stopped, 'model')} ran out of time. ", QUIET)
            return line(late, ("+", ACCENT), (" gives the race more.", QUIET))
        return None

    @property
    def entry(self) -> Entry | None:
        index = self.rows.index
        return self.shown.leaderboard[index] if self.shown and index is not None else None

    @action("enter", "start the race", footer="race", when="due")
    def start(self) -> None:
        self._follow = True
        self.store.start(RACE)

    @action("r", "race again")
    def again(self) -> None:
        if self.racing:
            raise WorkbenchError("The race is running. ctrl+c stops it.")
        self.start()

    @property
    def can_go_on(self) -> bool:
        return self.settled and bool(self.store.run and self.store.run.more_time)

    @property
    def may_gain_by_time(self) -> bool:
        """A race of a fixed list would only repeat itself, unless its budget held it back."""
        if not (self.settled and (run := self.store.run)):
            return False
        was_short = any(entry.status == "stopped" for entry in run.leaderboard)
        return self.OPEN_ENDED or was_short or run.rows_used < run.rows

    @action("s", "skip this model and go on with the rest", footer="skip", when="racing")
    def skip(self) -> None:
        if self.entry is None or self.entry.status not in ("waiting", "running"):
            raise WorkbenchError("Put the cursor on a model that is running or waiting.")
        self.store.jobs[self.store.key(RACE)].skip(self.entry.model)

    @action("enter", "use this model in Evaluate and Deploy", footer="use", when="settled")
    def use(self) -> None:
        if self.shown is None or self.entry is None or self.entry.status != "done":
            raise WorkbenchError("Only a model that finished can be used.")
        name = self.entry.model
        choice = None if name == self.shown.recommended else name
        changes: dict[str, object] = {"models.use": choice}
        if name != self.shown.chosen(self.store.recipe):
            changes["clustering.names"] = None  # they were given to another method's segments
        self.store.edit(changes, f"use {name}")
        self.shell.say(f"Evaluate and Deploy use {name}. Press n to go on.")

    @action("+", "give the race more time", footer="more time", when="may_gain_by_time")
    def go_on(self) -> None:
        budget = self.store.recipe.models.budget
        more = self.run.more_time or budget
        if not self.RESUMES:
            self.shell.say(f"Racing from the start, with {duration(budget + more)}.")
        self.store.edit({"models.budget": budget + more, "models.use": None}, "raise the budget")
        self.start()

    @action("m", "choose the models", footer="models")
    def choose_models(self) -> None:
        self.shell.open(pick_models(self.store, self.problem.task))

    @action("b", "set the time budget", footer="budget")
    def set_budget(self) -> None:
        self.shell.open(ask_budget(self.store))

    @property
    def has_pretrained(self) -> bool:
        task = self.store.task
        offered = (name for kind in task.types for name in task.models(kind))
        return bool(self.store.recipe.models.pretrained) or any(map(is_installed, offered))

    @action("W", "choose the pretrained weights", footer="weights", when="has_pretrained")
    def choose_weights(self) -> None:
        self.shell.open(ask_weights(self.store))


def _constraint_cost(run: Run) -> Text | None:
    if (cost := run.constraint_cost) is None:
        return None
    return styled(f"The constraints cost {score(cost.value)} ({cost.span}).", QUIET)


def _cells(run: Run, entry: Entry, chosen: bool, scale: Scale, skewed: bool) -> list[Cell]:
    name = line((entry.model, STRONG), (" ●", ACCENT)) if chosen else entry.model
    if entry.status != "done":
        running = entry.status == "running" and run.folds
        word = f"{entry.folds_done}/{run.folds}" if running else entry.status
        word = "left out" if entry.stop is StopReason.LEFT_OUT else word
        partial = None if math.isnan(entry.score) else entry.score
        state = styled(word, ERROR if word == "failed" else QUIET)
        return [name, partial, None, state, None, None, None]
    verdict = styled("best", GOOD) if entry.model == run.best else "tie" if entry.tied else ""
    latency = None if math.isnan(entry.latency_ms) else entry.latency_ms
    found = entry.estimate
    return [
        name,
        entry.score,
        found.span if skewed and found.has_interval else shown_margin(found),
        verdict,
        scale.whisker(found),
        entry.seconds,
        latency,
    ]


def _about(run: Run, entry: Entry, models: Mapping[str, str]) -> list[str | Text | None]:
    if entry.error:
        return [line((f"{entry.model}: ", STRONG), entry.error)]
    family = entry.candidate.model if entry.candidate else entry.model
    weights = ", ".join(f"{share:.0%} {name}" for name, share in entry.weights.items())
    own = entry.candidate.params.get("estimator", "") if entry.candidate else ""
    about = line((f"{entry.model}: ", STRONG), weights or models.get(family, own))
    simplest = run.simplest_tied if run.finished else None
    tie = f"{simplest} is the simplest model that ties with the best." if simplest else None
    if entry.model == run.recommended != run.best:
        standing = "ties" if entry.tied else "may tie"
        tie = f"It {standing} with the best, and a blend usually does better on new rows."
        if len(entry.weights) < 2:
            tie = f"It {standing} with the baseline, and is used because a constant ranks no one."
    why = entry.no_interval and f"No interval: {entry.no_interval}."
    if entry.stages:
        about, tie = line((f"{entry.model}: ", STRONG), "Boosted trees on the whole table."), None
    times = None
    if entry.status == "done" and not math.isnan(entry.latency_ms):
        times = (
            f"Fit in {duration(entry.seconds)}; one row takes {duration(entry.latency_ms / 1000)}."
        )
    remarks = dict.fromkeys([why, entry.note, tie, *run.notes[-1:], times])
    caution = styled(entry.caution, WARNING) if entry.caution else None
    cautions = {each.caution for each in run.done}
    return [about, caution, *(styled(r, QUIET) for r in remarks if r and r not in cautions)]
