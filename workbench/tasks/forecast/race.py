"""The race of a forecast: each model's backtests within the budget, and then their blend."""

import time
from collections.abc import Iterator
from contextlib import closing

import numpy as np

from workbench.base import text
from workbench.base.errors import WorkbenchError, nearest
from workbench.base.jobs.pool import open_pool
from workbench.base.pretrained.weights import races_by_default, require_wanted
from workbench.base.recipe import Recipe
from workbench.base.task_type import TaskType
from workbench.models.cross_validation import CandidateResult
from workbench.models.leaderboard import Leaderboard, new_run
from workbench.models.run import (
    Candidate,
    Entry,
    Run,
    StopReason,
)
from workbench.models.scheduler import Scheduler
from workbench.problem.context import Context
from workbench.tasks.forecast.backtest import (
    Backtest,
    backtest_origins,
    finished,
    forecast_metric,
    holdout_origin,
)
from workbench.tasks.forecast.catalog import (
    BASELINE,
    DEFAULT_FORECASTERS,
    FORECAST_NEEDS,
    FORECASTERS,
    OF_LAST_SEASONS,
    PRETRAINED,
)
from workbench.tasks.forecast.chronos import Chronos
from workbench.tasks.forecast.chronos_plan import plan_chronos
from workbench.tasks.forecast.inputs import Inputs
from workbench.tasks.forecast.panel import Panel, build_panel
from workbench.tasks.forecast.parts import InlinePool, Parts
from workbench.tasks.forecast.rows import require_certain_days

FINAL_SHARE = 0.3  # the final forecasts cost about this share of the backtests
MOST_BEHIND = 0.5  # of the way to the baseline; the lead over a few origins is largely luck
WHOLE = "whole"  # a candidate's parameter: its forecasts are rounded


def raced_names(recipe: Recipe) -> list[str]:
    asked = [name for name in recipe.models.names or DEFAULT_FORECASTERS if name != "blend"]
    for name in (name for name in asked if name not in FORECASTERS):
        raise WorkbenchError(f"No model `{name}` forecasts. {nearest(name, FORECASTERS)}")
    if PRETRAINED in asked:
        require_wanted(PRETRAINED, recipe.models.pretrained)
    elif not recipe.models.names and races_by_default(PRETRAINED, recipe.models.pretrained):
        asked.append(PRETRAINED)
    return [name for name in FORECASTERS if name in (BASELINE, *asked)]


def check_forecast(context: Context) -> None:
    """Refuse at once what cannot be raced."""
    raced_names(context.recipe)
    forecast_metric(context.recipe)
    require_certain_days(context.table, str(context.recipe.goal.time))
    backtest_origins(build_panel(context.table, context.recipe), context.recipe)


def members_in(entry: Entry) -> tuple[dict[str, float], bool]:
    """The weights of a row's models, and whether it rounds."""
    rounds = bool(entry.candidate and entry.candidate.params.get(WHOLE))
    return entry.weights or {entry.model: 1.0}, rounds


class BacktestLeaderboard(Leaderboard):
    def __init__(self, context: Context, run: Run, test: Backtest) -> None:
        super().__init__(context, run, time.monotonic())
        self.test = test
        self.chronos: Chronos | None = None
        self.waited = 0.0  # seconds, for a download, which the budget does not count
        self.unrounded: dict[str, np.ndarray] = {}
        self._scored: dict[str, np.ndarray] = {}

    def score(self, entry: Entry, predicted: np.ndarray) -> None:
        """Whole numbers are forecast as such where that lowers the error, as for small counts."""
        test, origins, name = self.test, self.test.for_every_series, entry.model
        known = test.inputs.panel.values[:, : test.origins[0]]
        self.unrounded[name] = predicted = finished(test.inputs, predicted, origins, False)
        is_count = not np.nanmax(known % 1, initial=0) and not test.mean
        whole = bool(is_count and test.score(predicted.round()) < test.score(predicted))
        self._scored[name] = predicted = predicted.round() if whole else predicted
        found = test.estimate(predicted)
        params = self.chronos.model_dump() if self.chronos and name == PRETRAINED else {}
        scores = {
            "status": "done",
            "candidate": Candidate(name=name, model=name, params={WHOLE: whole, **params}),
            "score": found.value,
            "low": found.low,
            "high": found.high,
            "no_interval": found.why,
            "fold_scores": test.score(predicted, (1, 2)).tolist(),
            "folds_done": len(origins),
        }
        self.record(CandidateResult(entry.model_copy(update=scores), predicted.ravel()))

    def rank(self, entry: Entry) -> tuple[float, ...]:
        return (entry.score,)

    def ties(self, best: Entry, entry: Entry) -> bool:
        gap = self.test.estimate(self._scored[entry.model], self._scored[best.model])
        signs = (gap.low <= 0, entry.score <= best.high)
        # The best of several over a few origins is partly luck, so a blend gets the benefit.
        return any(signs) if entry.weights else all(signs)


def race_series(context: Context, ends: float) -> BacktestLeaderboard:
    """`ends` is the monotonic time by which the final forecasts too must be made."""
    require_certain_days(context.table, str(context.recipe.goal.time))
    names, panel = raced_names(context.recipe), build_panel(context.table, context.recipe)
    test = Backtest.of(Inputs(panel).warm(), context.recipe)
    board = BacktestLeaderboard(context, _new_run(context, panel, test), test)
    for name in names:
        board.mark(Entry(model=name))
    with closing(open_pool(test.inputs, context.scheduler)) as pool:
        for name in (name for name in names if name != PRETRAINED):
            _backtest(board, Scheduler(pool, skipped=context.skipped), name, ends)
    if PRETRAINED in names:
        _backtest_chronos(board, ends)
    if np.isnan(board.outcomes[BASELINE].entry.score):
        raise WorkbenchError(
            f"The backtests have no {test.metric.label}: no series varies, or has values there."
        )
    if len(board.done) > 1:
        add_blend(board)
    if late := [name for name in names if board.outcomes[name].entry.status == "stopped"]:
        board.note(f"A larger budget would give {' and '.join(late)} a turn.")
    return board


def _backtest(
    board: BacktestLeaderboard, scheduler: Scheduler[Parts], name: str, ends: float
) -> None:
    """One model has every worker, until a deadline that leaves time for the final forecasts."""
    context, test = board.context, board.test
    board.mark(Entry(model=name, status="running"))
    board.publish()
    is_sure = name in (*OF_LAST_SEASONS, "smoothing") or bool(context.recipe.models.names)
    work = Parts(name, [], test.inputs, test.for_every_series, test.mean, board.chronos, is_sure)
    left = ends - work.started - _final_seconds(board)
    scheduler.deadline = work.started + left / (1 + FINAL_SHARE)
    scheduler.add(work)
    for _ in scheduler.run():
        share = (time.monotonic() - board.started) / (ends - board.started)
        context.progress(min(share, 0.99), f"Backtesting {name}")
    if work.status == "done":
        board.score(Entry(model=name, seconds=time.monotonic() - work.started), work.joined())
    else:
        board.mark(work.entry())


def _final_seconds(board: BacktestLeaderboard) -> float:
    """About what the final forecasts will take, of the models so far."""
    return (time.monotonic() - board.started - board.waited) / 3


def _backtest_chronos(board: BacktestLeaderboard, ends: float) -> None:
    """It goes last, and reads as much of the past as the time that is left allows."""
    context, entry = board.context, Entry(model=PRETRAINED)
    left = (ends - time.monotonic() - _final_seconds(board)) / (1 + FINAL_SHARE)
    try:
        plan = plan_chronos(context, board.test, left)
    except WorkbenchError as error:
        board.mark(Entry.failed(PRETRAINED, error))
    else:
        board.chronos, board.waited = plan.chronos, plan.waited
        if plan.chronos:
            scheduler = Scheduler[Parts](InlinePool(board.test.inputs), skipped=context.skipped)
            _backtest(board, scheduler, PRETRAINED, ends + plan.waited)
        else:
            reason = f"Left out: {plan.why_not}."
            board.mark(entry, status="stopped", stop=StopReason.LEFT_OUT, error=reason)
    failed = board.outcomes[PRETRAINED].entry
    if failed.status == "failed" and len(board.done) == 1:  # nothing else was asked for
        board.publish()
        raise WorkbenchError(str(failed.error))


def add_blend(board: BacktestLeaderboard) -> None:
    test, members = board.test, dict(board.unrounded)
    weights = test.weights(members, len(test.origins))
    if len(weights) > 1:
        seconds = sum(board.outcomes[name].entry.seconds for name in weights)
        board.score(Entry(model="blend", weights=weights, seconds=seconds), test.blended(members))


def _new_run(context: Context, panel: Panel, test: Backtest) -> Run:
    cut = holdout_origin(panel, context.recipe)
    rows, held = (int((~np.isnan(part)).sum()) for part in np.split(panel.values, [cut], axis=1))
    return new_run(
        context,
        FORECAST_NEEDS,
        task=TaskType.FORECASTING,
        metric=test.metric.name,
        classes=[],
        rows=rows,
        rows_used=rows,
        holdout_rows=held,
        folds=len(test.origins),
        most_behind=MOST_BEHIND,
        notes=[*context.table.assumptions, *_notes(panel, context.recipe, test, held)],
    )


def _notes(panel: Panel, recipe: Recipe, test: Backtest, held: int) -> Iterator[str]:
    yield from panel.notes
    if recipe.validation.holdout and not held:
        yield "The history is too short to set a holdout aside."
    known = ~np.isnan(test.actual)
    if unscored := int((known & np.isnan(test.losses(test.actual))).sum()):
        why = "are zero" if test.metric.name == "mape" else "are of series that had not yet varied"
        yield f"{text.count(unscored, 'value')} {why}, and have no {test.metric.label}."
