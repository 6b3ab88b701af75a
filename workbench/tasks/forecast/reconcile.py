"""Series that add up to a total which is forecast as well as it would be alone.

A total is less noisy than its series, and shows a trend or a season that they hide. So the totals
get a race of their own, and the series are scaled to meet them. Every total that is asked for later
is a plain sum of series, and so all of them agree. A total over four weeks is less noisy than its
days too, and they are scaled to meet it where it did better (a temporal hierarchy).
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
from workbench.tasks.forecast.backtest import FEWEST_WINDOWS, Backtest
from workbench.tasks.forecast.blocks import (
    BLOCK_MODEL,
    BLOCKS_OF_A_YEAR,
    block_forecasts,
    block_length,
    sums_around,
)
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
from workbench.tasks.forecast.totals import Groups, running_sums, why_no_totals

TOTALS = "totals"  # a candidate's parameter: its `Level`s
TOTALS_SHARE = 0.15  # of the budget
MOST_GROUPS, MOST_GROUPS_SINGLY = 100, 4  # that are raced; and by models that fit each one apart
CLEAR_LEAD = 0.7  # a sum of series with this share of a total's own error is left as it is
CLEAR_GAIN = 0.5  # of the squared gap between periods and their blocks; less is often luck
MOST_SCALING = 0.25  # as on a day when nearly all are closed, and the few cannot make up the total
MOST_BLOCK_SCALING = 0.5  # days that miss the yearly season can be twice too high
MOST_CHANGED = 0.05  # of a total, by series that came or went, for its own forecast to have a say


class Level(Result):
    """Totals `by` some columns and over a `block` of periods, and the `weights` of their models.

    The series go this `share` of the way from their own sum to that forecast.
    """

    by: list[str]
    weights: dict[str, float]
    share: float
    block: int = Field(1, exclude_if=lambda block: block == 1)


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
            if level.block > 1:
                own = block_forecasts(groups.summed, int(latest[0]), level.block)
            else:
                each = latest.repeat(len(groups.keys))
                own = from_record(groups.summed, level.weights, False, True, each, self.chronos)
            (gaps,) = _gaps(groups, latest, predicted[None], own, level.block)
            predicted = predicted + level.share * gaps
        return predicted


@dataclass(frozen=True)
class RacedTotals:
    """`own` has the totals' own forecasts, from the origins of the series' backtests."""

    groups: Groups
    weights: dict[str, float]
    own: np.ndarray
    block: int = 1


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
    if not why_no_totals(panel, board.test.mean):
        totals = _raced_totals(board, ends) if len(panel.values) > 1 else []
        if (block := block_length(panel)) and any(e.entry.model == BLOCK_MODEL for e in board.done):
            totals.append(_in_blocks(board.test, block))
        while totals and (model := str(board.standings().recommended)) not in settled:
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


def _in_blocks(test: Backtest, block: int) -> RacedTotals:
    groups = Groups.of(test.inputs, [])
    own = [block_forecasts(groups.summed, origin, block) for origin in test.origins.tolist()]
    return RacedTotals(groups, {BLOCK_MODEL: 1.0}, np.array(own), block)


def _reconcile(board: BacktestLeaderboard, model: str, totals: Sequence[RacedTotals]) -> None:
    """Each origin goes by the backtests whose answers were known by then."""
    test, predicted, levels = board.test, board.unrounded[model], []
    known = np.searchsorted(test.origins, test.origins - test.inputs.panel.horizon, "right")
    for total in totals:
        gaps = _gaps(total.groups, test.origins, predicted, total.own, total.block)
        compared = (predicted, predicted + gaps, test.actual + gaps)
        losses = np.array([_losses(total, test, each) for each in compared])
        shares = np.array([_share(total, test, losses[:, :k]) for k in known])
        predicted = predicted + shares[:, None, None] * gaps
        if share := _share(total, test, losses):
            by = list(total.groups.keys)
            levels.append(Level(by=by, weights=total.weights, share=share, block=total.block))
    board.score(board.outcomes[model].entry, predicted)
    entry = board.outcomes[model].entry
    assert entry.candidate
    params = entry.candidate.params | {TOTALS: [level.model_dump() for level in levels]}
    board.mark(entry, candidate=entry.candidate.model_copy(update={"params": params}))


def _gaps(
    groups: Groups, origins: np.ndarray, predicted: np.ndarray, own: np.ndarray, block: int
) -> np.ndarray:
    """What each series must add, in proportion to its size, for its group to reach `own`."""
    is_alive = origins[:, None, None] <= groups.inputs.panel.origins[:, None]
    counted = np.where(is_alive, predicted, 0)
    missing, sizes = own - groups.sum(counted), groups.sum(np.abs(counted))
    with np.errstate(divide="ignore", invalid="ignore"):
        scaling = np.nan_to_num(sums_around(missing, block) / sums_around(sizes, block))
    most, lately = MOST_SCALING, max(2 * groups.inputs.panel.season, 8)
    if block > 1:
        most, lately = MOST_BLOCK_SCALING, BLOCKS_OF_A_YEAR * block
    scaling = scaling.clip(-most, most) * _settled(groups, origins, lately)
    return np.asarray(scaling[:, groups.codes] * np.abs(counted))


def _settled(groups: Groups, origins: np.ndarray, lately: int) -> np.ndarray:
    """From 1 down to 0, as series that lately began or ended make a total's own past misleading."""
    inputs, panel = groups.inputs, groups.inputs.panel
    before = np.maximum(origins - lately, 0)
    has_begun = np.isnan(inputs.filled[:, before]) & ~np.isnan(inputs.filled[:, origins - 1])
    has_ended = (before < panel.origins[:, None]) & (panel.origins[:, None] < origins)
    sizes = np.nan_to_num(np.abs(inputs.means[panel.season][:, origins - 1]))
    changed = groups.sum(sizes * (has_begun | has_ended)) / (groups.sum(sizes) + 1e-300)
    return np.asarray(np.maximum(1 - changed / MOST_CHANGED, 0).T[:, :, None])


def _losses(total: RacedTotals, test: Backtest, predicted: np.ndarray) -> np.ndarray:
    """The totals' squared errors at each origin, in units of their noise."""
    forecast, actual = total.groups.backtests(test, predicted)
    errors = running_sums(forecast - actual, total.block)
    noise = total.groups.summed.noise[:, test.origins - 1].T[:, :, None]
    return np.asarray(np.nansum((errors / noise) ** 2, axis=(1, 2)))


def _share(total: RacedTotals, test: Backtest, losses: np.ndarray) -> float:
    """At the first origins, the `losses` of the sum, of the total alone, and of the gap between.

    The sum of the series has a say only as far as it has done better than the total alone. Blocks
    must do better than their periods, over a year, and then have the share of the gap that was
    error: noise that neither could foresee would hide that in a ratio.
    """
    summed, own, gap = losses.sum(axis=1)
    if total.block == 1:
        ratio = np.sqrt(summed / own) if own else 1
        return float(np.clip((ratio - CLEAR_LEAD) / (1 - CLEAR_LEAD), 0, 1))
    if not gap or summed - own < CLEAR_GAIN * gap:
        return 0
    horizon = test.inputs.panel.horizon
    tried = np.ptp(test.origins[: losses.shape[1]]) + horizon
    is_proven = tried >= max(FEWEST_WINDOWS * horizon, BLOCKS_OF_A_YEAR * total.block)
    return float(min((summed - own) / gap, 1)) if is_proven else 0
