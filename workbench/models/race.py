"""The race: cross-validate models against the clock, then blend them."""

import math
import time
from contextlib import closing, suppress
from dataclasses import replace
from importlib import import_module

from workbench.base import plugins, text
from workbench.base.errors import WorkbenchError, listed
from workbench.base.jobs.pool import Pool
from workbench.estimators.steps.pipeline import build_steps
from workbench.models.allowance import fits_at_once, most_raced_rows
from workbench.models.blend import affordable, blend, draft_blend
from workbench.models.budget import Budget, elapsed
from workbench.models.candidates import candidate_for, check_parameters, given_names, why_unable
from workbench.models.costs import Pilot, rows_and_folds
from workbench.models.cross_validation import CandidateResult, conclude
from workbench.models.every_row.fit import every_row_candidate
from workbench.models.every_row_race import add_every_row
from workbench.models.final_rows import plan_final_fits
from workbench.models.fitting import FoldData, fit_fold
from workbench.models.fold_leaderboard import FoldLeaderboard, starting_board
from workbench.models.monotone_cost import check_constraints, without_twin
from workbench.models.planned_race import PlannedRace
from workbench.models.planner import RaceState, still_improving, wanting
from workbench.models.portfolio import PILOT, Slot, baselines_of_a_log, pilot_slot
from workbench.models.pretrained import with_pretrained
from workbench.models.replay import assemble, entry_path, members_of
from workbench.models.run import Entry, Raced, Run
from workbench.models.tuning.search import Searcher, tuned_name, tuned_result
from workbench.models.tuning.space import space_of
from workbench.problem.context import Context
from workbench.problem.problem import Problem
from workbench.saved.files import save_model

# Kept back from the budget for the blend.
CLOSING_SHARE, CLOSING_SECONDS = 0.01, 0.3
LIBRARIES = ("lightgbm", "catboost")
PUBLISH_EVERY = 0.5  # seconds between manifests that only move a fold count
TUNING_SHARE = 0.6
PILOT_PACE = 0.04  # the share of all the cores' time that the pilot may take
MOST_FOR_FINAL_FITS = 0.6  # of the time left; if the pilot's would take more, they take fewer rows
SHORTER_RACE = 0.6  # of the time left, in that case
OVERTIME = 0.25  # of the budget, by which final fits may pass it for the sake of more rows
LEAST_MORE, MOST_MORE = 0.5, 4  # budgets, that one piece of advice asks for
ANNOUNCED = 4  # of the default models are on the board before their turn

# A table of over 2.5 first samples is raced on one, and then on as many rows as time allows.
FIRST_SAMPLE = 20_000
MOST_GROWTH, LEAST_GROWTH = 8, 1.5
SAMPLE_PACE = 0.3  # the share of the remaining time that the user's models take on a sample
NEXT_SAMPLE_SHARE = 0.5  # and the share that they may take on the next size


def race(context: Context, budget: Budget | None = None) -> Raced:
    """Run, or go on with, the race of this recipe. Without a `budget`, time counts from here."""
    problem, seconds = context.problem, context.recipe.models.budget
    check_race(problem)
    context.started = time.monotonic()
    rows = len(problem.X)
    first = FIRST_SAMPLE if rows > 2.5 * FIRST_SAMPLE else rows
    board = starting_board(context, min(first, most_raced_rows(problem)))
    for library in LIBRARIES:  # once, and not in each worker
        with suppress(ImportError, OSError):
            import_module(library)
    budget = budget or Budget(context.started + seconds)
    if every_row := every_row_candidate(context):
        budget = replace(budget, final_rows=())
    if not board.run.raced:
        board = _raced(board, budget, bool(every_row))
    if every_row:
        add_every_row(board, every_row)
        board.publish(finished=True)
    return Raced(run=board.run.id)


def _raced(board: FoldLeaderboard, budget: Budget, goes_on: bool) -> FoldLeaderboard:
    """Race and blend. If the run `goes_on` to the model of every row, it is left unfinished."""
    chosen, pilot = board.context.recipe.models, None
    # A race that was interrupted late still gets time to finish what it had started.
    kept_back = min(board.run.seconds, budget.left * 2 / 3)
    kept_back += CLOSING_SECONDS + CLOSING_SHARE * chosen.budget
    budget = replace(budget, ends=budget.ends - kept_back)
    if chosen.names:
        board, budget = _grown(board, budget)
    elif set(board.outcomes) <= {"baseline", PILOT}:
        board, budget, pilot = _piloted(board, budget)
    elif leader := next((e for e in board.standings().done if e.candidate), None):
        budget = _with_overtime(board, budget, leader)
    slots, budget = with_pretrained(board, budget)
    state = _race_slots(board, budget, slots, pilot=pilot)
    if board.on_show() is board and not goes_on:
        _advise(board, state)
    board = board.on_show()
    _blend(board, budget)
    if goes_on:
        board.run = board.run.model_copy(update={"raced": True})
    else:
        _close(board, budget)
    return board


def check_race(problem: Problem) -> None:
    """Refuse at once a step that cannot run, an unknown name, or a parameter that cannot work."""
    recipe, given = problem.recipe, given_names(problem.recipe)
    few = problem.sample(2000)
    steps = build_steps(recipe.steps, problem.context)
    steps.fit_rows(few.X, few.y if problem.task.supervised else None)
    if problem.task.supervised:
        check_constraints(steps, few.X)
        apart = ["blend", *(slot.name for slot in baselines_of_a_log(problem))]
        names = [name for name in recipe.models.names or () if name not in apart]
        for name in [n for n in (*names, *recipe.models.params) if n not in given]:
            check_parameters(problem, name, recipe.models.params.get(name, {}))
        reasons = {n: why_unable(problem, candidate_for(problem, n)) for n in (*names, *given)}
        if names and all(reasons.values()):
            raise WorkbenchError(
                f"`{names[0]}` is left out: {reasons[names[0]]}. Add another model."
            )
        if recipe.tuning:
            space_of(problem, recipe.tuning)
            tuned = recipe.tuning.model
            if reason := why_unable(problem, candidate_for(problem, tuned)):
                raise WorkbenchError(f"`{tuned}` cannot be tuned here: {reason}.")


def _piloted(
    board: FoldLeaderboard, budget: Budget
) -> tuple[FoldLeaderboard, Budget, Pilot | None]:
    """Race the pilot on one fold, and return the board that its cost leaves time for."""
    context, whole = board.context, board.context.problem
    slot = pilot_slot(board.problem)
    if why_unable(whole, slot.candidate):
        return board.resized(most_raced_rows(whole), len(whole.folds)), budget, None
    if PILOT not in board.outcomes:
        one_fold = board.run.model_copy(update={"folds": 1, "leaderboard": []})
        board = FoldLeaderboard(context, one_fold)
    state = _race_slots(board, replace(budget, final_rows=()), [slot], PILOT_PACE)
    if (entry := state.finished.get(PILOT)) is None:
        return board.resized(most_raced_rows(whole), len(whole.folds)), budget, None
    budget = _with_overtime(board, budget, entry, state.cores if context.scheduler else 0)
    board = board.resized(*rows_and_folds(whole, board.problem, entry, budget, state.cores))
    relative_loss = state.losses[PILOT] / (state.losses["baseline"] or 1)
    return board, budget, Pilot.of(entry, relative_loss, state.shape, len(board.problem.X))


def _with_overtime(board: FoldLeaderboard, budget: Budget, timed: Entry, cores: int = 0) -> Budget:
    """If the `timed` model's final fits on every row would leave no time to race, the race gets
    a fixed share, and they take as many rows as the rest allows.
    """
    whole, each_row = board.context.problem, timed.refit_seconds / len(board.problem.X)
    at_once = cores or fits_at_once(whole, whole.X_all)
    final = elapsed([each_row * rows for rows in budget.final_rows], at_once)
    if final <= max(MOST_FOR_FINAL_FITS * budget.left, 1):
        return budget
    if len(board.problem.X) == len(whole.X):  # a final fit takes no fewer rows than the race
        if final > budget.left:
            overrun = f"the final fits alone take {text.duration(final)} or more"
            board.context.progress(0, f"This will take longer than the budget: {overrun}.")
        return budget
    more = OVERTIME * board.context.recipe.models.budget
    board.context.progress(
        0,
        f"This will take longer than the budget, by about {text.duration(more)}: the final model "
        f"learns from as many of the {len(whole.X_all):,} rows as there is time for.",
    )
    ends = budget.ends - (1 - SHORTER_RACE) * budget.left
    return replace(budget, ends=ends, final_rows=(), overtime=budget)


def _grown(board: FoldLeaderboard, budget: Budget) -> tuple[FoldLeaderboard, Budget]:
    """Race the user's models on ever larger samples, and return the last board that is begun."""
    whole = board.context.problem
    while board.run.rows_used < (most := most_raced_rows(whole)):
        rows = _try_sample(board, budget)
        slowest = max((each.entry for each in board.done), key=lambda entry: entry.refit_seconds)
        if not budget.overtime:
            budget = _with_overtime(board, budget, slowest)
        if budget.overtime:
            rows = _try_sample(board, budget)  # for the shorter race; nothing is fitted again
        if not rows:
            break
        board = board.resized(min(rows, most), len(whole.folds))
    return board, budget


def _try_sample(board: FoldLeaderboard, budget: Budget) -> int | None:
    """Race the models, and from what they cost work out how many more rows there is time for."""
    state = _race_slots(board, replace(budget, final_rows=()), board.slots, SAMPLE_PACE)
    left = state.cores * budget.left
    growth = min(NEXT_SAMPLE_SHARE * left / max(state.spent, 1e-3), MOST_GROWTH)
    rows = round(board.run.rows_used * growth, -2)
    if growth < LEAST_GROWTH or not board.has_model:
        return None
    return board.run.rows if rows > 0.75 * board.run.rows else int(rows)


def _race_slots(
    board: FoldLeaderboard,
    budget: Budget,
    slots: list[Slot],
    pace: float = 1,
    pilot: Pilot | None = None,
) -> RaceState:
    """Race those that the board lacks. Below a `pace` of 1 it is a trial, with no variants."""
    context, problem = board.context, board.problem
    with closing(FoldData.of(problem).pool(context.scheduler)) as pool:
        if "baseline" not in board.outcomes:
            board.record(_lightened(_baseline(problem)))
        able: list[Slot] = []
        for slot in [slot for slot in slots if slot.name not in board.outcomes]:
            if reason := why_unable(problem, slot.candidate):
                board.leave_out(slot, reason)
                continue
            able.append(slot)
            if context.recipe.models.names or len(able) <= ANNOUNCED:
                board.mark(Entry(model=slot.name, candidate=slot.candidate))
        board.publish()
        if pace == 1:
            _tune(board, pool, budget)
        planned = PlannedRace(board, pool, budget, able, pace, pilot)
        published = time.monotonic()
        for outcome in planned.validator.run(planned.next_request):
            now = time.monotonic()
            ended = outcome is not None and outcome.entry.status != "running"
            if outcome:
                board.record(without_twin(board, _lightened(outcome)))
            if ended:
                planned.update()
            if ended or now - published > PUBLISH_EVERY:
                run, published = board.publish(), now
                share = (now - context.started) / max(budget.ends - context.started, 0.001)
                context.progress(min(share, 0.99), _standing(run, board.run))
        return planned.state


def _lightened(outcome: CandidateResult) -> CandidateResult:
    """Without its folds' predictions at every checkpoint, which have served."""
    return replace(outcome, fits=[replace(fit, predictions={}) for fit in outcome.fits])


def _tune(board: FoldLeaderboard, pool: Pool, budget: Budget) -> None:
    tuning = board.context.recipe.tuning
    if tuning and (name := tuned_name(tuning.model)) not in board.outcomes:
        board.mark(Entry(model=name, status="running"))
        board.publish()
        until = budget.ends - (1 - TUNING_SHARE) * budget.left
        searcher = Searcher(board.context, board.problem, pool, until)
        board.record(_lightened(tuned_result(searcher, name)))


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


def _advise(board: FoldLeaderboard, state: RaceState) -> None:
    """Say so if more time would clearly help, and how much."""
    (slots, seconds), unfinished = wanting(state), still_improving(state)
    reasons = [
        f"{each.model} was still improving, by {text.percent(each.gaining)} in its last half"
        for each in unfinished[:1]
    ]
    if len(slots) > 1:
        reasons.append(f"{len(slots)} promising models had no turn")
    if reasons:
        budget = board.context.recipe.models.budget
        seconds = min(max(seconds, LEAST_MORE * budget), MOST_MORE * budget)
        more = float(f"{10 * math.ceil(seconds / 10):.2g}")
        board.run = board.run.model_copy(update={"more_time": more})
        board.note(f"About {text.duration(more)} more would help: {'; '.join(reasons)}.")


def _blend(board: FoldLeaderboard, budget: Budget) -> None:
    """End what is still waiting, blend, and note what had no effect."""
    problem = board.problem
    for outcome in list(board.outcomes.values()):
        if outcome.entry.status == "waiting":
            board.mark(outcome.entry, status="stopped", error="The budget ran out before its turn.")
    raced = [each.entry for each in board.outcomes.values() if each.entry.status != "skipped"]
    failed = [entry.error for entry in raced if entry.status == "failed"]
    if len(failed) == len(raced) - 1 > 1 and len(set(failed)) == 1:
        board.publish()
        raise WorkbenchError(f"Every model failed. {failed[0]}")
    singles = [each for each in board.done if each.entry.candidate]
    cores = fits_at_once(problem, problem.X)
    if budget.overtime:  # one for each core: more would take rows from the best
        weights = draft_blend(problem, singles)[0]
        best = sorted(weights, key=weights.__getitem__)[-max(cores, 2) :]
        members = [each for each in singles if each.entry.model in best]
    else:
        members = affordable(problem, singles, budget, cores)
    if blended := blend(problem, members):
        board.record(blended)
    _caution(board)
    in_race = {*(e.candidate.model for e in raced if e.candidate), *given_names(problem.recipe)}
    for fault in plugins.faults.values():
        board.note(fault)
    if idle := [name for name in problem.recipe.models.params if name not in in_race]:
        board.note(
            f"The parameters of {listed(idle)} had no effect: no such model was in the race."
        )
    if board.context.table.sample and not every_row_candidate(board.context):
        board.note(
            "Only `lightgbm` can learn from every row, so this model learns from the sample."
        )


def _caution(board: FoldLeaderboard) -> None:
    """On each row that it concerns, and on the run if that is the chosen one."""
    cautions = {slot.candidate.model: slot.caution for slot in board.slots if slot.caution}
    if not cautions:
        return
    run = board.standings()
    for each in board.done:
        used = [candidate.model for _, candidate, _ in members_of(run, each.entry.model)]
        if caution := next(filter(None, map(cautions.get, used)), ""):
            entry = each.entry.model_copy(update={"caution": caution})
            board.outcomes[entry.model] = replace(each, entry=entry)
            if entry.model == run.chosen(board.problem.recipe):
                board.note(caution)


def _close(board: FoldLeaderboard, budget: Budget) -> None:
    """Publish the run as finished, and keep the winner's fold models for Evaluate."""
    seconds = board.context.recipe.models.budget
    if (whole := budget.overtime or budget).final_rows:
        seconds = whole.left + OVERTIME * seconds
    plan_final_fits(board, seconds, side_by_side=bool(whole.final_rows))
    project, run = board.context.home, board.publish(finished=True)
    winner = run.chosen(board.context.recipe)
    recorded = members_of(run, winner)
    members = [(board.outcomes[e.model].fits, c, e.iterations) for e, c, _ in recorded]
    are_kept = all(fits and all(fit.packed for fit in fits) for fits, _, _ in members)
    # With final fits to come there is no time to spare, and Evaluate can train these again.
    if are_kept and not whole.final_rows:
        fitted = [
            assemble(
                run, winner, [fits[k].model(each, counts[k]) for fits, each, counts in members]
            )
            for k in range(run.folds)
        ]
        save_model(fitted, entry_path(project, run, winner, ".folds.skops"), project)
