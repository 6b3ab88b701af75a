"""The race: cross-validate models against the clock, then blend them."""

import time
from contextlib import closing

from workbench import text
from workbench.errors import WorkbenchError
from workbench.jobs.context import Context
from workbench.jobs.pool import Pool, open_pool
from workbench.models.arena import Arena, Outcome, conclude
from workbench.models.blend import blend
from workbench.models.catalog import candidate_for, model_for
from workbench.models.fitting import Bench, fit_fold
from workbench.models.leaderboard import Leaderboard, begin_run
from workbench.models.portfolio import Slot, chosen_slots, default_slots, requests
from workbench.models.problem import Problem
from workbench.models.replay import assemble, blueprint, entry_path, members_of
from workbench.models.run import Entry, Raced, Run
from workbench.models.saving import save_model

# Kept back from the budget for the blend and for saving the winner.
CLOSING_SHARE, CLOSING_SECONDS = 0.03, 0.3
PUBLISH_EVERY = 0.5  # seconds between manifests that only move a fold count


def race(context: Context) -> Raced:
    """Run, or go on with, the race of this recipe."""
    problem = context.problem
    if problem.task == "clustering":
        from workbench.models.clustering.race import race_clusters

        return race_clusters(context)
    for name in context.recipe.models.params:
        model_for(name, problem.task)
    run = begin_run(context)
    budget = context.recipe.models.budget
    # A race that was interrupted late still gets time to finish what it had started.
    seconds = max(budget - run.seconds, budget / 3)
    deadline = context.started + seconds * (1 - CLOSING_SHARE) - CLOSING_SECONDS
    board = Leaderboard(context, problem, run)
    with closing(open_pool(Bench.of(problem), context.scheduler)) as pool:
        _heat(board, pool, _slots(context, problem), deadline)
    return Raced(run=_close(board).id)


def _slots(context: Context, problem: Problem) -> list[Slot]:
    names = context.recipe.models.names
    return chosen_slots(problem, names) if names else default_slots(problem)


def _heat(board: Leaderboard, pool: Pool, slots: list[Slot], deadline: float) -> None:
    """Race the slots that the board lacks until all have ended or the deadline passes."""
    context, problem = board.context, board.problem
    if "baseline" not in board.outcomes:
        board.record(_baseline(problem))
    slots = [slot for slot in slots if slot.candidate.name not in board.outcomes]
    for slot in slots:
        board.record(Outcome(Entry(model=slot.candidate.name, candidate=slot.candidate)))
    board.publish()
    arena = Arena(problem, pool, deadline, context.skipped)
    queue = requests(slots, arena, lambda: [each.entry for each in board.done])
    published = time.monotonic()
    for outcome in arena.run(lambda: next(queue, None)):
        now = time.monotonic()
        ended = outcome is not None and outcome.entry.status != "running"
        if outcome:
            board.record(outcome)
        if ended or now - published > PUBLISH_EVERY:
            run, published = board.publish(), now
            share = (now - context.started) / max(deadline - context.started, 0.001)
            context.progress(min(share, 0.99), _standing(run))


def _baseline(problem: Problem) -> Outcome:
    """Fitted here and on no column, so that it is there whatever else fails or runs late."""
    candidate = candidate_for(problem, "baseline")
    bare = Bench.of(problem.without_features())
    fits = [fit_fold(bare, candidate, fold) for fold in range(len(problem.folds))]
    entry = Entry(model="baseline", status="done", candidate=candidate, folds_done=len(fits))
    return conclude(problem, entry, fits)


def _standing(run: Run) -> str:
    best = run.done[0]
    return f"{len(run.done)} done, best {best.model} {text.score(best.score)}"


def _close(board: Leaderboard) -> Run:
    """Blend, keep the winner's fold models, and publish the run as finished."""
    problem, project = board.problem, board.context.home
    for outcome in list(board.outcomes.values()):
        if outcome.entry.status == "waiting":
            late = {"status": "stopped", "error": "The budget ran out before its turn."}
            board.record(Outcome(outcome.entry.model_copy(update=late)))
    failed = [each.entry.error for each in board.outcomes.values() if each.entry.status == "failed"]
    if len(failed) == len(board.outcomes) - 1 > 1 and len(set(failed)) == 1:
        board.publish()
        raise WorkbenchError(f"Every model failed. {failed[0]}")
    if blended := blend(problem, [each for each in board.done if each.entry.candidate]):
        board.record(blended)
    run = board.publish()
    winner = run.chosen(board.context.recipe)
    members = [board.outcomes[entry.model] for entry, _, _ in members_of(run, winner)]
    if all(member.fits for member in members):
        parts = [
            [member.fits[fold].part(member.entry.iterations[fold]) for member in members]
            for fold in range(run.folds)
        ]
        fitted = assemble(blueprint(problem, run, winner), parts)
        save_model(fitted, entry_path(project, run, winner, ".folds.skops"))
    return board.publish(finished=True)
