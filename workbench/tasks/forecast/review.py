"""Keep, watch or retrain: the last forecast against what has since happened.

It is judged as one more backtest would be, by its error and by how far its total was off. The
backtests are few, so the tests are Student's. benchmarks/totals.py measures their false alarms.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from workbench.base.findings import Finding, Severity
from workbench.base.text import count, number, score
from workbench.base.uncertainty import Estimate
from workbench.checks.decay import Advice, Decay, Ruling
from workbench.tasks.forecast.backtest import Backtest
from workbench.tasks.forecast.inputs import Inputs
from workbench.tasks.forecast.panel import Panel
from workbench.tasks.forecast.reconcile import Method
from workbench.tasks.forecast.totals import Groups, TotalSpread

REVIEW_CHECKS = ("decay", "missing-series")
FEWEST_ORIGINS = 3
LEAST_SPREAD = 0.04  # of the root of the error between origins; a few may agree by chance
WHY = {
    "error": "Look for a change of units, source or coverage first. If the world has changed, "
    "race again on the newer history.",
    "warning": "A holiday or one large order can do this. See whether the next forecast recovers.",
    "info": "So the forecast is known neither to hold nor to fail.",
}


@dataclass(frozen=True)
class Alarm:
    """It needs a miss that `chance` seldom gives, and that matters: so many times the usual
    `error`, or a total that is `off` by this factor, either way.
    """

    verdict: Advice
    severity: Severity
    chance: float
    error: float
    off: float


RETRAIN = Alarm("retrain", "error", chance=0.002, error=4, off=1.5)
WATCH = Alarm("watch", "warning", chance=0.015, error=2, off=1.2)


@dataclass(frozen=True, eq=False)
class Issued:
    """A forecast from `origin`, by series and step; `inputs` has what has happened since.

    Where it is NaN, it is not to be scored.
    """

    inputs: Inputs
    origin: int
    predicted: np.ndarray


def past_forecasts(
    method: Method, saved: Inputs, newer: Inputs, wanted: np.ndarray
) -> Iterator[Issued]:
    """The last one, from a horizon ago at most, and the one from the `saved` history."""
    before, panel = saved.panel, newer.panel
    saved_end = before.first + before.periods - panel.first
    for origin in dict.fromkeys([max(saved_end, panel.periods - panel.horizon), saved_end]):
        if 0 < origin < panel.periods:
            inputs = _as_saved(before, panel, origin) if origin == saved_end else newer
            predicted = method.forecast(inputs, np.full(len(wanted), origin))
            yield Issued(inputs, origin, np.where(wanted[:, None], predicted, np.nan))


def _as_saved(before: Panel, panel: Panel, end: int) -> Inputs:
    """With the saved values up to their `end`, so that a history in other units cannot pass."""
    values, shared = panel.values.copy(), min(end, before.periods)
    rows = pd.Index(before.names).get_indexer_for(panel.names)
    values[rows >= 0, end - shared : end] = before.values[rows[rows >= 0], -shared:]
    return Inputs(replace(panel, values=values))


@dataclass(eq=False)
class Comparison:
    """A forecast beside the same steps of the backtests, in which the model forecast `tried`."""

    issued: Issued
    test: Backtest
    tried: np.ndarray

    def __post_init__(self) -> None:
        inputs, origin, predicted = self.issued.inputs, self.issued.origin, self.issued.predicted
        self.steps = min(inputs.panel.periods - origin, predicted.shape[1], self.tried.shape[2])
        since = replace(self.test, inputs=inputs, origins=np.array([origin]))
        since, self.usual = _first_steps(since, self.steps), _first_steps(self.test, self.steps)
        predicted, tried = predicted[None, :, : self.steps], self.tried[:, :, : self.steps]
        self.error, self.expected = float(since.score(predicted)), self.usual.estimate(tried)
        self.rows = int(np.isfinite(since.actual - predicted).sum())
        errors = self.usual.score(tried, (1, 2))
        self.errors = errors[np.isfinite(errors)]
        self.total = Groups.of(inputs, [], ~np.isnan(predicted[0, :, 0]))
        self.forecast, actual = np.nan_to_num(self.total.backtests(since, predicted))[:, 0]
        self.actual = float(actual.sum())

    @property
    def in_words(self) -> str:
        panel, forecast = self.issued.inputs.panel, self.forecast.sum()
        return (
            f"The forecast from {panel.label(self.issued.origin)} has {self.test.metric.label} "
            f"{score(self.error)} over the {count(self.steps, panel.calendar.noun)} since, and the "
            f"backtests had {score(self.expected.value)}. It added up to {number(forecast)}, and "
            f"what happened to {number(self.actual)}."
        )

    def is_off_by(self, factor: float) -> bool:
        forecast = float(self.forecast.sum())
        return abs(forecast - self.actual) > (factor - 1) * min(abs(forecast), abs(self.actual))

    @cached_property
    def _spread(self) -> TotalSpread:
        total = Groups.of(self.test.inputs, [])
        backtests = total.backtests(self.test, self.tried)
        return TotalSpread.of(total.summed, self.test.origins, *backtests, self.steps)

    def sets_off(self, alarm: Alarm) -> bool:
        limit = _error_limit(self.errors, min(len(self.errors), self.usual.windows), alarm.chance)
        if self.error > max(limit, alarm.error * self.expected.value):
            return True
        levels = [alarm.chance / 2, 1 - alarm.chance / 2]
        bounds = self._spread.quantiles(
            self.total.summed, self.issued.origin, self.forecast, levels
        )
        low, high = bounds.ravel()
        return self.is_off_by(alarm.off) and bool(self.actual < low or self.actual > high)


def review(issued: Issued | None, test: Backtest, tried: np.ndarray) -> Decay:
    found = Comparison(issued, test, tried) if issued else None
    if found is None or np.isnan(found.error):
        reason = "The history has nothing new, so there is nothing to score."
        return Decay(verdict="watch", severity="info", reason=reason)
    verdict, severity, doubt = _ruling(found)
    return Decay(
        verdict=verdict,
        severity=severity,
        reason=f"{found.in_words} {doubt}".strip(),
        metric=test.metric.name,
        rows=found.rows,
        score=Estimate(value=found.error, why="it is one forecast"),
        expected=found.expected,
    )


def _ruling(found: Comparison) -> Ruling:
    if len(found.errors) < FEWEST_ORIGINS:
        return "watch", "info", f"It takes {FEWEST_ORIGINS} backtests to say what is unusual."
    for alarm in (RETRAIN, WATCH):
        if found.sets_off(alarm):
            return alarm.verdict, alarm.severity, ""
    if found.is_off_by(RETRAIN.off) or found.error > RETRAIN.error * found.expected.value:
        return "watch", "info", "The backtests vary too much to tell that from chance."
    return "keep", None, ""


def _first_steps(test: Backtest, steps: int) -> Backtest:
    return replace(test, inputs=Inputs(replace(test.inputs.panel, horizon=steps)))


def _error_limit(errors: np.ndarray, windows: float, chance: float) -> float:
    """What one more error exceeds with this chance. Their roots are nearly normal."""
    roots = np.sqrt(errors)
    spread = max(roots.std(ddof=1), LEAST_SPREAD * roots.mean()) * np.sqrt(1 + 1 / windows)
    return float((roots.mean() + stdtrit(len(errors) - 1, 1 - chance) * spread) ** 2)


def review_findings(lacking: np.ndarray, decay: Decay | None) -> Iterator[Finding]:
    """`lacking` marks the series that are missing from a newer history."""
    if decay and decay.severity:
        yield Finding(
            check="decay",
            severity=decay.severity,
            stage="deploy",
            columns=[],
            message=decay.reason,
            why=WHY[decay.severity],
        )
    if lacking.any():
        yield Finding(
            check="missing-series",
            severity="warning",
            stage="deploy",
            columns=[],
            message=f"The newer history lacks {lacking.sum():,} of the {len(lacking):,} series.",
            why="They are not forecast, and no total has them. The file may have been cut short.",
        )
