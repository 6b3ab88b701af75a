"""Running the trials of a search on a pool of workers, here or on a cluster."""

import math
import time
from contextlib import closing
from dataclasses import replace

from workbench.base import text
from workbench.base.errors import WorkbenchError
from workbench.base.jobs.pool import Pool
from workbench.base.recipe import Tuning
from workbench.estimators.models.spec import Params
from workbench.models.candidates import candidate_for
from workbench.models.cross_validation import CandidateResult, CrossValidator, Request
from workbench.models.fitting import FoldData
from workbench.models.run import Entry, StopReason
from workbench.models.scheduler import SKIPPED
from workbench.models.tuning.proposals import proposals_for
from workbench.models.tuning.space import space_of, trial_count
from workbench.models.tuning.trials import Search, Trial, edge_notes, written_params
from workbench.problem.analysis import PROBLEM, analysis
from workbench.problem.context import Context
from workbench.problem.problem import Problem

REPORT_SECONDS = 0.25
FEWEST_TRIALS = 6  # before a deadline, a trial may take 1/6 of the time that is left
FITTING = (*PROBLEM, "goal.payoff", "models.params", "models.class_weight")


def tuned_name(model: str) -> str:
    """The best trial's row on the leaderboard."""
    return f"{model}_tuned"


@analysis("search", "Tuning", (*FITTING, "tuning"))
def SEARCH(context: Context) -> Search:
    """Every trial of the recipe's search, going on from those that are saved."""
    problem = context.problem
    space_of(problem, tuning_of(context))  # a mistake is refused before any worker starts
    with closing(FoldData.of(problem).pool(context.scheduler)) as pool:
        search = Searcher(context, problem, pool).run()
    if search.best is None:
        reason = next((trial.error for trial in search.trials if trial.error), None)
        raise WorkbenchError(f"No trial got a score. {reason or 'The folds do not define it.'}")
    return search


# Where a search keeps the trials it has so far, so that neither a cancel nor a deadline loses any.
UNFINISHED_SEARCH = replace(SEARCH, name="trials")


def tuning_of(context: Context) -> Tuning:
    if context.recipe.tuning is None:
        raise WorkbenchError("Choose a model to tune (`tuning.model`).")
    return context.recipe.tuning


class Searcher:
    """Before a `deadline`, the best saved trial runs again first, so that `winner` is there."""

    def __init__(
        self, context: Context, problem: Problem, pool: Pool, deadline: float = math.inf
    ) -> None:
        self.context, self.problem, self.in_race = context, problem, math.isfinite(deadline)
        tuning = tuning_of(context)
        space = space_of(problem, tuning)
        planned = trial_count(tuning, space)
        self.plan = Search(
            model=tuning.model,
            method=tuning.method,
            metric=problem.metric.name,
            folds=len(problem.folds),
            space=space,
            planned=planned,
        )
        self.winner: CandidateResult | None = None
        self._validator = CrossValidator(problem, pool, deadline, self._skipped)
        self._proposals = proposals_for(space, tuning.method, planned, problem.context.scheme.seed)
        whole = context.problem
        self._on_all_rows = (len(problem.X), len(problem.folds)) == (len(whole.X), len(whole.folds))
        self._trials = dict(enumerate(self._saved_trials(), 1))
        self._running: dict[str, int] = {}
        self._repeat = self.search.best if self.in_race else None
        for trial in self._trials.values():
            self._tell(trial)

    @property
    def search(self) -> Search:
        return self.plan.model_copy(update={"trials": list(self._trials.values())})

    def _saved_trials(self) -> list[Trial]:
        """A trial that was cut short is tried again. So is a failed one, unless time is short."""
        saved = self.context.saved(SEARCH) or self.context.saved(UNFINISHED_SEARCH)
        kept = [
            trial
            for trial in (saved.trials if saved and saved.space == self.plan.space else [])
            if (trial.status == "done" and (self.in_race or not trial.hurried))
            or (trial.status == "failed" and self.in_race and trial.stop != StopReason.WORKER_LOST)
        ]
        return [trial.model_copy(update={"number": n}) for n, trial in enumerate(kept, 1)]

    def run(self) -> Search:
        reported = 0.0
        for outcome in self._validator.run(self._next):
            if outcome:
                self._record(outcome)
            if time.monotonic() - reported > REPORT_SECONDS:
                self._report()
                reported = time.monotonic()
        self._report()
        return self.search

    def _skipped(self) -> set[str]:
        given_up = tuned_name(self.plan.model) in self.context.skipped()
        return set(self._running) if given_up else set()

    def _next(self) -> Request | None:
        if tuned_name(self.plan.model) in self.context.skipped():
            return None
        if best := self._repeat:
            self._repeat = None
            return self._request(0, best.params, math.inf)
        left = self.plan.planned - len(self._trials)
        if left <= 0 or (params := self._proposals.ask()) is None:
            return None
        number = len(self._trials) + 1
        self._trials[number] = Trial(number=number, params=params)
        seconds = self._validator.unclaimed() / min(left, FEWEST_TRIALS) / self.plan.folds
        return self._request(number, params, seconds)

    def _request(self, number: int, params: Params, seconds: float) -> Request:
        self._running[name := f"trial_{number}"] = number
        return Request(candidate_for(self.problem, self.plan.model, params, name), seconds)

    def _record(self, outcome: CandidateResult) -> None:
        entry, sign = outcome.entry, self.problem.metric.sign
        number = self._running[entry.model]
        scored = entry.status == "done" and not math.isnan(entry.score)
        if scored and not (self.winner and sign * (self.winner.entry.score - entry.score) >= 0):
            self.winner = outcome
        if number == 0:  # a repeat, which is not a trial of its own
            return
        shared = entry.model_dump(include=set(Trial.model_fields))
        cut_short = any(fit.cut_short for fit in outcome.fits)
        self._trials[number] = self._trials[number].model_copy(
            update=shared | {"hurried": cut_short}
        )
        if entry.status != "running":
            self._tell(self._trials[number])

    def _tell(self, trial: Trial) -> None:
        self._proposals.tell(trial.params, self.plan.loss(trial) if trial.scored else None)

    def _report(self) -> None:
        search, project = self.search, self.context.project
        if project and self._on_all_rows and search.ended:
            project.save_result(self.context.key(UNFINISHED_SEARCH), search)
        best = f", best {text.score(search.best.score)}" if search.best else ""
        message = f"{search.model}, {search.ended} of {text.count(search.planned, 'trial')}{best}"
        if self.in_race:
            spent = (time.monotonic() - self.context.started) / self.context.recipe.models.budget
            self.context.progress(min(spent, 0.99), f"tuning {message}")
        else:
            self.context.progress(search.ended / search.planned, message, search)


def tuned_result(searcher: Searcher, name: str) -> CandidateResult:
    """The search as one row of a race: its best trial, of those saved or finished in time."""
    search = searcher.run()
    if name in searcher.context.skipped():
        return CandidateResult(Entry(model=name, status="skipped", error=SKIPPED))
    if (winner := searcher.winner) is None or winner.entry.candidate is None:
        return CandidateResult(_without_winner(search, name))
    candidate = winner.entry.candidate.model_copy(update={"name": name})
    note = " ".join(filter(None, [_note(search, candidate.params), winner.entry.note]))
    entry = winner.entry.model_copy(update={"model": name, "candidate": candidate, "note": note})
    return CandidateResult(entry, winner.predicted, winner.fits)


def _without_winner(search: Search, name: str) -> Entry:
    if search.trials and all(trial.status == "failed" for trial in search.trials):
        return Entry(model=name, status="failed", error=search.trials[0].error)
    return Entry(model=name, status="stopped", error="No trial finished within the budget.")


def _note(search: Search, resolved: dict[str, object]) -> str:
    tried = text.count(len(search.scored), "trial")
    note = f"A selection score: the best of {tried} on these folds, so a little optimistic."
    if search.ended < search.planned:
        note += f" The budget ended the search before its {search.planned}."
    if search.best and all(resolved.get(k, v) == v for k, v in search.best.params.items()):
        note = " ".join([note, f"{written_params(search.best.params)}.", *edge_notes(search)])
    return note
