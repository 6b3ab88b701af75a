"""How far two means would move in another sample, when rows are skewed, grouped or in time."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from workbench.base.text import count, percent
from workbench.data.compare import autocorrelation
from workbench.data.compare.samples import Samples, Unsupported

# benchmarks/calibration_compare.py measures what these limits give.
FEWEST_EXPECTED = 5  # in a cell of counts, for the normal approximation to hold
FEWEST_CLUSTERS = 3
FEWEST_FREEDOM, MOST_SHARE = 1.5, 0.6  # past either, one cluster all but decides a side's mean
FEWEST_CHANGES = 10  # on a side, over time; a yes that lasts for weeks is one event
FEWEST_SKEWED = 15  # on the smaller side of a lopsided pair; fewer have mostly missed a long tail
LONG_TAIL = 0.8  # a skew that nearly every sample of a long-tailed law exceeds
FEWEST_FOR_SCALE = 50  # with fewer, the ratio of two skewed samples' spreads is a rough guess
SLIGHT_SKEW = 0.1  # of the difference; it moves under 1% from one tail of t to the other
UNSEEN_SKEW = 2  # a few dozen lognormal rows show about half of their law's skew


@dataclass(frozen=True)
class Sampling:
    """The covariance of the two means, and the degrees of freedom of their difference.

    `skews` is how skewed the difference may be downward and upward, each 0 or more.
    """

    covariance: np.ndarray
    freedom: float
    skews: tuple[float, float] = (0.0, 0.0)
    allows_for: tuple[str, ...] = ()  # the columns that tie rows together

    @property
    def error(self) -> float:
        (first, shared), (_, second) = self.covariance
        return math.sqrt(max(first + second - 2 * shared, 0))

    def reach(self, alpha: float) -> tuple[float, float]:
        """The standard errors from the estimate down and up to the ends of its interval.

        A sample that missed a long tail has a small spread too. So on that side the error is
        taken at the interval's end, as in Wilson's interval, and not at the estimate.
        """
        t = float(stats.t.isf(alpha / 2, self.freedom))
        down, up = (t**2 * skew / 2 for skew in self.skews)
        return down + math.hypot(down, t), up + math.hypot(up, t)

    def p_value(self, difference: float) -> float:
        """The level at which the interval just reaches zero."""
        if not self.error:
            return float(not difference)
        t, skew = abs(difference) / self.error, self.skews[1 if difference < 0 else 0]
        return float(2 * stats.t.sf(t / math.sqrt(1 + skew * t), self.freedom))


def sampling(samples: Samples) -> Sampling:
    """For independent rows without a long tail this is Welch's. Raises `Unsupported`."""
    in_time, units = _over_time(samples), _over_units(samples)
    if in_time is None:
        return units
    if samples.groups is not None:  # two-way clustering counts each row's own error once
        rows = _clustered(samples, np.arange(len(samples.arm)))
        if units.error > rows.error:
            both = in_time.covariance + units.covariance - rows.covariance
            in_time = replace(in_time, covariance=both)
    widest = max(units, in_time, key=lambda each: each.error)
    fewer = widest.error / units.error if units.error else 1  # as if rows were, so skew shows more
    return Sampling(
        widest.covariance,
        min(units.freedom, in_time.freedom),
        (fewer * units.skews[0], fewer * units.skews[1]),
        (*units.allows_for, str(samples.time)),
    )


def depends_on_time(samples: Samples) -> bool:
    """Not if the arms ran side by side, and their difference moves no more than by chance."""
    if samples.periods is None:
        return False
    if not autocorrelation.side_by_side(samples):
        return True
    # What a group carries from one period to the next stays within the group.
    if samples.groups is not None:
        return False
    return autocorrelation.two_series(samples) or autocorrelation.wanders(samples)


def _over_time(samples: Samples) -> Sampling | None:
    if samples.periods is None or not depends_on_time(samples):
        return None
    blocks = autocorrelation.blocks_of(samples)
    if (samples.totals(blocks) > 0).sum(axis=0).min() < FEWEST_CLUSTERS:
        raise Unsupported(
            f"one side spans too little of `{samples.time}` to show its ups and downs"
        )
    for arm, side in enumerate(samples.sides):
        in_order = side[np.argsort(samples.periods[samples.arm == arm], kind="stable")]
        if np.count_nonzero(np.diff(in_order)) < min(FEWEST_CHANGES, len(side) / 2):
            raise Unsupported(f"on one side the value changes too seldom along `{samples.time}`")
    found = _clustered(samples, blocks)
    added = autocorrelation.added_variance(samples, blocks, autocorrelation.side_by_side(samples))
    widening = 1 + added / found.error**2 if found.error else 1
    return replace(found, covariance=found.covariance * widening)


def _over_units(samples: Samples) -> Sampling:
    units, noun = samples.units, f"values of `{samples.group}`" if samples.group else "rows"
    sizes = samples.totals(units)
    present = (sizes > 0).sum(axis=0)
    if samples.group:
        _require_groups(sizes, samples.group)
    unusual = samples.values != np.quantile(samples.values, 0.5, method="lower")
    expected = np.count_nonzero(samples.totals(units, unusual)) / present.sum() * present.min()
    if unusual.mean() < 0.5 and expected < min(FEWEST_EXPECTED, present.min() / 2):
        raise Unsupported(f"too few {noun} differ from the usual value")
    if not samples.residuals.any() and present.min() < 2 * FEWEST_EXPECTED:
        raise Unsupported(f"{present.min()} {noun} that are all alike do not show the spread")
    influences = samples.influences(units)
    if sizes.all(axis=1).mean() > 0.5:  # mostly pairs, whose differences are one sample
        skews = [_skew(np.diff(influences)[:, 0]) / math.sqrt(len(sizes))]
        paired = sizes.all(axis=1)
        changed = np.diff(samples.totals(units, samples.values)[paired] / sizes[paired]) != 0
        if changed.mean() < 0.5 and changed.sum() < 2 * FEWEST_EXPECTED:
            raise Unsupported(f"too few {noun} differ between the two sides")
    else:
        sides = [influences[sizes[:, k] > 0, k] for k in (0, 1)]
        skews = _shared_skews(sides, expected < FEWEST_FOR_SCALE, noun)
    down, up = (UNSEEN_SKEW * x if x > SLIGHT_SKEW else 0.0 for x in (-min(skews), max(skews)))
    return replace(
        _clustered(samples, units),
        skews=(down, up),
        allows_for=(samples.group,) if samples.group else (),
    )


def _require_groups(sizes: np.ndarray, group: str) -> None:
    if (fewest := (sizes > 0).sum(axis=0).min()) < FEWEST_CLUSTERS:
        raise Unsupported(
            f"one side has only {count(fewest, 'value')} of `{group}`, and it takes "
            f"{FEWEST_CLUSTERS}"
        )
    share = (sizes / sizes.sum(axis=0)).max()
    if share > MOST_SHARE or _if_all_alike(sizes)[0].min() < FEWEST_FREEDOM:
        raise Unsupported(f"a single `{group}` outweighs the rest, with {percent(share)} of a side")


def _clustered(samples: Samples, units: np.ndarray) -> Sampling:
    """The CR2 sandwich, which for clusters of one row is the usual variance of a mean."""
    sizes = samples.totals(units)
    freedom, seen = _if_all_alike(sizes)
    influences = samples.influences(units) / np.sqrt(seen)
    covariance = influences.T @ influences
    variances = np.diag(covariance)
    if sizes.all(axis=1).any() or not variances.any():
        return Sampling(covariance, freedom.min())
    return Sampling(covariance, 1 / ((variances / variances.sum()) ** 2 / freedom).sum())


def _if_all_alike(sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each side's degrees of freedom, and the share of its variance that the sandwich sees.

    These are Satterthwaite's, as Imbens and Kolesár use them, for the worst case: a cluster's rows
    are all alike. With clusters of one size they are one less than their number, and 1.
    """
    shares = sizes / sizes.sum(axis=0)
    variance = (shares**2).sum(axis=0)
    # Two clusters' residuals have the covariance `pull + pull`, and each its own 1 besides.
    weights, pull = shares**2 / (1 - shares), variance / 2 - shares
    mean = (weights * (1 + 2 * pull)).sum(axis=0)
    moments = [(weights * pull**power).sum(axis=0) for power in (0, 1, 2)]
    spread = (weights**2 * (1 + 4 * pull)).sum(axis=0)
    spread += 2 * (moments[0] * moments[2] + moments[1] ** 2)
    return mean**2 / spread, mean / variance


def _skew(centred: np.ndarray) -> float:
    """The skew of a sample, or 0 within two standard errors of it."""
    if not centred.any():
        return 0.0
    scaled = centred / np.abs(centred).max()
    skew = float((scaled**3).mean() / (scaled**2).mean() ** 1.5)
    return skew if abs(skew) > 2 * math.sqrt(6 / len(centred)) else 0.0


def _shared_skews(sides: list[np.ndarray], rough: bool, noun: str) -> list[float]:
    """The skew of the difference if both samples have one shape, each on its own scale.

    A small sample has often missed the tail, which the other then shows. If the scales are
    `rough`, they are also tried as equal, and as further apart than they seem.
    """
    sizes, scales = np.array([len(x) for x in sides]), np.array([np.abs(x).mean() for x in sides])
    if not scales.any():
        return [0.0]
    shape = _skew(np.concatenate([x / s for x, s in zip(sides, scales, strict=True) if s]))
    if abs(shape) > LONG_TAIL and sizes.min() < min(FEWEST_SKEWED, sizes.max() / 2):
        raise Unsupported(f"{sizes.min()} {noun} are too few for the mean of such skewed values")
    spreads = scales * sizes / (scales * sizes).max()
    tried = [spreads**power / sizes for power in ((0, 1, 5) if rough else (1,))]
    return [float(shape * np.diff(sizes * x**3)[0] / (sizes @ x**2) ** 1.5) for x in tried]
