"""Series that add up to a total which is forecast as well as it would be alone.

A total is less noisy than its series, and shows a trend or a season that they hide. So the totals
get a race of their own, and the series are scaled to meet them. Every total that is asked for later
is a plain sum of series, and so all of them agree.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field

from workbench.base.errors import listed
from workbench.base.values import Result
from workbench.models.cross_validation import CandidateResult
from workbench.models.run import Entry, Raced, Run
from workbench.problem.context import Context
from workbench.tasks.forecast.backtest import Backtest
from workbench.tasks.forecast.catalog import BASELINE, PER_SERIES, PRETRAINED
from workbench.tasks.forecast.chronos import Chronos
from workbench.tasks.forecast.inputs import Inputs
from workbench.tasks.forecast.parts import from_record, member_forecasts
from workbench.tasks.forecast.race import (
    BacktestLeaderboard,
    add_blend,
    members_in,
    race_series,
)
from workbench.tasks.forecast.totals import Groups, why_no_totals

TOTALS = "totals"  # a candidate's parameter: its `Level`s
TOTALS_SHARE = 0.15  # of the budget
MOST_GROUPS, MOST_GROUPS_SINGLY = 100, 4  # that are raced; and by models that fit each one apart
CLEAR_LEAD = 0.7  # a sum of series with this share of a total's own error is left as it is
MOST_SCALING = 0.25  # as on a day when nearly all are closed, and the few cannot make up the total
MOST_CHANGED = 0.05  # of a total, by series that came or went, for its own forecast to have a say


class Level(Result):
    """Totals `by` some columns, and the `weights` of the models that forecast them.

    The series go this `share` of the way from their own sum to that forecast.
    """

    by: list[str]
    weights: dict[str, float]
    share: float


class Method(Result):
    """All that it takes to fit a row of the leaderboard again."""

    weights: dict[str, float]
    whole: bool
    mean: bool
    levels: list[Level] = []
    chronos: Chronos | None = Field(None, exclude_if=lambda chronos: not chronos)

    @classmethod
    def of_row(cls, run: Run, model: str, mean: bool) -> "Method":
        entry, chronos = run.entry(model), None
        weights, whole = members_in(entry)
        levels = entry.candidate.params.get(TOTALS, []) if entry.candidate else []
        used = [*weights, *(name for level in levels for name in level["weights"])]
        if PRETRAINED in used and (candidate := run.entry(PRETRAINED).candidate):
            chronos = Chronos(**candidate.params)
        return cls(weights=weights, whole=whole, mean=mean, levels=levels, chronos=chronos)

    def forecast(
        self,
        inputs: Inputs,
        origins: np.ndarray,
        progress: Callable[[float, str], None] = lambda share, message: None,
    ) -> np.ndarray:
        """By series and step, from an origin for each series."""
        predicted = from_record(
            inputs, self.weights, self.whole, self.mean, origins, self.chronos, progress
        )
        latest = origins.max(keepdims=True)
        for level in self.levels:
            groups = Groups.of(inputs, level.by)
            each = latest.repeat(len(groups.keys))
            own = from_record(groups.summed, level.weights, False, True, each, self.chronos)
            predicted = predicted + level.share * _gaps(groups, latest, predicted[None], own)[0]
        return predicted


@dataclass(frozen=True)
class RacedTotals:
    """`own` has the totals' own forecasts, from the origins of the series' backtests."""

    groups: Groups
    weights: dict[str, float]
    own: np.ndarray


class UnsavedLeaderboard(BacktestLeaderboard):
    def record(self, outcome: CandidateResult) -> None:
        self.outcomes[outcome.entry.model] = outcome


def race_forecasts(context: Context, ends: float | None = None) -> Raced:
    """The row that the race recommends is reconciled, and scored as it will then forecast."""
    ends = ends or time.monotonic() + context.recipe.models.budget
    board = race_series(context, ends - TOTALS_SHARE * (ends - time.monotonic()))
    panel, ends = board.test.inputs.panel, ends + board.waited
    named = context.recipe.models.names or ()
    settled = {BASELINE, *named} if len(named) == 1 else {BASELINE}  # these stay what they are
    if len(panel.values) > 1 and not why_no_totals(panel, board.test.mean):
        totals = _raced_totals(board, ends)
        while (model := str(board.standings().recommended)) not in settled:
            _reconcile(board, model, totals)
            settled.add(model)
    return Raced(run=board.publish(finished=True).id)


def _raced_totals(board: BacktestLeaderboard, ends: float) -> list[RacedTotals]:
    """The total of all, and while there is time those by each series column. The finest first."""
    inputs, raced = board.test.inputs, list[RacedTotals]()
    board.context.progress(0.99, "Backtesting the totals")
    most = min(MOST_GROUPS, len(inputs.panel.values) // 2)
    groupings = (Groups.of(inputs, [name]) for name in inputs.panel.keys)
    coarse = sorted((g for g in groupings if 1 < len(g.keys) <= most), key=lambda g: len(g.keys))
    for groups in (Groups.of(inputs, []), *coarse):
        if raced and time.monotonic() > ends:
            board.note(f"A larger budget would give the totals by {listed(groups.keys)} a turn.")
        else:
            raced.append(_race_alone(board, groups))
    return raced[::-1]


def _race_alone(board: BacktestLeaderboard, groups: Groups) -> RacedTotals:
    """From the origins that it would have as a table of its own, and from those of the series."""
    alone = Backtest.of(groups.summed, board.context.recipe)
    test = replace(alone, origins=np.union1d(alone.origins, board.test.origins))
    models = [each.entry.model for each in board.done if not each.entry.weights]
    if len(groups.keys) > MOST_GROUPS_SINGLY:
        models = [name for name in models if name not in PER_SERIES]
    standings = board.standings()
    if len(groups.keys) > 1 or not standings.pretrained(str(standings.recommended)):
        models = [name for name in models if name != PRETRAINED]
    members = member_forecasts(groups.summed, models, True, test.for_every_series, board.chronos)
    own = UnsavedLeaderboard(board.context, board.run, test)
    for model, predicted in zip(models, members, strict=True):
        own.score(Entry(model=model), predicted)
    add_blend(own)
    run = own.standings()
    chosen = run.entry(str(run.recommended))
    shared = np.isin(test.origins, board.test.origins)
    return RacedTotals(groups, members_in(chosen)[0], own.unrounded[chosen.model][shared])


def _reconcile(board: BacktestLeaderboard, model: str, totals: Sequence[RacedTotals]) -> None:
    """Each origin goes by the backtests whose answers were known by then."""
    test, predicted, levels = board.test, board.unrounded[model], []
    known = np.searchsorted(test.origins, test.origins - test.inputs.panel.horizon, "right")
    for total in totals:
        gaps = _gaps(total.groups, test.origins, predicted, total.own)
        summed, own = (_losses(total.groups, test, each) for each in (predicted, predicted + gaps))
        shares = np.array([_share(summed[:k], own[:k]) for k in known])
        predicted = predicted + shares[:, None, None] * gaps
        if share := _share(summed, own):
            levels.append(Level(by=list(total.groups.keys), weights=total.weights, share=share))
    board.score(board.outcomes[model].entry, predicted)
    entry = board.outcomes[model].entry
    assert entry.candidate
    params = entry.candidate.params | {TOTALS: [level.model_dump() for level in levels]}
    board.mark(entry, candidate=entry.candidate.model_copy(update={"params": params}))


def _gaps(
    groups: Groups, origins: np.ndarray, predicted: np.ndarray, own: np.ndarray
) -> np.ndarray:
    """What each series must add, in proportion to its size, for its group to reach `own`."""
    is_alive = origins[:, None, None] <= groups.inputs.panel.origins[:, None]
    counted = np.where(is_alive, predicted, 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        scaling = np.nan_to_num((own - groups.sum(counted)) / groups.sum(np.abs(counted)))
    scaling = scaling.clip(-MOST_SCALING, MOST_SCALING) * _settled(groups, origins)
    return np.asarray(scaling[:, groups.codes] * np.abs(counted))


def _settled(groups: Groups, origins: np.ndarray) -> np.ndarray:
    """From 1 down to 0, as series that lately began or ended make a total's own past misleading."""
    inputs, panel = groups.inputs, groups.inputs.panel
    before = np.maximum(origins - max(2 * panel.season, 8), 0)
    has_begun = np.isnan(inputs.filled[:, before]) & ~np.isnan(inputs.filled[:, origins - 1])
    has_ended = (before < panel.origins[:, None]) & (panel.origins[:, None] < origins)
    sizes = np.nan_to_num(np.abs(inputs.means[panel.season][:, origins - 1]))
    changed = groups.sum(sizes * (has_begun | has_ended)) / (groups.sum(sizes) + 1e-300)
    return np.asarray(np.maximum(1 - changed / MOST_CHANGED, 0).T[:, :, None])


def _losses(groups: Groups, test: Backtest, predicted: np.ndarray) -> np.ndarray:
    """The totals' squared errors at each origin, in units of their noise."""
    forecast, actual = groups.backtests(test, predicted)
    noise = groups.summed.noise[:, test.origins - 1].T[:, :, None]
    return np.asarray(np.nansum(((forecast - actual) / noise) ** 2, axis=(1, 2)))


def _share(summed: np.ndarray, own: np.ndarray) -> float:
    """The sum of the series has a say only as far as it has done better than the total alone."""
    ratio = np.sqrt(summed.sum() / own.sum()) if own.sum() else 1
    return float(np.clip((ratio - CLEAR_LEAD) / (1 - CLEAR_LEAD), 0, 1))
