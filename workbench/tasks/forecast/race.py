"""The race of a forecast: each model's backtests within the budget, and then their blend."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib import import_module

import numpy as np

from workbench.base import text
from workbench.base.errors import WorkbenchError, nearest
from workbench.base.jobs.pool import Pool, open_pool
from workbench.base.recipe import Recipe
from workbench.base.task_type import TaskType
from workbench.models.replay import save_predictions
from workbench.models.run import (
    RACE,
    Candidate,
    Entry,
    Raced,
    Run,
    installed_versions,
    publish,
    run_ids,
)
from workbench.problem.context import Context, source_key
from workbench.tasks.forecast.backtest import (
    Backtest,
    backtest_origins,
    finished,
    forecast_metric,
    holdout_origin,
    middle_half,
)
from workbench.tasks.forecast.catalog import BASELINE, FORECASTERS, GLOBAL, PER_SERIES
from workbench.tasks.forecast.inputs import Inputs
from workbench.tasks.forecast.models import forecasts
from workbench.tasks.forecast.panel import Panel, build_panel

CHUNK_SERIES, MOST_FITS = 4, 5
WHOLE = "whole"  # a candidate's parameter: its forecasts are rounded


class TooSlowError(WorkbenchError):
    """A model that would not finish, or that the user skipped."""


def raced_names(recipe: Recipe) -> list[str]:
    asked = [name for name in recipe.models.names or FORECASTERS if name != "blend"]
    for name in (name for name in asked if name not in FORECASTERS):
        raise WorkbenchError(f"No model `{name}` forecasts. {nearest(name, FORECASTERS)}")
    return [name for name in FORECASTERS if name in (BASELINE, *asked)]


def check_forecast(context: Context) -> None:
    """Refuse at once what cannot be raced."""
    raced_names(context.recipe)
    forecast_metric(context.recipe)
    backtest_origins(build_panel(context.table, context.recipe), context.recipe)


def gathered(
    pool: Pool,
    inputs: Inputs,
    model: str,
    origins: np.ndarray,
    squared: bool,
    watch: Callable[[float], None] = lambda share: None,
) -> np.ndarray:
    """A model's `forecasts` of every series, from the workers. `watch` may raise to stop it."""
    series, horizon = inputs.panel.values.shape[0], inputs.panel.horizon
    parts = [(slice(None), slice(None))]
    if model in PER_SERIES:
        import_module("workbench.tasks.forecast.per_series")  # once, if workers start after
        parts = [(slice(None), slice(k, k + CHUNK_SERIES)) for k in range(0, series, CHUNK_SERIES)]
    elif model in GLOBAL:
        size = math.ceil(len(origins) / MOST_FITS)
        parts = [(slice(k, k + size), slice(None)) for k in range(0, len(origins), size)]
    else:
        return forecasts(inputs, model, origins, slice(None), squared)
    found, begun, done = np.empty((len(origins), series, horizon)), 0, 0
    try:
        while done < len(parts):
            while pool.idle and begun < len(parts):
                pool.submit(
                    begun, forecasts, model, origins[parts[begun][0]], parts[begun][1], squared
                )
                begun += 1
            for each in pool.wait(0.2):
                if each.error:
                    raise WorkbenchError(each.error)
                found[parts[int(str(each.tag))]], done = each.value, done + 1
            watch(done / len(parts))
    finally:
        for tag in range(begun):
            pool.cancel(tag)
    return found


def from_record(
    inputs: Inputs,
    weights: dict[str, float],
    whole: bool,
    squared: bool,
    origins: np.ndarray,
    progress: Callable[[float, str], None] = lambda share, message: None,
) -> np.ndarray:
    """By series and step: a row of the leaderboard, fitted anew up to an origin for each series."""
    members = []
    with closing(open_pool(inputs.warm())) as pool:
        for done, model in enumerate(weights):
            progress(done / len(weights), f"Forecasting with {model}")
            found = gathered(pool, inputs, model, origins[None], squared)
            members.append(finished(inputs, found, origins[None], False))
    total = middle_half(np.array(members), np.array([*weights.values()]))
    return np.asarray(finished(inputs, total, origins[None], whole)[0])


def members_in(entry: Entry) -> tuple[dict[str, float], bool]:
    """The weights of a row's models, and whether it rounds."""
    return entry.weights or {entry.model: 1.0}, bool(
        entry.candidate and entry.candidate.params.get(WHOLE)
    )


@dataclass
class Board:
    context: Context
    test: Backtest
    run: Run
    entries: dict[str, Entry]
    predicted: dict[str, np.ndarray] = field(default_factory=dict)
    unrounded: dict[str, np.ndarray] = field(default_factory=dict)
    started: float = field(default_factory=time.monotonic)

    def record(self, name: str, predicted: np.ndarray, **more: object) -> None:
        """Whole numbers are forecast as such where that lowers the error, as for small counts."""
        test, origins = self.test, self.test.for_every_series
        known = test.inputs.panel.values[:, : test.origins[0]]
        self.unrounded[name] = predicted = finished(test.inputs, predicted, origins, False)
        is_count = not np.nanmax(known % 1, initial=0) and not test.is_squared
        whole = bool(is_count and test.score(predicted.round()) < test.score(predicted))
        self.predicted[name] = predicted = predicted.round() if whole else predicted
        save_predictions(self.context.home, self.run, name, predicted.ravel())
        found = test.estimate(predicted)
        self.entries[name] = Entry.model_validate(
            {
                "model": name,
                "status": "done",
                "candidate": Candidate(name=name, model=name, params={WHOLE: whole}),
                "score": found.value,
                "low": found.low,
                "high": found.high,
                "no_interval": found.why,
                "fold_scores": test.score(predicted, (1, 2)).tolist(),
                "folds_done": len(origins),
                **more,
            }
        )

    def mark(self, name: str, **changes: object) -> None:
        self.entries[name] = self.entries[name].model_copy(update=changes)

    def publish(self, is_finished: bool = False) -> None:
        ranked = sorted(
            self.entries.values(), key=lambda e: (e.status != "done", np.nan_to_num(e.score))
        )
        for entry in (each for each in ranked[1:] if each.status == "done"):
            gap = self.test.estimate(self.predicted[entry.model], self.predicted[ranked[0].model])
            signs = (gap.low <= 0, entry.score <= ranked[0].high)
            # The best of several over a few origins is partly luck, so a blend gets the benefit.
            self.mark(entry.model, tied=any(signs) if entry.weights else all(signs))
        self.mark(ranked[0].model, tied=False)
        changes = {"leaderboard": [self.entries[each.model] for each in ranked]}
        timing = {"seconds": time.monotonic() - self.started, "finished": is_finished}
        self.run = self.run.model_copy(update=changes | timing)
        publish(self.context.home, self.run)


def race_forecasts(context: Context, ends: float | None = None) -> Raced:
    """`ends` is the monotonic time by which the final forecasts too must be made."""
    ends = ends or time.monotonic() + context.recipe.models.budget
    names, panel = raced_names(context.recipe), build_panel(context.table, context.recipe)
    origins = backtest_origins(panel, context.recipe)
    test = Backtest(Inputs(panel).warm(), origins, forecast_metric(context.recipe))
    board = Board(context, test, _new_run(context, panel, test), {n: Entry(model=n) for n in names})
    with closing(open_pool(test.inputs, context.scheduler)) as pool:
        for name in names:
            board.mark(name, status="running")
            board.publish()
            _race_one(board, pool, name, ends)
    if np.isnan(board.entries[BASELINE].score):
        raise WorkbenchError(
            f"The backtests have no {test.metric.label}: no series varies, or has values there."
        )
    if len(board.predicted) > 1:
        _blend(board)
    if late := [e.model for e in board.entries.values() if e.status == "stopped"]:
        note = f"A larger budget would give {' and '.join(late)} a turn."
        board.run = board.run.model_copy(update={"notes": [*board.run.notes, note]})
    board.publish(is_finished=True)
    return Raced(run=board.run.id)


def _race_one(board: Board, pool: Pool, name: str, ends: float) -> None:
    context, test, started = board.context, board.test, time.monotonic()
    # The final forecasts cost about a third of the backtests.
    left = (ends - started - (started - board.started) / 3) / 1.3
    is_sure = name not in ("lightgbm", *PER_SERIES) or bool(context.recipe.models.names)

    def watch(share: float) -> None:
        spent = time.monotonic() - started
        context.progress(
            min((time.monotonic() - board.started) / (ends - board.started), 0.99),
            f"Backtesting {name}",
        )
        if name in context.skipped():
            raise TooSlowError("Skipped.")
        needed = spent / share if share and spent > left / 5 and name in PER_SERIES else spent
        if not is_sure and share < 1 and needed > left:
            raise TooSlowError(
                f"Stopped: it needs {text.duration(needed)} or more, too long for the budget."
            )

    try:
        found = gathered(pool, test.inputs, name, test.for_every_series, test.is_squared, watch)
    except TooSlowError as error:
        board.mark(
            name, status="skipped" if name in context.skipped() else "stopped", error=str(error)
        )
    except WorkbenchError as error:
        board.mark(name, status="failed", error=str(error))
    else:
        board.record(name, found, seconds=time.monotonic() - started)


def _blend(board: Board) -> None:
    test, members = board.test, np.array(list(board.unrounded.values()))
    found = dict(zip(board.unrounded, test.weights(members, len(test.origins)), strict=True))
    weights = {n: float(found[n]) for n in sorted(found, key=lambda n: -found[n]) if found[n]}
    if len(weights) > 1:
        seconds = sum(board.entries[name].seconds for name in weights)
        board.record("blend", test.blended(members), weights=weights, seconds=seconds)


def _new_run(context: Context, panel: Panel, test: Backtest) -> Run:
    project, cut = context.home, holdout_origin(panel, context.recipe)
    rows, held = (int((~np.isnan(part)).sum()) for part in np.split(panel.values, [cut], axis=1))
    return Run(
        id=str(int(next(iter(run_ids(project)), "0")) + 1),
        key=context.key(RACE),
        source=source_key(context.table),
        digest=context.table.digest,
        recipe=project.portable(context.recipe).plain(),
        versions=installed_versions(),
        started=datetime.now(UTC).isoformat(timespec="seconds"),
        task=TaskType.FORECASTING,
        metric=test.metric.name,
        classes=[],
        rows=rows,
        rows_used=rows,
        holdout_rows=held,
        folds=len(test.origins),
        notes=list(_notes(panel, context.recipe, test, held)),
    )


def _notes(panel: Panel, recipe: Recipe, test: Backtest, held: int) -> Iterator[str]:
    yield from panel.notes
    if recipe.validation.holdout and not held:
        yield "The history is too short to set a holdout aside."
    known = ~np.isnan(test.actual)
    if unscored := int((known & np.isnan(test.losses(test.actual))).sum()):
        why = "are zero" if test.metric.name == "mape" else "are of series that had not yet varied"
        yield f"{text.count(unscored, 'value')} {why}, and have no {test.metric.label}."
