"""The race of the learners against the same effect for everyone."""

import math
import time
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.errors import WorkbenchError, listed
from workbench.base.jobs.pool import open_pool, run_all
from workbench.base.task_type import TaskType
from workbench.base.text import count
from workbench.data.effects.cross_fitting import FOLDS, CrossFit
from workbench.estimators.steps.pipeline import build_steps
from workbench.models.allowance import fits_at_once
from workbench.models.budget import Budget
from workbench.models.fold_leaderboard import shorter_run
from workbench.models.leaderboard import Leaderboard, last_run, new_run
from workbench.models.replay import entry_path
from workbench.models.run import Candidate, Entry, Raced, Run
from workbench.models.scheduler import OUT_OF_TIME, Scheduler, Work
from workbench.problem.context import Context
from workbench.problem.problem import Problem
from workbench.tasks.uplift.learners import Rows, average_effects, cross_fit_fold, fit_learner
from workbench.tasks.uplift.portfolio import LEARNER_LINES, candidates
from workbench.tasks.uplift.replay import keep_cross_fit
from workbench.tasks.uplift.scoring import Judge
from workbench.tasks.uplift.study import METRIC, Study, build_study

BUDGET_SHARE = 0.65  # the rest is for the evaluated model and the saved one
INNER_FOLDS = 3  # of the nuisance models within a fold
# The race takes a sample beyond so many cells for each second, a row counting as 10 more.
CELLS_FOR_SECOND, ROW_CELLS, FEWEST_SAMPLED = 60_000, 10, 20_000
FEWEST_IN_FOLD = 5  # training rows of each arm
EFFECTS_FILE = ".effects.parquet"  # a learner's effects on the scored rows
DIFFER = "Effects differ between rows, by a test at 5% on rows that the learners had not seen."
CONSTANT = (
    "Nothing shows that effects differ between rows, so the default is the same for everyone."
)


@dataclass(eq=False)
class Folds(Work):
    """One learner's way through the folds. The first to be fitted decides its iterations."""

    candidate: Candidate
    fits: list[CrossFit]
    is_first: bool
    later: list[int] = field(default_factory=list)

    def next_task(self, scheduler: Scheduler[Any]) -> tuple[int, tuple[Any, ...]]:
        fold = self.waiting[0]
        return fold, (fit_learner, self.candidate, fold, self.fits[fold], self.iterations)

    def why_late(self, scheduler: Scheduler[Any]) -> str | None:
        """However short the budget, one learner is waited for, or nothing could be tested."""
        return OUT_OF_TIME if scheduler.seconds_left < 0 and not self.is_first else None

    @property
    def iterations(self) -> list[int]:
        return next((each.iterations for each in self.results.values()), [])

    def go_on(self) -> None:
        """Once the first fold is done, the others may start."""
        if self.status == "done" and self.later:
            self.waiting, self.later, self.status = self.later, [], "running"


class EffectLeaderboard(Leaderboard):
    """The baseline comes first until effects are shown to differ."""

    def __init__(self, context: Context, run: Run, started: float, judge: Judge) -> None:
        super().__init__(context, run, started)
        self.judge, self.differ = judge, False
        self.effects = {"baseline": judge.constant}
        self.verdicts: dict[tuple[str, str], bool] = {}
        candidate = Candidate(name="baseline", model="baseline")
        self.mark(
            Entry(model="baseline", status="done", candidate=candidate, score=0, low=0, high=0)
        )

    def rank(self, entry: Entry) -> tuple[float, ...]:
        return (-math.inf if entry.model == "baseline" and not self.differ else -entry.score,)

    def ties(self, best: Entry, entry: Entry) -> bool:
        if (pair := (best.model, entry.model)) not in self.verdicts:
            lead = self.judge.r_score(self.effects[best.model], self.effects[entry.model])
            self.verdicts[pair] = not lead.low > 0
        return self.verdicts[pair] and not (self.differ and entry.model == "baseline")

    def score(self, entry: Entry, effects: np.ndarray) -> None:
        self.effects[entry.model], found = effects, self.judge.r_score(effects)
        self.mark(entry, score=found.value, low=found.low, high=found.high, no_interval=found.why)

    def take_over(self, earlier: Run) -> None:
        """The learners that a race on the same rows finished need not be fitted again."""
        for entry in earlier.done:
            path = entry_path(self.context.home, earlier, entry.model, EFFECTS_FILE)
            if path.exists():  # the baseline and the blend have none
                self.keep(entry, pd.read_parquet(path).to_numpy())

    def keep(self, entry: Entry, effects: np.ndarray) -> None:
        project = self.context.home
        with project.replacing(entry_path(project, self.run, entry.model, EFFECTS_FILE)) as scratch:
            pd.DataFrame(effects).rename(columns=str).to_parquet(scratch)
        self.score(entry, effects)

    def update(self, work: Folds) -> None:
        learnt = [work.results[fold] for fold in sorted(work.results)]
        changes = {
            "candidate": work.candidate,
            "note": LEARNER_LINES[work.name.partition("_")[0]],
            "folds_done": len(learnt),
            "iterations": work.iterations,
            "seconds": sum(each.seconds for each in learnt),
        }
        entry = work.entry().model_copy(update=changes)
        if work.status != "done":
            self.mark(entry)
        elif np.isfinite(effects := np.vstack([each.effects for each in learnt])).all():
            self.keep(entry, effects)
        else:
            self.mark(entry, status="failed", error="Its predictions are not finite numbers.")

    def conclude(self) -> None:
        learners = {name: self.effects[name] for name in sorted(self.effects) if name != "baseline"}
        weights = self.judge.blend_weights(learners)
        self.differ = self.judge.effects_differ(learners) and list(weights) != ["baseline"]
        if self.differ and len(weights) > 1:
            blended = sum(share * self.effects[name] for name, share in weights.items())
            note = "Its weights were chosen on these rows, which flatters it."
            entry = Entry(model="blend", status="done", weights=weights, note=note)
            self.score(entry, np.asarray(blended))
        if late := [each for each in self.outcomes.values() if each.entry.status == "stopped"]:
            self.note(
                f"The budget stopped {count(len(late), 'learner')}, which may have found more."
            )
        if why := self.judge.design.shortfall:
            self.note(f"Whether effects differ cannot be tested: {why}.")
        self.note(DIFFER if self.differ else CONSTANT)


def check_uplift(context: Context) -> Study:
    study = build_study(context.table, context.recipe)
    few = study.problem.sample(2000)
    build_steps(context.recipe.steps, few.context).fit_rows(few.X, few.y)
    candidates(study)
    return study


def race_learners(context: Context, budget: Budget | None = None) -> Raced:
    seconds = context.recipe.models.budget
    started = budget.ends - seconds if budget else time.monotonic()
    study = check_uplift(context)
    problem, notes = _raced_problem(study)
    folds, every = problem.folds, (np.arange(len(problem.X)), np.arange(0))
    rows = Rows.of(study, problem.X, problem.y, [*folds, every])
    with closing(open_pool(rows, context.scheduler, fits_at_once(problem, problem.X))) as pool:
        tasks = [(len(folds), FOLDS), *((fold, INNER_FOLDS) for fold in range(len(folds)))]
        whole, *fits = run_all(
            pool,
            cross_fit_fold,
            tasks,
            lambda done: context.progress(0.2 * done / len(tasks), "Cross-fitting the scores"),
        )
        study.require_overlap(whole.overlaps)
        run = _new_run(context, study, problem, notes)
        if run.rows_used == run.rows:
            keep_cross_fit(context.home, run, "training", whole)
        board = EffectLeaderboard(context, run, started, _judge(study, problem, whole, fits))
        scheduler = Scheduler[Folds](pool, started + BUDGET_SHARE * seconds, context.skipped)
        if earlier := _run_to_go_on_from(context, run):
            board.take_over(earlier)
        for place, each in enumerate(candidates(study)):
            if each.name in board.effects:
                continue
            *later, first = range(len(folds))  # by time, the last fold has the most rows
            scheduler.add(work := Folds(each.name, [first], each, fits, place == 0, later))
            board.update(work)
        for work in filter(None, scheduler.run()):
            work.go_on()
            board.update(work)
            board.publish()
            ended = 1 - len(scheduler.active) / len(scheduler.works)
            context.progress(0.2 + 0.8 * ended, f"{count(len(board.done) - 1, 'learner')} done")
    if len(board.done) < 2:
        first_work = next(iter(scheduler.works.values()))
        raise WorkbenchError(f"No learner finished. {first_work.name}: {first_work.error}")
    board.conclude()
    return Raced(run=board.publish(finished=True).id)


def _run_to_go_on_from(context: Context, run: Run) -> Run | None:
    """One that was stopped or had a smaller budget, if it was on the same rows."""
    if (last := last_run(context)) and last.finished:
        return None  # this very race was asked for again
    earlier = last or shorter_run(context)
    return earlier if earlier and earlier.rows_used == run.rows_used else None


def _raced_problem(study: Study) -> tuple[Problem, list[str]]:
    """On as many rows as the budget buys, and the folds that have every arm to learn from."""
    whole, notes = study.problem, study.notes()
    cells = whole.recipe.models.budget * CELLS_FOR_SECOND
    problem = whole.sample(max(int(cells / (len(study.columns.used) + ROW_CELLS)), FEWEST_SAMPLED))
    if len(problem.X) < len(whole.X):
        notes.append(f"The race is on {len(problem.X):,} rows; the saved model learns from all.")
    codes, names = study.codes(problem.X), study.arms.names
    sizes = [np.bincount(codes[train], minlength=len(names)) for train, _ in problem.folds]
    folds = [f for f, n in zip(problem.folds, sizes, strict=True) if n.min() >= FEWEST_IN_FOLD]
    if lacking := [names[k] for k in np.flatnonzero(np.min(sizes, axis=0) < FEWEST_IN_FOLD)]:
        if not folds:
            raise WorkbenchError(f"No fold has enough rows of {listed(lacking)} to learn from.")
        lost = count(len(problem.folds) - len(folds), "fold")
        notes.append(f"{lost} left out, for too few rows of {listed(lacking)} to learn from.")
    return replace(problem, folds=folds), notes


def _new_run(context: Context, study: Study, problem: Problem, notes: list[str]) -> Run:
    return new_run(
        context,
        task=TaskType.UPLIFT,
        metric=METRIC,
        classes=[],
        rows=len(study.problem.X),
        rows_used=len(problem.X),
        holdout_rows=len(problem.X_holdout),
        gap_rows=len(problem.X_all) - len(problem.X) - len(problem.X_holdout),
        folds=len(problem.folds),
        notes=notes,
    )


def _judge(study: Study, problem: Problem, whole: CrossFit, fits: list[CrossFit]) -> Judge:
    """Of the scored rows, fold after fold."""
    scored = [rows for _, rows in problem.folds]
    averages = [average_effects(fit) for fit in fits]
    constant = np.repeat(averages, [len(rows) for rows in scored], axis=0)
    rows = np.concatenate(scored)
    return Judge(whole.take(rows), study.design(problem.X).take(rows), constant, len(scored) > 1)
