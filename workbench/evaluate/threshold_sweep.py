"""What happens at every threshold, worked out once so that moving it costs nothing."""

from bisect import bisect_right
from dataclasses import dataclass
from math import nan
from operator import neg

import numpy as np

from workbench.base.chart import Chart, Series
from workbench.base.errors import WorkbenchError
from workbench.base.metrics import Weights, earnings, mean, ranked_counts
from workbench.base.values import Result
from workbench.base.weights import as_counts
from workbench.evaluate.run_rows import scored_rows_of
from workbench.evaluate.scored_rows import ScoredRows
from workbench.problem.analysis import analysis
from workbench.problem.context import Context

# Past this many distinct probabilities, a sweep is exact at thresholds of three decimals only.
MOST_CUTS = 10_000
PLOTTED_THRESHOLDS = np.arange(101) / 100


@dataclass(frozen=True)
class OperatingPoint:
    """The result of acting on every row whose probability is `threshold` or more."""

    threshold: float
    tp: int
    fp: int
    fn: int
    tn: int
    profit: float  # NaN without a payoff

    @property
    def acted(self) -> int:
        return self.tp + self.fp

    @property
    def precision(self) -> float:
        return self.tp / self.acted if self.acted else nan

    @property
    def recall(self) -> float:
        return self.tp / (self.tp + self.fn) if self.tp + self.fn else nan

    @property
    def f1(self) -> float:
        return 2 * self.tp / (2 * self.tp + self.fp + self.fn) if self.tp else 0.0


class Sweep(Result):
    """Entry k acts on the rows down to the k-th of the falling `probabilities`; entry 0 on none.

    `best` is the threshold that the payoff or the metric picks, if either does. Where ranks stand
    in for probabilities, `raw_scores` has the score of each, and `cutoff_rank` the one in use.
    """

    probabilities: list[float]
    thresholds: list[float]
    hits: list[int]
    misses: list[int]
    profits: list[float]
    best: float | None
    raw_scores: list[float] = []
    cutoff_rank: float | None = None

    @classmethod
    def of(
        cls,
        y: np.ndarray,
        probability: np.ndarray,
        payoff: np.ndarray | None,
        best: float | None,
        weights: Weights = None,
    ) -> "Sweep":
        """With `weights`, a count is of that many rows' worth."""
        probabilities, *counts = ranked_counts(y == 1, probability, weights)
        hits, misses = np.round(counts).astype(int)
        profits = np.full(len(probabilities) + 1, nan)
        if payoff is not None:
            idle = earnings(y, np.zeros_like(y), payoff)
            gained = ranked_counts(
                earnings(y, np.ones_like(y), payoff) - idle, probability, weights
            )[1]
            rows = len(y) if weights is None else weights.sum()
            profits = mean(idle, weights) * rows + np.r_[0, gained]
        kept = np.arange(len(probabilities) + 1)
        if len(probabilities) > MOST_CUTS:
            places = np.r_[np.arange(1001) / 1000, best or 0]
            exact = np.searchsorted(-probabilities, -places, "right")
            spread = np.geomspace(1, len(probabilities), MOST_CUTS).round().astype(int)
            kept = np.unique(np.r_[0, exact, spread])
        edges = np.r_[1, probabilities, -1]
        return cls(
            probabilities=edges[kept[1:]].tolist(),
            thresholds=[_shortest_between(edges[k + 1], edges[k]) for k in kept],
            hits=np.r_[0, hits][kept].tolist(),
            misses=np.r_[0, misses][kept].tolist(),
            profits=profits[kept].tolist(),
            best=best,
        )

    @property
    def rows(self) -> int:
        return self.hits[-1] + self.misses[-1]

    @property
    def everyone(self) -> OperatingPoint:
        return self._outcome(len(self.probabilities), 0.0)

    @property
    def no_one(self) -> OperatingPoint:
        return self._outcome(0, 1.0)

    def at(self, threshold: float) -> OperatingPoint:
        return self._outcome(bisect_right(self.probabilities, -threshold, key=neg), threshold)

    def last_score(self, threshold: float) -> float:
        """The raw score of the last row that is acted on; NaN if none is."""
        entry = bisect_right(self.probabilities, -threshold, key=neg)
        return self.raw_scores[entry - 1] if entry else nan

    def top(self, rows: int) -> OperatingPoint:
        """Acting on as many of the likeliest rows as possible, and no more than `rows`."""
        entries = range(len(self.hits))
        entry = bisect_right(entries, rows, key=lambda k: self.hits[k] + self.misses[k]) - 1
        return self._outcome(entry, self.thresholds[entry])

    def _outcome(self, entry: int, threshold: float) -> OperatingPoint:
        tp, fp = self.hits[entry], self.misses[entry]
        fn, tn = self.hits[-1] - tp, self.misses[-1] - fp
        return OperatingPoint(threshold, tp, fp, fn, tn, self.profits[entry])

    def chart(self, threshold: float) -> Chart:
        """Profit by threshold, or without a payoff precision and recall, with this one marked."""
        priced = not np.isnan(self.profits[0])
        names = ["profit"] if priced else ["precision", "recall"]
        places = sorted({*PLOTTED_THRESHOLDS.tolist(), threshold})
        outcomes, here = [self.at(place) for place in places], self.at(threshold)
        series = [
            Series(
                kind="line",
                x=places,
                y=[getattr(each, name) for each in outcomes],
                label="" if priced else name,
            )
            for name in names
        ]
        along = "rank of the score" if self.raw_scores else "threshold"
        marks = [getattr(here, name) for name in names]
        return Chart(
            series=[*series, Series(kind="marked", x=[threshold] * len(marks), y=marks)],
            x_label=f"profit by {along}" if priced else along,
            x_range=(0, 1),
            y_range=None if priced else (0, 1),
        )


@analysis("sweep", "Trying every threshold", ("goal.payoff",))
def SWEEP(context: Context, *, run: str, model: str) -> Sweep:
    """Always out of fold: a threshold chosen on the holdout would spoil it."""
    return sweep(scored_rows_of(context, run, model, goal=context.recipe.goal))


def sweep(scored: ScoredRows) -> Sweep:
    if len(scored.classes) != 2:
        raise WorkbenchError("A threshold is for two classes.")
    found = Sweep.of(
        scored.y,
        scored.predicted[:, 1],
        scored.payoff,
        scored.best_threshold(),
        as_counts(scored.weights, scored.X),
    )
    if scored.raw_scores is None:
        return found
    ranks, first = np.unique(scored.predicted[:, 1], return_index=True)
    raw = scored.raw_scores[first[np.searchsorted(ranks, found.probabilities)]]
    return found.model_copy(update={"raw_scores": raw.tolist(), "cutoff_rank": scored.threshold})


def _shortest_between(below: float, upto: float) -> float:
    """The threshold with the fewest decimals that lets in `upto` and keeps out `below`."""
    middle = (max(below, 0) + upto) / 2
    rounded = (round(float(middle), digits) for digits in range(1, 17))
    return next((each for each in rounded if below < each <= upto), float(upto))
