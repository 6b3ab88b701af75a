"""`decay`: a model scores worse on new rows than its validation promised."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from workbench.base.chart import Chart, Series
from workbench.base.columns import column_kind, level_text
from workbench.base.design_effect import time_blocks
from workbench.base.findings import Finding, Severity, Stage
from workbench.base.metrics import METRICS, Metric
from workbench.base.splits import period_codes
from workbench.base.text import count, score
from workbench.base.uncertainty import FEWEST_ROWS, Estimate
from workbench.base.values import Result
from workbench.checks.catalog import Check
from workbench.checks.context import CheckContext
from workbench.checks.evidence.new_labels import Labels, scorable
from workbench.checks.evidence.score_change import gain_over_baseline, score_change
from workbench.checks.evidence.seen_rows import row_keys, same_rows
from workbench.estimators.blend import response
from workbench.models.scoring import Predictions

# benchmarks/decay.py measures what these limits give.
# A loss matters from this share of the model's lead over a guess, or of its error if that is less.
GAIN_SHARE, ERROR_SHARE = 0.05, 0.1
MOST_DOUBT = 0.5  # of that lead: rows that cannot rule out such a loss do not say "keep"
SUSPECT = 2 / 3  # of the way to the end of a 95% interval, which chance passes one time in ten
LATEST_SHARE = 0.25  # of the rows, that are also judged by themselves
RANKINGS = ("roc_auc", "average_precision")  # which no shift of all probabilities changes
MOST_PERIODS = 24
PERIOD_ROWS = 30  # on average, at least
CALENDAR = {"h": "%m-%d %H:00", "D": "%Y-%m-%d", "W": "%Y-%m-%d", "M": "%Y-%m", "Q": "%Y-%m"}

WHY = {
    "retrain": "The scores that the model was chosen by no longer hold. Look for a change of "
    "units, source or labelling first; if the world has changed, retrain on newer rows.",
    "watch": "This does not call for a new model yet. Check again with more labelled rows.",
}

Advice = Literal["keep", "watch", "retrain"]
Ruling = tuple[Advice, Severity | None, str]


class PeriodScore(Result):
    period: str
    rows: int
    score: Estimate


class Decay(Result):
    """`score` is on so many labelled `rows`, and `change` is that less the `expected` one.

    Without a `severity` it is no finding.
    """

    verdict: Advice
    reason: str
    severity: Severity | None = None
    metric: str = ""
    rows: int = 0
    score: Estimate | None = None
    expected: Estimate | None = None
    change: Estimate | None = None
    periods: list[PeriodScore] = []
    figure: Chart | None = None

    @property
    def figures(self) -> dict[str, Estimate]:
        named = {"New rows": self.score, "Expected": self.expected, "Change": self.change}
        return {name: each for name, each in named.items() if each}


@dataclass(frozen=True)
class Loss:
    """How much `worse` the new rows score, beside the model's `lead` over a guess."""

    worse: Estimate
    lead: float
    tolerance: float

    @classmethod
    def of(cls, metric: Metric, expected: Predictions, new: Predictions) -> "Loss":
        change, lead = score_change(metric, expected, new), gain_over_baseline(metric, expected)
        tolerance = GAIN_SHARE * max(lead, 0)
        if not metric.greater_is_better:
            tolerance = min(tolerance, ERROR_SHARE * expected.overall(metric))
        return cls(change.negated() if metric.greater_is_better else change, lead, tolerance)

    @property
    def is_clear(self) -> bool:
        return self.worse.low > 0 and self.worse.value >= self.tolerance

    @property
    def is_suspect(self) -> bool:
        value, low, high = self.worse.value, self.worse.low, self.worse.high
        return value > SUSPECT * (value - low) and high >= self.tolerance


def judge(expected: Predictions, new: Predictions, flattered: bool = False) -> Decay:
    """If `flattered`, the model learnt from the new rows, so only a bad score tells anything."""
    metric = expected.metric
    before, after = expected.estimate(metric), new.estimate(metric)
    loss = Loss.of(metric, expected, new)
    verdict, severity, reason = _ruling(loss, expected, new, before, flattered)
    dates = (name for name in new.X if column_kind(new.X[name]) == "date")
    time = new.scheme.time or next(dates, None)
    periods = period_scores(new, new.X[time]) if time else []
    return Decay(
        verdict=verdict,
        reason=reason,
        severity=severity,
        metric=metric.name,
        rows=len(new.y),
        score=after,
        expected=before,
        change=loss.worse.negated() if metric.greater_is_better else loss.worse,
        periods=periods,
        figure=period_chart(periods, before.value, metric.label, str(time)) if periods else None,
    )


def _ruling(
    loss: Loss, expected: Predictions, new: Predictions, before: Estimate, flattered: bool
) -> Ruling:
    metric, worse, rows = expected.metric, loss.worse, count(len(new.y), "row")
    if not np.isfinite(worse.value):
        lacking = "no payoff" if metric.name == "profit" else "too few different labels"
        return "watch", "info", f"With {lacking} in {rows}, there is no {metric.label} to judge."
    facts = (
        f"{metric.label} is {score(new.overall(metric))} where {score(before.value)} was expected"
    )
    if loss.is_clear:
        even = ", even on rows that the model learnt from" if flattered else ""
        return "retrain", "error", f"{facts}: worse beyond chance{even}."
    if flattered:
        return "watch", "info", "The model learnt from these rows, so their score tells nothing."
    if not worse.has_interval:
        return "watch", "info", f"{facts}, and that cannot be judged: {worse.why}."
    if warning := _partial_loss(expected, new):
        return "watch", "warning", f"{facts}, but {warning}."
    if loss.is_suspect:
        doubt = "worse, though not yet by much" if worse.low > 0 else "worse, but it may be chance"
        return "watch", "info", f"{facts}: {doubt}."
    if loss.lead <= 0:
        return "watch", "info", f"{facts}, but the model never did better than a guess."
    if worse.high > MOST_DOUBT * loss.lead:
        return "watch", "info", f"{facts}, but {rows} cannot rule out a large loss."
    return "keep", None, f"{facts}: no loss that matters."


def _partial_loss(expected: Predictions, new: Predictions) -> str:
    """What the one score would hide: the latest rows, and probabilities that are all off."""
    if time := new.scheme.time:
        periods = period_codes(new.X[time])
        latest = np.flatnonzero(periods >= np.quantile(periods, 1 - LATEST_SHARE))
        if Loss.of(expected.metric, expected, new.take(latest)).is_clear:
            return f"the latest {count(len(latest), 'row')} are clearly worse"
    if expected.metric.name in RANKINGS and Loss.of(METRICS["log_loss"], expected, new).is_clear:
        return "the probabilities are clearly worse, by log loss"
    return ""


def period_scores(rows: Predictions, times: pd.Series) -> list[PeriodScore]:
    """Each is named after its start. None, unless there are two or more."""
    dated = np.flatnonzero(times.notna())
    if len(dated) < 2:
        return []
    most = int(np.clip(len(dated) // PERIOD_ROWS, 2, MOST_PERIODS))
    codes, labels = _periods(times.iloc[dated], most)
    parts = [rows.take(dated[codes == code]) for code in range(len(labels))]
    scores = [
        PeriodScore(period=label, rows=len(part.y), score=part.estimate(rows.metric))
        for label, part in zip(labels, parts, strict=True)
    ]
    return scores if len(scores) > 1 else []


def _periods(times: pd.Series, most: int) -> tuple[np.ndarray, list[str]]:
    """The shortest of the calendar's that are few enough, or else runs of about equal size."""
    is_date = column_kind(times) == "date"
    for unit, spelling in CALENDAR.items() if is_date else ():
        codes, periods = pd.factorize(times.dt.to_period(unit), sort=True)
        midnights = unit == "h" and (times == times.dt.normalize()).all()
        if 1 < len(periods) <= most and not midnights:
            return codes, list(periods.start_time.strftime(spelling))
    order = period_codes(times)
    codes = time_blocks(order, most)
    starts = times.iloc[pd.Series(order).groupby(codes).idxmin()]
    return codes, [level_text(start).removesuffix(" 00:00:00") for start in starts]


def period_chart(periods: list[PeriodScore], expected: float, label: str, time: str) -> Chart:
    x, y = [float(k) for k in range(len(periods))], [each.score.value for each in periods]
    ticks = [(x[k], periods[k].period) for k in sorted({0, len(x) // 2, len(x) - 1})]
    series = [
        Series(kind="line", x=x, y=y, label="new rows"),
        Series(kind="guide", x=[x[0], x[-1]], y=[expected] * 2, label="expected"),
    ]
    return Chart(series=series, x_label=time, y_label=label, x_ticks=ticks)


def decay_findings(found: Decay, name: str, stage: Stage = "deploy") -> list[Finding]:
    """The verdict on the file `name` as a finding, unless it is to keep the model."""
    if found.severity is None:
        return []
    figures = {"score": found.score, "expected": found.expected, "change": found.change}
    evidence = {key: each.value for key, each in figures.items() if each}
    if found.change:
        evidence |= {"low": found.change.low, "high": found.change.high}
    finding = Finding(
        check="decay",
        severity=found.severity,
        stage=stage,
        columns=[],
        message=f"{found.verdict.capitalize()}, by {name}. {found.reason}",
        why=WHY[found.verdict],
        evidence={key: value for key, value in evidence.items() if np.isfinite(value)},
        figure=found.figure,
    )
    return [finding]


def decay(given: CheckContext) -> Iterator[Finding]:
    """Of the evaluated model on a second file, if that has labels."""
    test, problem = given.test, given.raced.context.problem
    if not test or {given.target, *given.sources} & {*test.absent}:
        return
    roles, rows = problem.context, test.rows.drop(columns=test.absent)
    old, keys = (
        row_keys(each, given.sources, roles, given.table.formats)
        for each in (given.table.frame.loc[problem.X_all.index], rows)
    )
    rows = rows[~same_rows(old, keys).new]  # the holdout's among them, which stay unrevealed
    labels, expected = Labels.of(rows, problem.recipe, roles, problem.classes), given.scored
    if labels.known.sum() < FEWEST_ROWS:
        return
    predicted = response(given.raced.evaluated(given.chosen.model), rows)
    new = scorable(
        rows, labels.y, predicted, problem.recipe, roles, problem.metric, expected.threshold
    )
    if len(new.y) and (found := judge(expected, new)).severity != "info":
        yield from decay_findings(found, test.name, "evaluate")


CHECK = Check("decay", "The model scores worse on a second file than expected.", "run", decay)
