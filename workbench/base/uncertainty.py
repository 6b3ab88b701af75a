"""95% intervals for scores and for differences between them, or the reason that there is none."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from workbench.base import text
from workbench.base.design_effect import Design, Spread
from workbench.base.influence import Influence, unusual_rows
from workbench.base.splits import Fold
from workbench.base.values import Result

CONFIDENCE = 0.95
NORMAL_QUANTILE = 1.959964
UNBOUNDED = (-np.inf, np.inf)

# benchmarks/calibration.py measures what these limits give.
FEWEST_ROWS = 20  # fewer have mostly missed the large errors, and cannot show that they have
FEWEST_DECISIVE = 10
UNSTEADY_ROWS = 15  # a fit that rests on no more is mostly the luck of its training rows
TAIL_ROWS = 10  # the largest influences, from which the length of their tail is judged
LONGEST_TAIL = 1.0
# What a target's kurtosis costs a jackknife. Satterthwaite has a half, but columns have tails too.
KURTOSIS_COST = 0.75


class Estimate(Result):
    """`why` says why `low` and `high` are NaN, if they are."""

    value: float
    low: float = math.nan
    high: float = math.nan
    why: str = ""

    @property
    def has_interval(self) -> bool:
        return not math.isnan(self.low)

    @property
    def margin(self) -> float:
        """To the farther end, so that value ± margin holds the whole interval."""
        return max(self.high - self.value, self.value - self.low)

    @property
    def span(self) -> str:
        """`0.712 to 0.803`, or `no interval: only 12 rows, and it takes 20`."""
        if self.has_interval:
            return f"{text.score(self.low)} to {text.score(self.high)}"
        return f"no interval: {self.why}" if self.why else "no interval"

    def negated(self) -> "Estimate":
        return Estimate(value=-self.value, low=-self.high, high=-self.low, why=self.why)


def estimate(
    found: Influence,
    design: Design,
    bounds: tuple[float, float] = UNBOUNDED,
    overlap: float = 0.0,
    more: tuple[Influence, Design] | None = None,
    confidence: float = CONFIDENCE,
) -> Estimate:
    """The interval for a score on other rows like these: the widest that the rows, their groups
    or their periods give.

    Folds that train on each other's rows add the share `overlap` to the variance: at most as much
    again, for a figure that is all the luck of the training rows.
    `more` is the same score on a larger sample, which shows the rare errors that this one lacks.
    """
    value, (least, most) = found.value, bounds
    is_share = math.isfinite(most - least)
    if why := _shortfall(found, design, is_share):
        return Estimate(value=value, why=why)
    if more and (why := more[1].too_slow_for(design.rows)):
        return Estimate(value=value, why=why)
    spreads = design.spreads(found.rows, design.rows if is_share else found.count)
    borrowed = _borrowed(*more, design) if more else []
    has_seen_more = bool(more and borrowed and more[1].rows >= design.rows)
    lacks_a_row = is_share or bool(design.clusterings) or not has_seen_more
    # Half a row is Jeffreys's allowance. It is enough for a share of one model on plain rows.
    unseen_rows = 0.5 if is_share and has_seen_more and not design.clusterings else 1.0
    reaches = []
    for side, end in ((-1, least), (1, most)):
        # A share has a worst row, whether or not the sample holds one.
        worst = abs(end - value) / (found.count + 1) if is_share else None
        own = [(e, _unseen(side * e.clusters, worst) if lacks_a_row else 0.0) for e in spreads]
        every = [*own, *((each, 0.0) for each in borrowed)]
        reaches.append(max(_reach(*e, unseen_rows, side, overlap, confidence) for e in every))
    low, high = value - reaches[0], value + reaches[1]
    if bounds == (0, np.inf):  # as for the root of a mean, which one large error can double
        low = math.sqrt(value) * math.sqrt(max(value - 2 * reaches[0], 0))
    return Estimate(value=value, low=max(low, least), high=min(high, most))


def overlap_of(found: Influence, design: Design) -> float:
    """For a score from folds that train on each other's rows. It fades as the fits grow steady
    (Bayle and others, 2020), but groups are seldom enough for that.
    """
    return 1.0 if design.clusterings else UNSTEADY_ROWS / max(found.count, UNSTEADY_ROWS)


def _shortfall(found: Influence, design: Design, is_share: bool) -> str:
    if not (math.isfinite(found.value) and np.isfinite(found.rows).all()):
        return "these rows do not define it"
    if design.rows < FEWEST_ROWS:
        return f"only {text.count(design.rows, 'row')}, and it takes {FEWEST_ROWS}"
    if found.count < FEWEST_DECISIVE and not is_share:
        rows = text.count(int(found.count), "row")
        return f"it rests on {rows} with a rare value, and it takes {FEWEST_DECISIVE}"
    return design.shortfall


def _borrowed(found: Influence, theirs: Design, design: Design) -> list[Spread]:
    """The spreads of a larger sample, as they would be in one of this `design`."""
    if _shortfall(found, theirs, is_share=False):
        return []
    fewer = max(theirs.rows / design.rows, 1)
    spreads = theirs.spreads(found.rows, found.count)
    return [replace(e, inflation=e.inflation * fewer) for e in spreads]


def _unseen(influences: np.ndarray, worst: float | None) -> float:
    """A sample that missed the large errors looks both good and steady, so it is given one more.

    That is the `worst` there can be, or else the next record by Hill's estimate of the tail.
    """
    if worst is not None:
        return max(worst, influences.max())
    rows = max(min(TAIL_ROWS, len(influences) // 5), 1)
    top = np.sort(np.partition(influences, -rows - 1)[-rows - 1 :]) - influences.min()
    tail = np.log(top[1:] / top[0]).mean() if top[0] > 0 else LONGEST_TAIL
    return float(top[-1] * math.exp(min(tail, LONGEST_TAIL)) + influences.min())


def _reach(
    spread: Spread, unseen: float, rows: float, side: int, overlap: float, confidence: float
) -> float:
    """From the value to one end: Fay and Feuer's gamma interval, for influences of either sign.

    So many `rows` with the `unseen` influence are added.
    Whatever adds variance counts as if there were fewer and larger clusters, so skew matters more.
    """
    from scipy import special  # the screens import `Estimate`, and need not wait for SciPy

    scale, level = max(np.abs(spread.clusters).max(), unseen), (1 + confidence) / 2
    if not scale:
        return 0.0
    quantile = special.ndtri(level)
    fewer = (special.stdtrit(spread.freedom, level) / quantile) ** 2 * spread.inflation
    fewer *= 1 + overlap
    clusters, unseen = side * spread.clusters / scale, unseen / scale * math.sqrt(fewer)
    variance = fewer * (clusters @ clusters) + rows * unseen**2
    skew = 2 * (fewer**2 * (clusters**2 @ clusters) + rows * unseen**3) / variance**1.5
    if abs(skew) > 1e-3:  # Pearson's type III, which is the gamma with this skew
        shape = 4 / skew**2
        quantile = (special.gammaincinv(shape, level if skew > 0 else 1 - level) - shape) * skew / 2
    return float(scale * (rows * unseen + quantile * math.sqrt(variance)))


def over_fits(
    values: np.ndarray, folds: Sequence[Fold], design: Design, y: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, str]:
    """Centres and 95% margins of what each fold learnt (a column of `values`), or why none.

    Fits differ only by the training rows that they do not share. For ordinary folds this is the
    jackknife, and it holds as well for folds by time, of which each contains the one before.
    A target `y` that varies in few rows, groups or periods leaves fewer degrees of freedom.
    """
    from scipy.special import stdtrit

    if len(folds) < 2:
        return values[:, 0], np.full(len(values), np.nan), "one split gives only one fit"
    member = np.zeros((len(folds), max(train.max() for train, _ in folds) + 1))
    for row, (train, _) in zip(member, folds, strict=True):
        row[train] = 1 / len(train)
    precision = np.linalg.pinv(member @ member.T, hermitian=True)
    centres = values @ precision.sum(axis=1) / precision.sum()
    apart, freedom = values - centres[:, None], len(folds) - 1
    variances = np.maximum((apart @ precision * apart).sum(axis=1), 0) / freedom / precision.sum()
    why, cost = design.shortfall, 0.0
    if y is not None:
        why = _shortfall(replace(Influence.of_mean(y), count=unusual_rows(y)), design, False)
        cost = KURTOSIS_COST * design.concentration(y)
    margins = stdtrit(1 / (1 / freedom + cost), (1 + CONFIDENCE) / 2) * np.sqrt(variances)
    # A term that a penalty holds at zero in every fold has not been measured.
    measured = values.any(axis=1) & (not why)
    return centres, np.where(measured, margins, np.nan), why


def over_folds(values: Sequence[float] | np.ndarray, folds: Sequence[Fold]) -> Estimate:
    """The mean of per-fold scores, or of paired differences, with the Nadeau–Bengio interval.

    Folds share training rows, so their scores are correlated and a plain t interval is too narrow.
    With fewer than two values the interval is NaN.
    """
    from scipy.special import stdtrit  # the screens import `Estimate`, and need not wait for SciPy

    known = np.asarray(values, dtype=float)
    known = known[np.isfinite(known)]
    mean = float(known.mean()) if len(known) else np.nan
    if len(known) < 2:
        return Estimate(value=mean, why="it takes two folds")
    overlap = sum(len(scored) for _, scored in folds) / sum(len(train) for train, _ in folds)
    error = known.std(ddof=1) * np.sqrt(1 / len(known) + overlap)
    margin = float(stdtrit(len(known) - 1, (1 + CONFIDENCE) / 2) * error)
    return Estimate(value=mean, low=mean - margin, high=mean + margin)


def share_interval(hits: int, rows: int, errors: float = NORMAL_QUANTILE) -> Estimate:
    """A share with its Wilson interval, which also holds at none or all of a few rows."""
    if not rows:
        return Estimate(value=np.nan)
    square = errors**2
    centre = (hits + square / 2) / (rows + square)
    margin = errors * np.sqrt(hits * (rows - hits) / rows + square / 4) / (rows + square)
    return Estimate(value=hits / rows, low=max(centre - margin, 0), high=min(centre + margin, 1))
