"""How far holidays and events move each series, learnt from their earlier occurrences.

There are too few of them for a model to learn beside all else. So their effect is taken out of the
history that the models see, and put into what they forecast. An effect is a share of the ordinary
value, and rests only on what was known a horizon before its period.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from workbench.tasks.forecast.holidays import EASTER, PUBLIC, Holidays

# Prior standard deviations of an effect: of all holidays together, and of one about that.
ON_THE_DAY, BESIDE_IT = (0.3, 0.15), (0.05, 0.07)
OF_DAYS_OFF, OF_AN_EVENT = 0.3, 1.0  # on a week or a month, were it all such days
MOST_PRECISION = 400  # one occurrence tells an effect to 5% at best
SLIGHT = 0.1  # a period with a smaller share of special days still shows the usual level
LASTING = 4  # periods; whatever else moves one also moves the next, so a miss tells that much less
POOLED_SERIES = 3  # series share their surprises, so many of them count as only so many
LEVEL_WEIGHT, NOISE_WEIGHT = 0.3, 0.02  # of the newest value, in running means


@dataclass(frozen=True, eq=False)
class Effects:
    """`shares` reaches a horizon beyond the values, and `ordinary` is the values without them."""

    shares: np.ndarray
    ordinary: np.ndarray


def holiday_effects(holidays: Holidays, values: np.ndarray, horizon: int, season: int) -> Effects:
    if holidays.days.empty:
        return Effects(np.zeros((len(values), len(holidays.starts) - 1)), values)
    if holidays.by_day:
        usual, shares = _of_days(holidays, values, horizon)
    else:
        usual, shares = _of_long_periods(holidays, values, horizon, season)
    shares = np.maximum(shares, -1)
    ordinary = values - np.nan_to_num(usual) * shares[:, : values.shape[1]]
    return Effects(shares, np.where(values >= 0, np.maximum(ordinary, 0), ordinary))


def _of_days(holidays: Holidays, values: np.ndarray, horizon: int) -> tuple[np.ndarray, np.ndarray]:
    """Each holiday has its own effect on each day around it, by the hour, and at weekends."""
    times = holidays.starts[:-1]
    marks = holidays.days.reindex(times.normalize()).reset_index(drop=True)
    marks = marks.assign(weekend=times.day_of_week.isin(holidays.weekend), hour=times.hour)
    plain = np.where(marks["name"].isna().to_numpy()[: values.shape[1]], values, np.nan)
    slots = pd.factorize((times - times.normalize()) + pd.to_timedelta(times.day_of_week, "D"))[0]
    usual = _running_mean(plain, slots, LEVEL_WEIGHT)
    noise = _running_mean((plain - usual) ** 2, times.hour.to_numpy(), NOISE_WEIGHT)
    evidence = _Evidence.of(values, usual, noise, horizon)
    shares = np.zeros((len(values), len(times)))
    for level, by in enumerate(("kind", "name")):
        for (_, offset, *_), at in marks.groupby([by, "offset", "weekend", "hour"]).indices.items():
            spread = (BESIDE_IT if offset else ON_THE_DAY)[level]
            shares[:, at] = evidence.slopes(at, np.ones(len(at)), shares[:, at], spread)
    return usual, shares


def _of_long_periods(
    holidays: Holidays, values: np.ndarray, horizon: int, season: int
) -> tuple[np.ndarray, np.ndarray]:
    """A season already has what falls in the same period each year, so only what moves counts."""
    periods, together = values.shape[1], np.zeros(values.shape[1], int)
    spreads, specials = zip(*_special_shares(holidays), strict=True)
    changes, before, at = np.array(specials), np.ones(values.shape), np.arange(len(specials[0]))
    if season > 1:
        changes = np.nan_to_num(changes - _shifted(changes, season))
        before = _shifted(values, season)
        specials = tuple(
            each - pd.Series(each).groupby(at % season).transform("mean").to_numpy()
            for each in specials
        )
    is_plain = ~np.isnan(values + before) & (np.abs(changes) < SLIGHT).all(axis=0)[:periods]
    then, now = (
        _running_mean(np.where(is_plain, each, np.nan), together, LEVEL_WEIGHT)
        for each in (before, values)
    )
    usual = before * now / np.where(then == 0, np.nan, then)
    misses = np.where(is_plain, values / np.where(usual == 0, np.nan, usual) - 1, np.nan)
    noise = LASTING * usual**2 * _running_mean(misses**2, together, NOISE_WEIGHT)
    evidence, shares = _Evidence.of(values, usual, noise, horizon), np.zeros((len(values), len(at)))
    for spread, special, change in zip(spreads, specials, changes, strict=True):
        shares += special * evidence.slopes(at, change, np.zeros(shares.shape), spread)
    return values / np.maximum(1 + shares[:, :periods], 0.1), shares


def _special_shares(holidays: Holidays) -> Iterator[tuple[float, np.ndarray]]:
    """For each kind, its prior and its share of each period, and of the weeks before and after."""
    days, edges = holidays.days, holidays.starts.normalize()
    lengths = (edges[1:] - edges[:-1]).days.to_numpy()
    is_sunday = (days["name"] == EASTER) & (days["offset"] == 0)
    is_easter = is_sunday.rolling("5D", center=True).max() > 0  # from Good Friday
    days = days.assign(
        kind=days["kind"].mask(is_easter, EASTER), offset=days["offset"].mask(is_easter, 0)
    )
    is_day_off = (days["kind"] == PUBLIC) & days.index.day_of_week.isin(holidays.weekend)
    for kind, own in days[(days["offset"] == 0) & ~is_day_off].groupby("kind"):
        shares = np.diff(own.index.searchsorted(edges)) / lengths
        spread = OF_DAYS_OFF if kind in (PUBLIC, EASTER) else OF_AN_EVENT
        yield spread, shares
        if lengths.min() <= 7:  # a week may be named by its last day
            yield from ((spread, np.append(0, shares[:-1])), (spread, np.append(shares[1:], 0)))


def _shifted(matrix: np.ndarray, periods: int) -> np.ndarray:
    return pd.DataFrame(matrix.T).shift(periods).to_numpy().T


def _running_mean(matrix: np.ndarray, slots: np.ndarray, weight: float) -> np.ndarray:
    """Of the known values before each period that have its slot. pandas goes series by series."""
    sums, weights = np.zeros((2, slots.max() + 1, len(matrix)))
    means, known, numbers = np.empty(matrix.T.shape), ~np.isnan(matrix.T), np.nan_to_num(matrix.T)
    with np.errstate(invalid="ignore"):
        for period, slot in enumerate(slots[: len(means)]):
            means[period] = sums[slot] / weights[slot]
            kept = 1 - weight * known[period]
            sums[slot] = kept * sums[slot] + numbers[period]
            weights[slot] = kept * weights[slot] + known[period]
    return means.T


@dataclass(frozen=True, eq=False)
class _Evidence:
    """By what share each value was above the usual one, and the precision of that share."""

    excess: np.ndarray
    precision: np.ndarray
    horizon: int

    @classmethod
    def of(
        cls, values: np.ndarray, usual: np.ndarray, noise: np.ndarray, horizon: int
    ) -> "_Evidence":
        with np.errstate(all="ignore"):
            excess, precision = values / usual - 1, np.minimum(usual**2 / noise, MOST_PRECISION)
        known = np.isfinite(excess + precision)
        return cls(np.where(known, excess, 0), np.where(known, precision, 0), horizon)

    def slopes(self, at: np.ndarray, x: np.ndarray, prior: np.ndarray, spread: float) -> np.ndarray:
        """Of the excess on `x`, by series and for each of these periods: the posterior mean, which
        goes from the `prior` to what the series show together, and on to what each shows.
        """
        series, periods = self.excess.shape
        past = at[at < periods]
        seen = np.searchsorted(past, np.where(at < periods, at - self.horizon, periods), "right")
        x, precision = x[: len(past)], self.precision[:, past]
        weight, total = (
            np.pad(np.cumsum(each, axis=1), ((0, 0), (1, 0)))[:, seen]
            for each in (precision * x**2, precision * x * self.excess[:, past])
        )
        if series > 1:
            pooled = min(series, POOLED_SERIES)
            surprise = pooled * (total - weight * prior).mean(axis=0)
            prior = prior + surprise / (pooled * weight.mean(axis=0) + spread**-2)
            spread /= 2
        return np.asarray((total + prior * spread**-2) / (weight + spread**-2))
