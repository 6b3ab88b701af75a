"""Curves and interactions that a linear model misses, found by screening its residuals.

A pattern is reported only if it passes a score test corrected for everything that was scanned,
and then also lowers the loss on unseen rows, beyond what the stronger patterns already explain.
"""

from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import chdtri
from threadpoolctl import threadpool_limits

from workbench.base.splits import Fold
from workbench.base.task_type import TaskType
from workbench.base.values import Result
from workbench.estimators.interaction_scan import (
    SCAN_ALPHA,
    CodedSample,
    PairScan,
    coarse_codes,
    coded_sample,
    orthonormal_part,
)
from workbench.features.additive import AdditiveModel

SCREEN_ROWS = 12_000
FEWEST_ROWS = 30
LINEAR_COLUMNS = 80  # the rest of a wide table only adds a little noise to the residuals
CROSSED_LEVELS = 8
# A category's own effect is fitted in full where there is room, or the rest of it would show up as
# a pattern in whichever columns it was made from.
LEVEL_COLUMNS = 240
MOST_LEVELS = 60
CANDIDATES = 10  # of each sort, in each round
ROUNDS = 3
SCREENED_CLASSES = 3
MIN_GAIN = 0.003  # a smaller gain is not worth a column
MIN_ERRORS = 2.0  # standard errors by which the gain on unseen rows must exceed zero
FLEXIBLE_PREMIUM = 1.5  # bins must beat a one-column formula by this factor to be preferred
CURVE_BINS, CELL_BINS = 12, 4  # for a curve, and for each column of a binned pair

Columns = tuple[int, ...]
Form = Literal["square", "log", "sqrt", "bins", "product", "ratio", "cells", "curves"]

FORM_LABELS = {
    "square": "{}²",
    "log": "log({})",
    "sqrt": "√{}",
    "bins": "{} in bins",
    "product": "{} × {}",
    "ratio": "{} / {}",
    "cells": "{} × {} in bins",
    "curves": "{} in bins × {}",
}


class Signal(Result):
    """A curve (one column) or an interaction (two) that a linear model misses.

    `gain` is the share of the baseline's loss that the term removes on unseen rows: for
    regression, the rise in R². `error` is its standard error.
    """

    form: Form
    columns: list[str]
    categories: list[str] = []  # those of `columns` that are not numbers
    gain: float
    error: float

    @property
    def label(self) -> str:
        return FORM_LABELS[self.form].format(*self.columns)

    def steps(self) -> list[dict[str, Any]]:
        """The recipe steps that add the term."""
        columns = self.columns
        if self.form in ("square", "log", "sqrt"):
            return [{"op": "transform", "columns": columns, "method": self.form}]
        if self.form == "bins":
            return [{"op": "bin", "columns": columns, "bins": CURVE_BINS, "keep": True}]
        if self.form in ("product", "ratio"):
            return [{"op": "interact", "columns": columns, "method": self.form}]
        sizes = (CURVE_BINS if self.form == "curves" else CELL_BINS, CELL_BINS)
        bins = {n: k for n, k in zip(columns, sizes, strict=True) if n not in self.categories}
        crossed = [f"{name} in {bins[name]} bins" if name in bins else name for name in columns]
        return [
            *({"op": "bin", "columns": [n], "bins": k, "keep": True} for n, k in bins.items()),
            {"op": "interact", "columns": crossed},
        ]


def find_signals(
    X: pd.DataFrame, y: np.ndarray, task: TaskType, folds: list[Fold], seed: int = 0, most: int = 10
) -> list[Signal]:
    """The strongest first. Long tables are sampled; text and hidden columns are passed over."""
    several = task.has_classes and len(np.unique(y)) > 2  # each class is a search of its own
    sample = coded_sample(X, y, task, folds, SCREEN_ROWS // 2 if several else SCREEN_ROWS, seed)
    if not sample.names or not sample.folds or len(sample.y) < FEWEST_ROWS:
        return []
    classes = range(min(sample.classes, SCREENED_CLASSES) if sample.classes > 2 else 1)
    outcomes = [sample.y == code for code in classes] if sample.classes else [sample.y]
    with threadpool_limits(1):  # the matrices are small: more threads only wait for each other
        terms, scan = Terms(sample), PairScan(sample)
        searches = (Search(terms, scan, outcome.astype(float)) for outcome in outcomes)
        found = [signal for search in searches for signal in search.run(most)]
    found.sort(key=lambda signal: signal.gain)
    best = {frozenset(signal.columns): signal for signal in found}
    return sorted(best.values(), key=lambda signal: -signal.gain)[:most]


def standardised(values: np.ndarray) -> np.ndarray:
    """Mean 0 and variance 1, with whatever is missing at the mean."""
    known = np.isfinite(values)
    if not known.any():
        return np.zeros(len(values))
    values = values / (np.abs(values[known]).max() or 1.0)  # or squaring might overflow
    return np.where(known, values - values[known].mean(), 0) / (values[known].std() or 1.0)


def indicators(codes: np.ndarray) -> np.ndarray:
    return (codes[:, None] == np.unique(codes)).astype(float)


def beyond_chance(sums: np.ndarray, squares: np.ndarray, tests: int) -> float:
    """A score statistic over its critical value among so many tests: above 1 is a pattern."""
    statistic = (sums**2 / np.maximum(squares, 1e-30)).sum()
    return float(statistic / chdtri(max(np.count_nonzero(squares), 1), SCAN_ALPHA / tests))


class Terms:
    """The blocks of columns that a column or a pair could add to the model."""

    def __init__(self, sample: CodedSample) -> None:
        self.sample = sample
        room = min(LEVEL_COLUMNS, len(sample.y) // 10) // max(sample.categorical.sum(), 1)
        levels = int(np.clip(room, CROSSED_LEVELS, MOST_LEVELS))
        self.linear = [self.main_effect(index, levels) for index in range(len(sample.names))]
        self.nonlinear = [self.nonlinear_part(index) for index in range(len(sample.names))]
        self.bins = [self.codes(i, CURVE_BINS).astype(np.int8) for i in range(len(sample.names))]

    def main_effect(self, index: int, levels: int = CROSSED_LEVELS) -> np.ndarray:
        if self.sample.kinds[index] == "category":
            return indicators(self.codes(index, levels))
        return standardised(self.sample.matrix[:, index])[:, None]

    def codes(self, index: int, bins: int) -> np.ndarray:
        return coarse_codes(self.sample.matrix[:, index], self.sample.categorical[index], bins)

    def nonlinear_part(self, index: int) -> np.ndarray:
        """The quadratic and cubic parts of a number's ranks, apart from its linear term."""
        if self.sample.kinds[index] != "number":
            return np.zeros((len(self.sample.y), 0), dtype=np.float32)
        rank = self.sample.ranks[:, index].astype(float)
        powers = np.column_stack([rank, rank * rank, rank * rank * rank])
        return orthonormal_part(powers, self.linear[index][:, 0]).astype(np.float32)

    def curves(self, index: int) -> dict[Form, np.ndarray]:
        values, line = self.sample.matrix[:, index], self.linear[index][:, 0]
        curves: dict[Form, np.ndarray] = {"square": line**2}
        if (lowest := self.sample.lowest[index]) >= 0:
            offset = 1 if lowest == 0 else 0
            curves |= {"log": np.log(values + offset), "sqrt": np.sqrt(values)}
        blocks = {
            form: orthonormal_part(standardised(curve)[:, None], line)
            for form, curve in curves.items()
        }
        return blocks | {"bins": indicators(self.bins[index])}

    def crossings(self, a: int, b: int) -> dict[tuple[Form, Columns], np.ndarray]:
        kinds, matrix = self.sample.kinds, self.sample.matrix
        if kinds[a] == kinds[b] == "category":
            return {("product", (a, b)): indicators(7 * self.codes(a, 6) + self.codes(b, 6))}
        blocks: dict[tuple[Form, Columns], np.ndarray] = {
            ("product", (a, b)): self.main_effect(a) * self.main_effect(b)
        }
        if kinds[a] == kinds[b]:
            for top, bottom in ((a, b), (b, a)):
                if self.sample.lowest[bottom] > 0:
                    ratio = standardised(matrix[:, top] / matrix[:, bottom])
                    blocks["ratio", (top, bottom)] = ratio[:, None]
        coarse = {index: self.codes(index, CELL_BINS) for index in (a, b)}
        blocks["cells", (a, b)] = indicators((CELL_BINS + 1) * coarse[a] + coarse[b])
        for fine, other in ((a, b), (b, a)):
            few = kinds[other] == "category" or len(np.unique(coarse[other])) == 2
            if few and kinds[fine] == "number" and len(np.unique(self.bins[fine])) > CELL_BINS:
                cells = (CURVE_BINS + 1) * coarse[other] + self.bins[fine]
                blocks["curves", (fine, other)] = indicators(cells)
        return blocks

    def margins(self, form: Form, order: Columns) -> list[np.ndarray]:
        """The two columns' own bins, of which a binned pair is the product."""
        first = self.bins[order[0]] if form == "curves" else self.codes(order[0], CELL_BINS)
        return [indicators(first), indicators(self.codes(order[1], CELL_BINS))]


class Search:
    """Forward selection of terms for one outcome: a number, or one class against the rest."""

    def __init__(self, terms: Terms, scan: PairScan, y: np.ndarray) -> None:
        self.terms, self.scan, sample = terms, scan, terms.sample
        centred = y - y.mean()
        strength = [
            ((centred @ block) ** 2 / np.maximum((block**2).sum(axis=0), 1)).sum()
            for block in terms.linear
        ]
        room = min(LINEAR_COLUMNS, max(len(y) // 10, 3))
        self.included = set(np.argsort(strength)[::-1][:room].tolist())
        blocks = [terms.linear[index] for index in sorted(self.included)]
        folds = sample.folds if len(y) * len(blocks) < 100_000 else sample.folds[-3:]
        self.model = AdditiveModel(blocks, y, sample.classes > 0, folds)
        self.curved: set[int] = set()
        self.tried: set[Columns] = set()

    def run(self, most: int) -> list[Signal]:
        found: list[Signal] = []
        for _ in range(ROUNDS):
            offers = {columns: self.offer(columns) for columns in self.candidates()}
            waiting = {columns: offer for columns, offer in offers.items() if offer}
            before, fresh = len(found), set(waiting)
            while waiting and len(found) < most:
                columns = max(waiting, key=lambda each: waiting[each][0].gain)
                signal, block = waiting.pop(columns)
                if columns in fresh:
                    found.append(signal)
                    self.accept(columns, block)
                    fresh.clear()
                elif offer := self.offer(columns):  # its gain may have gone to a stronger term
                    waiting[columns] = offer
                    fresh.add(columns)
            if len(found) in (before, most):
                break
        return found

    def candidates(self) -> list[Columns]:
        rows, residual = self.model.scored, self.model.residuals()
        kinds, excess = self.terms.sample.kinds, {}
        for index, curve in enumerate(self.terms.nonlinear):
            if curve.size and (index,) not in self.tried:
                scores, bins = curve[rows] * residual[:, None], self.terms.bins[index][rows]
                # Smooth shapes find a curve in few rows; bins find a wave that they would miss.
                smooth = scores.sum(axis=0), (scores**2).sum(axis=0)
                wavy = np.bincount(bins, residual), np.bincount(bins, residual**2)
                excess[index] = max(beyond_chance(a, b, 2 * len(kinds)) for a, b in (smooth, wavy))
        curved = sorted((i for i in excess if excess[i] > 1), key=lambda index: -excess[index])
        pairs = [
            pair
            for pair in self.scan.strongest(rows, residual, len(self.tried) + 2 * CANDIDATES)
            if pair not in self.tried and "date" not in (kinds[pair[0]], kinds[pair[1]])
        ]
        found: list[Columns] = [*((index,) for index in curved[:CANDIDATES]), *pairs[:CANDIDATES]]
        self.tried.update(found)
        return found

    def main_effects(self, columns: Columns) -> list[np.ndarray]:
        """What must be in the model before a term can be credited: each column's own effect."""
        blocks = [self.terms.linear[index] for index in columns if index not in self.included]
        if len(columns) == 2:
            blocks += [self.terms.nonlinear[index] for index in columns if index not in self.curved]
        return blocks

    def offer(self, columns: Columns) -> tuple[Signal, np.ndarray] | None:
        """The best form for these columns, if it clearly helps on unseen rows."""
        blocks: dict[tuple[Form, Columns], np.ndarray]
        if len(columns) == 1:
            curves = self.terms.curves(columns[0])
            blocks = {(form, columns): block for form, block in curves.items() if block.size}
        else:
            blocks = self.terms.crossings(*columns)
        smooth = self.main_effects(columns)
        smooth_base = self.model.savings(np.hstack(smooth)) if smooth else 0.0
        offers = []
        for (form, order), block in blocks.items():
            ground, base = smooth, smooth_base
            if form in ("cells", "curves"):  # or one column's own steps would pass for a pair's
                ground = [*smooth, *self.terms.margins(form, order)]
                base = self.model.savings(np.hstack(ground))
            savings = self.model.savings(np.hstack([*ground, block])) - base
            gain, error = float(savings.mean()), float(savings.std() / np.sqrt(len(savings)))
            if gain > max(MIN_GAIN, MIN_ERRORS * error):
                names, kinds = self.terms.sample.names, self.terms.sample.kinds
                signal = Signal(
                    form=form,
                    columns=[names[index] for index in order],
                    categories=[names[index] for index in order if kinds[index] == "category"],
                    gain=gain,
                    error=error,
                )
                merit = gain / (FLEXIBLE_PREMIUM if form in ("bins", "cells", "curves") else 1)
                offers.append((merit, signal, block))
        return max(offers, key=lambda offer: offer[0])[1:] if offers else None

    def accept(self, columns: Columns, block: np.ndarray) -> None:
        blocks = [self.terms.linear[index] for index in columns if index not in self.included]
        if len(columns) == 1:
            # The rest of the curve goes in too, or it would come back disguised as a pair.
            blocks.append(self.terms.nonlinear[columns[0]])
            self.curved.update(columns)
        self.included.update(columns)
        self.model.add([*blocks, block])
