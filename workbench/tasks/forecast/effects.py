"""The factor by which one thing, such as the weekday or a price, multiplies each series.

A series' effect is drawn towards the one that all the series share, and that towards none, each as
far as it is uncertain (empirical Bayes). So a new series starts with the others' season.

Arrays are by series and period. `ratios` are values over their level, and would be about `exposure`
without the effect. Codes and numbers reach further, into the periods to forecast.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import convolve1d, uniform_filter1d

TINY = 1e-9
OPEN = 0.05  # a period with less exposure says nothing of the others
OUTSTANDING = 6  # an effect whose square is so many times its variance is kept by itself
MOST_ALIKE = 1 / 3  # neighbours are less evidence, by the autocorrelation of their errors
BORROWED_CODES = 30  # how much the other series count, when a series' own effects are judged


@dataclass(frozen=True)
class Means:
    """By series and code. `within` is a mean's variance times its degrees of `freedom`."""

    value: np.ndarray
    seen: np.ndarray
    freedom: np.ndarray
    within: np.ndarray
    variance: np.ndarray  # from the scatter within all the codes of its series

    @property
    def own_variance(self) -> np.ndarray:
        """From the scatter within its own code; vast if that was seen only once."""
        return np.asarray((self.within + self.variance / 2) / (self.freedom + 0.01))

    def shrunk(self, prior: np.ndarray | float) -> np.ndarray:
        """Each series keeps as much of its departures from the prior as has repeated itself."""
        squares, share = (self.value - prior) ** 2, self.seen / _each(self.seen)
        repeated = self.freedom * squares - self.within + 0.02 * (squares - self.variance)
        excess = _each(share * repeated) / _each(share * (self.freedom + 0.02))
        noise, codes = _each(share * self.variance), 1 / _each(share**2)
        usual = np.median(excess / noise) * noise
        signal = (codes * excess + BORROWED_CODES * usual) / (codes + BORROWED_CODES)
        signal = np.maximum(signal - noise / np.sqrt(2 * codes), 0)  # less half a standard error
        outstanding = 1 - OUTSTANDING * self.own_variance / (squares + TINY**2)
        kept = np.maximum(signal / (signal + self.variance), outstanding)
        return np.asarray(prior + kept * (self.value - prior))


def _each(matrix: np.ndarray) -> np.ndarray:
    """The sum for each series."""
    return np.asarray(matrix.sum(axis=1, keepdims=True))


def moving_level(values: np.ndarray, exposure: np.ndarray, window: int) -> np.ndarray:
    """A centred moving average of the values for each unit of exposure."""

    def averaged(matrix: np.ndarray) -> np.ndarray:
        starts = (0,) if window % 2 else (0, -1)
        return np.asarray(
            sum(uniform_filter1d(matrix, window, mode="constant", origin=at) for at in starts)
        )

    return np.asarray(averaged(values) / np.maximum(averaged(exposure), TINY))


def effect_of_codes(
    codes: np.ndarray, ratios: np.ndarray, exposure: np.ndarray, memory: float, smooth: float
) -> np.ndarray:
    """A period's weight falls to 1/e over `memory` periods. Codes nearer than `smooth` help."""
    (series, periods), count = ratios.shape, int(codes.max()) + 1
    codes = np.broadcast_to(codes, (series, codes.shape[1]))
    cells = np.arange(series)[:, None] * count + codes[:, :periods]
    recent = np.exp((np.arange(periods) - periods) / memory)
    is_open = exposure > OPEN
    kernel = 1 - np.abs(np.arange(-int(smooth), int(smooth) + 1)) / smooth

    def sums(matrix: np.ndarray) -> np.ndarray:
        found = np.bincount(cells.ravel(), (recent * matrix).ravel(), series * count)
        return np.asarray(convolve1d(found.reshape(series, count), kernel, mode="wrap") + TINY)

    weight, rows = sums(exposure), sums(is_open)
    value, seen = sums(ratios) / weight, weight**2 / sums(recent * exposure)
    freedom = np.maximum(rows - sums(recent * is_open) / rows, 0)
    misses = ratios - exposure * value.ravel()[cells]
    squares = sums(misses**2 / (exposure + OPEN))
    apart = _each(weight * (value - 1) ** 2) / _each(weight)
    noise = (_each(squares) + apart) / (_each(freedom) + 1)
    alike = _each(misses[:, 1:] * misses[:, :-1]) / (_each(misses**2) + TINY)
    alike -= 1 / np.sqrt(periods)  # a standard error
    independent = seen / (1 + (smooth - 1) * np.clip(alike, 0, MOST_ALIKE))
    own = Means(value, seen, freedom, squares / independent, noise / independent)

    trust = is_open.any(axis=1, keepdims=True) / (noise + np.median(noise)) + TINY
    together = (trust * misses).sum(axis=0) / ((trust * exposure).sum(axis=0) + TINY)
    shocks = sums(together**2 * is_open)
    usual_shock = shocks.sum() / (freedom.sum() + TINY)
    shared = _shared(own, seen * trust, shocks / independent, usual_shock / independent).shrunk(1)
    effects = own.shrunk(shared) if series > 1 else shared
    effects = effects / np.maximum(_each(weight * effects) / _each(weight), 1e-3)
    return np.take_along_axis(np.maximum(effects, 1e-6), codes, axis=1)


def _shared(own: Means, votes: np.ndarray, shocks: np.ndarray, usual_shock: np.ndarray) -> Means:
    """Noise averages out over the series, but not the shocks that befall them all at once."""
    share = votes / votes.sum(axis=0)

    def pooled(matrix: np.ndarray) -> np.ndarray:
        return np.asarray((share * matrix).sum(axis=0, keepdims=True))

    # With one season of history no shock can be measured, so some are allowed for.
    variance = pooled(share * own.variance) * len(votes) ** 0.3
    return Means(
        pooled(own.value),
        votes.sum(axis=0, keepdims=True),
        pooled(own.freedom),
        np.maximum(pooled(share * own.within), pooled(shocks)),
        np.maximum(variance, pooled(usual_shock)),
    )


def effect_of_number(
    numbers: np.ndarray, ratios: np.ndarray, exposure: np.ndarray, last: np.ndarray, window: int
) -> np.ndarray:
    """One Newton step of a Poisson regression from the `last` effect.

    The number is held within the range that it has had, since the effect is exponential.
    """
    periods = ratios.shape[1]
    past = np.where(exposure > 0, numbers[:, :periods], np.nan)
    x = np.clip(numbers, np.nanmin(past), np.nanmax(past)) - np.nanmean(past, 1, keepdims=True)
    x = np.nan_to_num(x / np.nanstd(x[:, :periods]), posinf=0, neginf=0)
    expected, seen = exposure * np.broadcast_to(last, x.shape)[:, :periods], x[:, :periods]
    before = _each(seen * np.log(last[:, :periods])) / (_each(seen**2) + TINY)
    moves = seen - moving_level(seen * expected, expected, window)  # the level takes slow ones
    information, scores = _each(expected * moves**2) + TINY, (ratios - expected) * moves
    own = before + np.clip(_each(scores) / information, -0.5, 0.5)
    variance = (_each(scores**2) + TINY) / information**2
    votes = 1 / (variance + np.median(variance))
    shared = np.average(own, weights=votes)
    shared *= max(1 - 1 / (votes.sum() * shared**2 + TINY), 0)
    signal = max(np.average((own - shared) ** 2 - variance, weights=votes), 0)
    slopes = shared + signal / (signal + variance) * (own - shared)
    return np.asarray(np.exp(np.clip(slopes * x, -5, 5)))
