"""The race: cross-validate models against the clock, then blend them."""

import time
from contextlib import closing

from workbench.base import text
from workbench.base.errors import WorkbenchError, listed
from workbench.base.jobs.pool import Pool, open_pool
from workbench.estimators.steps.pipeline import build_steps
from workbench.saved.files import save_model
from workbench.training.blend import blend
from workbench.training.candidates import candidate_for, check_parameters
from workbench.training.context import Context
from workbench.training.fitting import FoldData, fit_fold
from workbench.training.leaderboard import Leaderboard, begin_run
from workbench.training.portfolio import portfolio, requests, sample_candidates
from workbench.training.problem import Problem
from workbench.training.replay import assemble, entry_path, load_predictions, members_of
from workbench.training.run import RACE, Entry, Raced, Run, load_runs
from workbench.training.scheduler import CandidateResult, FoldScheduler, conclude
from workbench.training.tuning.results import tuned_name
from workbench.training.tuning.search import Searcher, tuned_result
from workbench.training.tuning.space import space_of

# Kept back from the budget for the blend.
CLOSING_SHARE, CLOSING_SECONDS = 0.02, 0.3
FINAL_FIT_SHARE = 0.12  # and, when no holdout calls for a refit, for the one fit that ships
PUBLISH_EVERY = 0.5  # seconds between manifests that only move a fold count
TUNING_SHARE = 0.6

# A table of over 2.5 first samples is raced on one, and then on as many rows as time allows.
FIRST_SAMPLE = 20_000
MOST_GROWTH, LEAST_GROWTH = 8, 1.5
SAMPLE_PACE = 0.3  # the share of the remaining time that a trial on a sample aims to use
NEXT_SAMPLE_SHARE = 0.5  # and the share that the same models may take on the next size


def race(context: Context) -> Raced:
    """Run, or go on with, the race of this recipe. The budget counts from here."""
    problem, budget = context.problem, context.recipe.models.budget
    check_race(problem)
    context.started = time.monotonic()
    if not problem.task.supervised:
        from workbench.training.clustering.race import race_clusters

        return race_clusters(context)
    board = _starting_board(context)
    run = board.run
    # A race that was interrupted late still gets time to finish what it had started.
    seconds = max(budget - run.seconds, budget / 3)
    kept_back = CLOSING_SHARE
    if context.recipe.validation.holdout == 0:
        kept_back += FINAL_FIT_SHARE
    deadline = context.started + seconds * (1 - kept_back) - CLOSING_SECONDS
    while board.run.rows_used < run.rows and (rows := _try_sample(board, deadline)):
        board = board.on_more_rows(rows)
    _race_remaining(board, deadline)
    return Raced(run=_close(board.or_earlier()).id)


def _starting_board(context: Context) -> Leaderboard:
    """After a finished run that lost workers, a new one starts with all that it did not lose.

    The old run stays as it is, since results and the saved model go by its number.
    """
    rows, key = len(context.problem.X), context.key(RACE)
    run = begin_run(context, FIRST_SAMPLE if rows > 2.5 * FIRST_SAMPLE else rows)
    last = next((each for each in load_runs(context.home)[0] if each.key == key), None)
    if not (last and last.finished and last.lost):
        return Leaderboard(context, run)
    same_folds = last.model_dump(include={"rows_used", "format", "folds"})
    board = Leaderboard(context, run.model_copy(update=same_folds))
    for entry in last.leaderboard:
        if entry not in last.lost and not entry.weights:
            done = entry.status == "done"
            predicted = load_predictions(context.home, last, entry.model) if done else None
            board.record(CandidateResult(entry, predicted))
    return board


def check_race(problem: Problem) -> None:
    """Refuse at once a step that cannot run, an unknown name, or a parameter that cannot work."""
    recipe = problem.recipe
    few = problem.sample(2000)
    build_steps(recipe.steps, problem.context).fit_rows(few.X, few.y)
    if problem.task.supervised:
        names = [name for name in recipe.models.names or () if name != "blend"]
        for name in [*names, *recipe.models.params]:
            check_parameters(problem, name, recipe.models.params.get(name, {}))
        if recipe.tuning:
            space_of(problem, recipe.tuning)


def _try_sample(board: Leaderboard, deadline: float) -> int | None:
    """Race a few models, and from what they cost work out how many more rows there is time for."""
    cores = _race_remaining(board, deadline, on_sample=True)
    cost = sum(outcome.entry.seconds for outcome in board.done)
    growth = min(
        NEXT_SAMPLE_SHARE * cores * (deadline - time.monotonic()) / max(cost, 1e-3), MOST_GROWTH
    )
    rows = round(board.run.rows_used * growth, -2)
    if growth < LEAST_GROWTH or not board.has_model:
        return None
    return board.run.rows if rows > 0.75 * board.run.rows else int(rows)


def _race_remaining(board: Leaderboard, deadline: float, on_sample: bool = False) -> int:
    """Race the models that the board lacks until all have ended or the deadline passes.

    Returns the number of workers there were.
    """
    context, problem = board.context, board.problem
    with closing(open_pool(FoldData.of(problem), context.scheduler)) as pool:
        if "baseline" not in board.outcomes:
            board.record(_baseline(problem))
        time_left = pool.size * (deadline - time.monotonic())
        slots = sample_candidates(problem) if on_sample else portfolio(problem, time_left)
        slots = [slot for slot in slots if slot.candidate.name not in board.outcomes]
        for slot in [slot for slot in slots if not slot.spare]:
            board.record(
                CandidateResult(Entry(model=slot.candidate.name, candidate=slot.candidate))
            )
        board.publish()
        if not on_sample:
            _tune(board, pool, deadline)
        scheduler = FoldScheduler(problem, pool, deadline, context.skipped)
        queue = requests(slots, scheduler, board.entries, SAMPLE_PACE if on_sample else 1)
        published = time.monotonic()
        for outcome in scheduler.run(lambda: next(queue, None)):
            now = time.monotonic()
            ended = outcome is not None and outcome.entry.status != "running"
            if outcome:
                board.record(outcome)
            if ended or now - published > PUBLISH_EVERY:
                run, published = board.publish(), now
                share = (now - context.started) / max(deadline - context.started, 0.001)
                context.progress(min(share, 0.99), _standing(run, board.run))
        return pool.size


def _tune(board: Leaderboard, pool: Pool, deadline: float) -> None:
    tuning = board.context.recipe.tuning
    if tuning and (name := tuned_name(tuning.model)) not in board.outcomes:
        board.record(CandidateResult(Entry(model=name, status="running")))
        board.publish()
        until = deadline - (1 - TUNING_SHARE) * (deadline - time.monotonic())
        board.record(tuned_result(Searcher(board.context, board.problem, pool, until), name))


def _baseline(problem: Problem) -> CandidateResult:
    """Fitted here and on no column, so that it is there whatever else fails or runs late."""
    candidate = candidate_for(problem, "baseline")
    bare = FoldData.of(problem.without_features())
    fits = [fit_fold(bare, candidate, fold) for fold in range(len(problem.folds))]
    entry = Entry(model="baseline", status="done", candidate=candidate, folds_done=len(fits))
    return conclude(problem, entry, fits)


def _standing(shown: Run, racing: Run) -> str:
    best = f"best {shown.done[0].model} {text.score(shown.done[0].score)}"
    if racing.rows_used < racing.rows:
        return f"sample of {racing.rows_used:,} rows, {best}"
    return f"{len(shown.done)} done, {best}"


def _close(board: Leaderboard) -> Run:
    """Blend, publish the run as finished, and keep the winner's fold models for Evaluate."""
    problem, project = board.problem, board.context.home
    for outcome in list(board.outcomes.values()):
        if outcome.entry.status == "waiting":
            late = {"status": "stopped", "error": "The budget ran out before its turn."}
            board.record(CandidateResult(outcome.entry.model_copy(update=late)))
    failed = [each.entry.error for each in board.outcomes.values() if each.entry.status == "failed"]
    if len(failed) == len(board.outcomes) - 1 > 1 and len(set(failed)) == 1:
        board.publish()
        raise WorkbenchError(f"Every model failed. {failed[0]}")
    if blended := blend(problem, [each for each in board.done if each.entry.candidate]):
        board.record(blended)
    raced = {e.candidate.model for e in board.entries().values() if e.candidate}
    if idle := [name for name in problem.recipe.models.params if name not in raced]:
        note = f"The parameters of {listed(idle)} had no effect: no such model was in the race."
        board.run = board.run.model_copy(update={"notes": [*board.run.notes, note]})
    run = board.publish(finished=True)
    winner = run.chosen(board.context.recipe)
    members = [
        (board.outcomes[e.model].fits, c, e.iterations) for e, c, _ in members_of(run, winner)
    ]
    if all(fits for fits, _, _ in members):
        fitted = [
            assemble(
                run, winner, [fits[k].model(each, counts[k]) for fits, each, counts in members]
            )
            for k in range(run.folds)
        ]
        save_model(fitted, entry_path(project, run, winner, ".folds.skops"), project)
    return run
