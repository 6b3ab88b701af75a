"""`workbench run` for a model of rows: the race, the final fits and the checks share one budget."""

import time
from contextlib import closing

from workbench.base.text import duration
from workbench.checks.background import BackgroundChecks
from workbench.evaluate import holdout_ledger
from workbench.models.budget import Budget
from workbench.models.every_row.fit import every_row_candidate
from workbench.models.replay import Replay
from workbench.models.run import Run, load_run
from workbench.models.tuning.search import SEARCH, UNFINISHED_SEARCH
from workbench.problem.context import Context
from workbench.problem.goal import suggest_loss
from workbench.tasks.task import Task, Trained

# Time kept back for saving and for the checks on the model. The shares make it follow the machine.
CLOSING_SECONDS = 0.5
CLOSING_SHARE_OF_START = 0.3
CHECKING_SECONDS, CHECKING_A_COLUMN = 6, 0.03  # usual for the checks, which run beside the race
LEAST_RACE_SHARE, LEAST_RACE_SECONDS = 0.5, 5  # of a budget that cannot be kept


def train_with_checks(
    task: Task, context: Context, run: Run | None, refit: bool, started: float
) -> Trained:
    recipe, table = context.recipe, context.table
    with closing(BackgroundChecks(context)) as checking:
        if run is None:
            checking.start()
            raced = task.race(context, _budget(context, started, checking))
            run = load_run(context.home, raced.run)
            _train_final(task, context, run, checking)
        model = run.chosen(recipe)
        holdout = task.holdout(context, run.id, model)
        shipped = task.save(context, run.id, model, refit)
        is_late = time.monotonic() > started + recipe.models.budget
        if is_late and checking.cores() and not table.sample:
            context.progress(0.99, "The model is saved. The checks go on, past the budget.")
        checking.finish()
    search = context.saved(SEARCH) or context.saved(UNFINISHED_SEARCH)
    has_default_metric = task.has_target and not (recipe.goal.metric or recipe.goal.exposure)
    return Trained(
        run,
        holdout,
        shipped,
        trials=search.trials if search else [],
        suggested=suggest_loss(table, recipe.goal.target) if has_default_metric else None,
        sampled=len(table.frame) if table.sample else None,
    )


def _budget(context: Context, started: float, checking: BackgroundChecks) -> Budget:
    """What is left for the race and the final fits. It says so at once if that is too little."""
    problem, seconds = context.problem, context.recipe.models.budget
    spent = time.monotonic() - started
    reading = time.monotonic() - context.started
    closing_work = CLOSING_SECONDS + CLOSING_SHARE_OF_START * (spent - reading) + reading
    checks = CHECKING_SECONDS + CHECKING_A_COLUMN * problem.X.shape[1]
    left = seconds - spent - closing_work
    if every_row_candidate(context):
        rows = context.table.rows
        context.progress(0, f"Learning from all {rows:,} rows takes longer, on top of the budget.")
    elif left < max(LEAST_RACE_SHARE * seconds, checks):
        context.progress(
            0,
            f"This may take longer than the budget of {duration(seconds)}: starting and reading "
            f"took {duration(spent)}, and the checks and saving take about "
            f"{duration(checks + closing_work)} whatever the race does.",
        )
    ends = time.monotonic() + max(
        left, LEAST_RACE_SHARE * seconds, min(seconds, LEAST_RACE_SECONDS)
    )
    return Budget(ends, tuple({len(problem.X), len(problem.X_all)}), checking.cores)


def _train_final(task: Task, context: Context, run: Run, checking: BackgroundChecks) -> None:
    """Both final fits and the checks at once, so that a blend of few models leaves no core idle."""
    model = run.chosen(context.recipe)
    if run.holdout_rows:
        holdout_ledger.record(context.home, run, model)  # which the checks count
    if task.has_target:
        checking.start(run)
    if run.holdout_rows:
        replay = Replay.open(context, run.id)
        replay.train_final(model, [True, False] if replay.is_refitted(model) else [False])
