"""The race without a target: sweep each method over k, and rank each one's best by silhouette."""

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from workbench.base import text
from workbench.base.errors import WorkbenchError, listed
from workbench.base.jobs.pool import open_pool
from workbench.estimators.clustering.catalog import CLUSTERERS, clusterer_for
from workbench.estimators.clustering.segmenter import MOST_SEGMENTED_ROWS, Segmenter
from workbench.models.budget import Budget
from workbench.models.leaderboard import Leaderboard, begin_run
from workbench.models.race import check_race
from workbench.models.run import Candidate, Entry, Raced, Run
from workbench.models.scheduler import OUT_OF_TIME, Scheduler, Work
from workbench.problem.context import Context
from workbench.tasks.segments.replay import unfitted_segmenter
from workbench.tasks.segments.solutions import Solution, Sweep, sweep_path
from workbench.tasks.segments.sweep import (
    MOST_SWEPT,
    SCORED_ROWS,
    Cloud,
    choose,
    one_for_each_k,
    settings_to_try,
    solve,
)

BUDGET_SHARE = 0.95  # the rest is for publishing


@dataclass(eq=False)
class Settings(Work):
    """One method's way through its settings."""

    settings: list[dict[str, Any]]
    wanted_k: int | None

    survives_failure = True

    def next_task(self, scheduler: Scheduler[Any]) -> tuple[int, tuple[Any, ...]]:
        return self.waiting[0], (solve, self.name, self.settings[self.waiting[0]])

    def why_late(self, scheduler: Scheduler[Any]) -> str | None:
        """However short the budget, a first setting is waited for: it is the one most wanted."""
        has_first = any(0 in work.results for work in scheduler.works.values())
        return OUT_OF_TIME if has_first and scheduler.seconds_left < 0 else None

    @property
    def solutions(self) -> list[Solution]:
        return one_for_each_k([self.results[number] for number in sorted(self.results)])

    @property
    def chosen(self) -> Solution | None:
        allowed = [each for each in self.solutions if self.wanted_k in (None, each.k)]
        return choose(allowed) if allowed and self.status in ("done", "stopped") else None


class SweepLeaderboard(Leaderboard):
    """A row for each method, at its best setting. The methods are listed simplest first."""

    def __init__(self, context: Context, run: Run, started: float, works: list[Settings]) -> None:
        super().__init__(context, run, started)
        self.works = {work.name: work for work in works}

    def rank(self, entry: Entry) -> tuple[float, ...]:
        return *self._flaws(entry), -round(entry.score, 6)

    def _flaws(self, entry: Entry) -> tuple[bool, bool]:
        chosen = self.works[entry.model].chosen
        assert chosen
        return chosen.lopsided, bool(chosen.flaw)

    def ties(self, best: Entry, entry: Entry) -> bool:
        return self._flaws(entry) == self._flaws(best) and entry.high >= best.low

    def simplest_tied(self, run: Run) -> str | None:
        tied = {run.best, *(entry.model for entry in run.done if entry.tied)}
        simplest = next((name for name in self.works if name in tied), None)
        return None if simplest == run.best else simplest

    def publish(self, finished: bool = False) -> Run:
        project, works = self.context.home, self.works.values()
        for work in works:
            self.mark(_entry(work, self.context.recipe.validation.seed, self.run.rows))
        sweep = Sweep(solutions=[each for work in works for each in work.solutions])
        project.write_text(sweep_path(project, self.run.id), sweep.model_dump_json())
        return super().publish(finished)


def race_clusters(context: Context, budget: Budget | None = None) -> Raced:
    """Sweep every method within the budget, publishing the run as each one finishes."""
    problem, recipe = context.problem, context.recipe
    check_race(problem)
    for name in (*(recipe.models.names or ()), *recipe.models.params):
        clusterer_for(name)
    started = budget.ends - recipe.models.budget if budget else time.monotonic()
    context.progress(0, "Placing the rows")
    seed = recipe.validation.seed
    segmenter = unfitted_segmenter(problem, Candidate(name="kmeans", model="kmeans", seed=seed))
    cloud = Cloud(segmenter.place(problem.X), seed)
    works = []
    for name in CLUSTERERS:
        if name in (recipe.models.names or CLUSTERERS):
            settings = settings_to_try(recipe, name, cloud)
            works.append(Settings(name, list(range(len(settings))), settings, recipe.clustering.k))
    notes = [*problem.notes, *_notes(segmenter, len(problem.X), len(cloud.points))]
    rows_used = min(len(problem.X), MOST_SEGMENTED_ROWS)
    run = begin_run(context).model_copy(update={"rows_used": rows_used, "notes": notes})
    board = SweepLeaderboard(context, run, started, works)
    total = sum(len(work.settings) for work in works)
    with closing(open_pool(cloud, context.scheduler)) as pool:
        deadline = started + BUDGET_SHARE * recipe.models.budget
        scheduler = Scheduler[Settings](pool, deadline, context.skipped)
        for work in works:
            scheduler.add(work)
        for _ in filter(None, scheduler.run()):
            board.publish()
            tried = sum(len(work.results) + len(work.failures) for work in works)
            context.progress(tried / total, f"{tried} of {total} segmentations tried")
    run = board.publish(finished=any(work.chosen for work in works))
    if not run.finished:
        first = run.leaderboard[0]
        raise WorkbenchError(f"No method gave segments. {first.model}: {first.error}")
    return Raced(run=run.id)


def _entry(work: Settings, seed: int, rows: int) -> Entry:
    name, seconds = work.name, sum(each.seconds for each in work.results.values())
    changes: dict[str, Any] = {"seconds": seconds}
    if chosen := work.chosen:
        changes |= {
            "status": "done",
            "candidate": Candidate(name=name, model=name, params=chosen.params, seed=seed),
            "score": chosen.silhouette,
            "low": chosen.low,
            "high": chosen.high,
            "latency_ms": chosen.latency_ms,
            "note": _note(work, chosen, rows),
            "error": next((each.error for each in work.failures if each.worker_lost), None),
        }
    elif work.status == "done" and work.results:
        found = " or ".join(str(each.k) for each in work.solutions)
        error = f"It finds {found} segments, not the {work.wanted_k} asked for."
        changes |= {"status": "skipped", "error": error}
    elif work.status == "done":
        changes |= {"status": "failed", "error": work.failures[0].error}
    return work.entry().model_copy(update=changes)


def _note(work: Settings, chosen: Solution, rows: int) -> str:
    parts = [f"{chosen.k} {chosen.structure} segments, stability {chosen.stability:.2f}."]
    if chosen.lopsided:
        largest = text.percent(chosen.sizes[0])
        parts.append(f"Ranked lower: it only splits off outliers, and leaves {largest} together.")
    elif chosen.flaw:
        parts.append("Ranked lower as unstable: other rows would give other segments.")
    if chosen.stray_share:
        strays = text.percent(chosen.stray_share)
        parts.append(f"{strays} of rows lie outside the dense regions and join the nearest.")
    if rows > CLUSTERERS[work.name].most_points:
        parts.append(f"Fitted on a sample of {CLUSTERERS[work.name].most_points:,} rows.")
    if work.status == "stopped":
        parts.append(f"The budget ended its sweep at {len(work.results)} of {len(work.settings)}.")
    elif chosen.k == MOST_SWEPT and not work.wanted_k:
        parts.append("That is the most that is tried; `clustering.k` can ask for more.")
    return " ".join(parts)


def _notes(segmenter: Segmenter, rows: int, placed: int) -> Iterator[str]:
    placement, sampled = segmenter.placement_, min(rows, MOST_SEGMENTED_ROWS)
    if rows > sampled:
        yield f"Segments are learnt from a sample of {sampled:,} of the {rows:,} rows."
    if placed < sampled:
        yield f"The steps leave {text.count(sampled - placed, 'row')} out of the learning."
    if placed > SCORED_ROWS:
        yield f"Silhouette and stability are measured on a sample of {SCORED_ROWS:,} rows."
    used = set(placement.columns)
    if unused := [name for name in segmenter.features_ if name not in used]:
        yield f"Not used, being free text or constant: {listed(unused)}."
    if placement.components_ is not None:
        kept = placement.components_.shape[1]
        yield f"Distances are measured on the {kept} leading principal components."
    if not placement.scale:
        yield "Columns are not scaled, so those with large numbers decide the segments."
