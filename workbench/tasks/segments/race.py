"""The race without a target: sweep each method over k, and rank each one's best by silhouette."""

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from workbench.base import text
from workbench.base.errors import WorkbenchError, listed
from workbench.base.jobs.pool import WORKER_LOST, Pool, open_pool
from workbench.estimators.clustering.catalog import CLUSTERERS, clusterer_for
from workbench.estimators.clustering.segmenter import MOST_SEGMENTED_ROWS, Segmenter
from workbench.models.leaderboard import STATUS_ORDER, begin_run
from workbench.models.run import Candidate, Entry, Raced, Run, Status, publish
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


@dataclass
class _Lane:
    """One method's way through its settings. `ended` says why it did not get to the end."""

    model: str
    settings: list[dict[str, Any]]
    wanted_k: int | None
    started: int = 0
    running: set[int] = field(default_factory=set)
    found: dict[int, Solution] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)
    ended: tuple[Status, str] | None = None

    @property
    def waiting(self) -> bool:
        return self.ended is None and self.started < len(self.settings)

    @property
    def solutions(self) -> list[Solution]:
        return one_for_each_k([self.found[n] for n in sorted(self.found)])

    @property
    def chosen(self) -> Solution | None:
        if self.waiting or self.running or (self.ended and self.ended[0] == "skipped"):
            return None
        allowed = [each for each in self.solutions if self.wanted_k in (None, each.k)]
        return choose(allowed) if allowed else None

    def end(self, pool: Pool, status: Status, reason: str) -> None:
        if self.waiting or self.running:
            for number in self.running:
                pool.cancel((self.model, number))
            self.running, self.ended = set(), (status, reason)


def race_clusters(context: Context) -> Raced:
    """Sweep every method within the budget, publishing the run as each one finishes."""
    problem, recipe = context.problem, context.recipe
    for name in (*(recipe.models.names or ()), *recipe.models.params):
        clusterer_for(name)
    context.progress(0, "Placing the rows")
    seed = recipe.validation.seed
    segmenter = unfitted_segmenter(problem, Candidate(name="kmeans", model="kmeans", seed=seed))
    cloud = Cloud(segmenter.place(problem.X), seed)
    lanes = {
        name: _Lane(name, settings_to_try(recipe, name, cloud), recipe.clustering.k)
        for name in CLUSTERERS
        if name in (recipe.models.names or CLUSTERERS)
    }
    notes = [*problem.notes, *_notes(segmenter, len(problem.X), len(cloud.points))]
    rows_used = min(len(problem.X), MOST_SEGMENTED_ROWS)
    run = begin_run(context).model_copy(update={"rows_used": rows_used, "notes": notes})
    total = sum(len(lane.settings) for lane in lanes.values())
    with closing(open_pool(cloud, context.scheduler)) as pool:
        for _ in _sweep(context, pool, lanes):
            run = _publish(context, run, lanes)
            tried = sum(len(lane.found) + len(lane.errors) for lane in lanes.values())
            context.progress(tried / total, f"{tried} of {total} segmentations tried")
    run = _publish(context, run, lanes, finished=any(lane.chosen for lane in lanes.values()))
    if not run.finished:
        first = run.leaderboard[0]
        raise WorkbenchError(f"No method gave segments. {first.model}: {first.error}")
    return Raced(run=run.id)


def _sweep(context: Context, pool: Pool, lanes: dict[str, _Lane]) -> Iterator[None]:
    """Keep the workers busy, and yield at the start and after each change."""
    deadline = context.started + BUDGET_SHARE * context.recipe.models.budget
    yield
    while any(lane.waiting or lane.running for lane in lanes.values()):
        while pool.idle and (lane := next((e for e in lanes.values() if e.waiting), None)):
            pool.submit((lane.model, lane.started), solve, lane.model, lane.settings[lane.started])
            lane.running.add(lane.started)
            lane.started += 1
        finished: list[Any] = pool.wait(0.05)
        for done in finished:
            model, number = done.tag
            lanes[model].running.discard(number)
            if done.error:
                lanes[model].errors.append(done.error)
            else:
                lanes[model].found[number] = done.value
        skipped = context.skipped()
        # However short the budget, the first setting is waited for: it is the one most wanted.
        late = time.monotonic() > deadline and any(0 in lane.found for lane in lanes.values())
        for lane in lanes.values():
            if lane.model in skipped:
                lane.end(pool, "skipped", "Skipped.")
            elif late:
                lane.end(pool, "stopped", "Stopped at the budget.")
        if finished:
            yield


def _publish(context: Context, run: Run, lanes: dict[str, _Lane], finished: bool = False) -> Run:
    def rank(entry: Entry) -> tuple[float, ...]:
        chosen = lanes[entry.model].chosen
        if chosen is None:
            return (STATUS_ORDER.index(entry.status),)
        return 0, chosen.lopsided, bool(chosen.flaw), -round(entry.score, 6)

    seed = context.recipe.validation.seed
    best, *rest = sorted((_entry(lane, seed, run.rows) for lane in lanes.values()), key=rank)
    rest = [
        each.model_copy(update={"tied": rank(each)[:3] == rank(best)[:3] and each.high >= best.low})
        for each in rest
    ]
    simplest = min([best, *(e for e in rest if e.tied)], key=lambda e: list(lanes).index(e.model))
    changes = {
        "leaderboard": [best, *rest],
        "simplest_tied": simplest.model if simplest.tied else None,
        "seconds": time.monotonic() - context.started,
        "finished": finished,
    }
    run = run.model_copy(update=changes)
    sweep = Sweep(solutions=[each for lane in lanes.values() for each in lane.solutions])
    context.home.write_text(sweep_path(context.home, run.id), sweep.model_dump_json())
    publish(context.home, run)
    return run


def _entry(lane: _Lane, seed: int, rows: int) -> Entry:
    entry = Entry(model=lane.model, seconds=sum(each.seconds for each in lane.found.values()))
    if (chosen := lane.chosen) is None:
        status, error = _why_not_done(lane)
        return entry.model_copy(update={"status": status, "error": error})
    return entry.model_copy(
        update={
            "status": "done",
            "candidate": Candidate(
                name=lane.model, model=lane.model, params=chosen.params, seed=seed
            ),
            "score": chosen.silhouette,
            "low": chosen.low,
            "high": chosen.high,
            "latency_ms": chosen.latency_ms,
            "note": _note(lane, chosen, rows),
            "error": next((each for each in lane.errors if each.startswith(WORKER_LOST)), None),
        }
    )


def _why_not_done(lane: _Lane) -> tuple[Status, str | None]:
    if lane.waiting or lane.running:
        return "running" if lane.started else "waiting", None
    if lane.ended:
        return lane.ended
    if lane.found:
        found = " or ".join(str(each.k) for each in lane.solutions)
        return "skipped", f"It finds {found} segments, not the {lane.wanted_k} asked for."
    return "failed", lane.errors[0]


def _note(lane: _Lane, chosen: Solution, rows: int) -> str:
    parts = [f"{chosen.k} {chosen.structure} segments, stability {chosen.stability:.2f}."]
    if chosen.lopsided:
        largest = text.percent(chosen.sizes[0])
        parts.append(f"Ranked lower: it only splits off outliers, and leaves {largest} together.")
    elif chosen.flaw:
        parts.append("Ranked lower as unstable: other rows would give other segments.")
    if chosen.stray_share:
        strays = text.percent(chosen.stray_share)
        parts.append(f"{strays} of rows lie outside the dense regions and join the nearest.")
    if rows > CLUSTERERS[lane.model].most_points:
        parts.append(f"Fitted on a sample of {CLUSTERERS[lane.model].most_points:,} rows.")
    if lane.ended:
        parts.append(f"The budget ended its sweep at {len(lane.found)} of {len(lane.settings)}.")
    elif chosen.k == MOST_SWEPT and not lane.wanted_k:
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
