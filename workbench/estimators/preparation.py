"""What each kind of model needs done to the columns that the recipe's steps leave."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from workbench.base.errors import WorkbenchError
from workbench.base.splits import Scheme, make_folds
from workbench.estimators.columns import ColumnEncoder
from workbench.estimators.crosses import best_crosses, crossed

PREPARATIONS = {
    "native": "numbers, gaps and categories as they are",
    "coded": "the same, but many levels become target means",
    "forest": "categories one-hot, or target means",
    "crossed": "as for forests, plus useful ratios and products",
    "linear": "gaps flagged and filled with the median; numbers standardised; one-hot",
    "smooth": "as for linear, with long tails compressed",
    "spline": "as for smooth, in pieces that bend",
}
EVERY_MODEL_GETS = "Dates become calendar parts, text its common words; id columns are left out."

UNSCALED = ("forest", "crossed")
MOST_ONE_HOT = 40  # a category with more levels also gets target means; rarer levels share them
MOST_CELLS = 100_000_000  # one-hot and spline columns are rationed to keep a matrix under this
MEAN_PRIOR_ROWS = 10  # a level's target mean is pulled to the overall mean as if by this many rows


class Preparation(BaseEstimator):
    """A frame to a matrix, in one of the styles of `PREPARATIONS`, fitted on training rows."""

    def __init__(
        self, style: str, ignored: tuple[str, ...] = (), scheme: Scheme | None = None
    ) -> None:
        self.style = style
        self.ignored = ignored
        self.scheme = scheme

    def fit_transform(
        self, frame: pd.DataFrame, y: np.ndarray | None, source: pd.DataFrame | None = None
    ) -> np.ndarray:
        """`source` holds the same rows before the steps, for its group and time columns."""
        self.encoder_ = ColumnEncoder(self.ignored).fit(frame)
        numbers, codes = self.encoder_.transform(frame)
        sizes = [len(levels) for levels in self.encoder_.levels_.values()]
        room = min(MOST_CELLS // len(frame), 2000) // max(numbers.shape[1] + len(sizes), 1)
        most = int(np.clip(room * 2, 4, 12 if self.style in UNSCALED else MOST_ONE_HOT))
        self.one_hot_ = [1 if size == 2 else min(size, most) for size in sizes]
        many = [k for k, size in enumerate(sizes) if size > most]
        self.averaged_ = many if y is not None and self.style != "native" else []
        self.coded_ = [k for k in range(len(sizes)) if k not in self.averaged_]
        means = self._fit_means(codes, y, frame if source is None else source)
        crossing = self.style == "crossed" and y is not None
        self.crosses_ = best_crosses(numbers, target_columns(y)) if crossing else []
        numbers = np.hstack([numbers, means])
        if self.style in ("linear", "smooth", "spline"):
            self._fit_scales(numbers, room)
        return self._matrix(numbers, codes)

    def transform(self, frame: pd.DataFrame) -> np.ndarray:
        numbers, codes = self.encoder_.transform(frame)
        means = [table[codes[:, k]] for k, table in zip(self.averaged_, self.means_, strict=True)]
        return self._matrix(np.hstack([numbers, *means]), codes)

    @property
    def categorical(self) -> list[int]:
        """The positions in the matrix that hold category codes."""
        return list(range(len(self.coded_))) if self.style in ("native", "coded") else []

    def _fit_means(self, codes: np.ndarray, y: np.ndarray | None, rows: pd.DataFrame) -> np.ndarray:
        """Learn target means, and return them for these rows, each from folds without that row."""
        self.means_: list[np.ndarray] = []
        if y is None or not self.averaged_:
            return np.empty((len(codes), 0))
        targets = target_columns(y)
        try:
            folds = make_folds(rows, y, self.scheme or Scheme(), 5)
        except WorkbenchError:
            folds = []  # one period or one group: no row can borrow from another
        blocks = []
        for k in self.averaged_:
            code, size = codes[:, k], len(list(self.encoder_.levels_.values())[k]) + 1
            self.means_.append(level_means(code, targets, size))
            block = np.zeros(targets.shape)
            for train, scored in folds:
                block[scored] = level_means(code[train], targets[train], size)[code[scored]]
            blocks.append(block)
        return np.hstack(blocks)

    def _fit_scales(self, numbers: np.ndarray, room: int) -> None:
        sample = numbers[:: max(1, len(numbers) // 50_000)]
        with warnings.catch_warnings(action="ignore"):  # a column may be empty in the sample
            self.medians_ = np.nan_to_num(np.nanmedian(sample, axis=0))
        self.flagged_ = np.flatnonzero(np.isnan(numbers).any(axis=0))
        filled = np.where(np.isnan(sample), self.medians_, sample)
        self.tails_ = np.array([self.style != "linear" and tail_scale(x) for x in filled.T], float)
        filled = self._compress(filled)
        spread = filled.std(axis=0)
        two_valued = np.all((filled == filled.min(axis=0)) | (filled == filled.max(axis=0)), axis=0)
        if self.style != "linear":
            # Standardising a rare flag would make its few rows look like outliers.
            spread = np.where(two_valued, np.ptp(filled, axis=0), spread)
        self.centres_, self.spreads_ = filled.mean(axis=0), np.where(spread > 0, spread, 1)
        pieces = min(room, 4 + len(numbers) // 150, 24) if self.style == "spline" else 0
        self.knots_ = [
            spline_knots(x, pieces).tolist() for x in ((filled - self.centres_) / self.spreads_).T
        ]

    def _compress(self, numbers: np.ndarray) -> np.ndarray:
        long = self.tails_ > 0
        numbers[:, long] = np.arcsinh(numbers[:, long] / self.tails_[long])
        return numbers

    def _matrix(self, numbers: np.ndarray, codes: np.ndarray) -> np.ndarray:
        if self.style in ("native", "coded"):
            blocks = [codes[:, self.coded_], numbers]
        else:
            blocks = [numbers] if self.style in UNSCALED else self._scaled(numbers)
            blocks += [crossed(numbers, self.crosses_)] if self.crosses_ else []
            blocks += [codes[:, [k]] == np.arange(size) for k, size in enumerate(self.one_hot_)]
        if not sum(block.shape[1] for block in blocks):
            return np.zeros((len(numbers), 1))
        return np.hstack(blocks, dtype=float)

    def _scaled(self, numbers: np.ndarray) -> list[np.ndarray]:
        gaps = np.isnan(numbers)
        z = (self._compress(np.where(gaps, self.medians_, numbers)) - self.centres_) / self.spreads_
        bends = [
            np.clip((z[:, [k]] - knots[:-1]) / np.diff(knots), 0, 1)
            for k, knots in enumerate(self.knots_)
            if len(knots)
        ]
        if self.style != "linear":
            z = z / np.hypot(1, z / 5)  # level off smoothly towards five standard deviations
        return [z, gaps[:, self.flagged_], *bends]

    def names(self) -> list[tuple[str, str]]:
        """For each column of the matrix: the frame's column behind it, and which part of it."""
        levels = list(self.encoder_.levels_.items())
        numbers = self.encoder_.number_names()
        for k, table in zip(self.averaged_, self.means_, strict=True):
            numbers += [(levels[k][0], "target mean")] * table.shape[1]
        if self.style in ("native", "coded"):
            return [(levels[k][0], "") for k in self.coded_] + numbers
        names = list(numbers)
        names += [(numbers[a][0], f"{sign} {numbers[b][0]}") for a, sign, b in self.crosses_]
        if self.style not in UNSCALED:
            names += [(numbers[k][0], "is missing") for k in self.flagged_]
            for (column, _), knots in zip(numbers, self.knots_, strict=True):
                names += [(column, f"piece {piece}") for piece in range(1, len(knots))]
        for (column, labels), size in zip(levels, self.one_hot_, strict=True):
            names += [(column, f"= {label}" if label else "is missing") for label in labels[:size]]
        return names


def target_columns(y: Any) -> np.ndarray:
    """A number as it is, and classes as indicators of the commonest ten."""
    if y.dtype.kind != "i":
        return y[:, None].astype(float)
    common = np.argsort(-np.bincount(y), kind="stable")
    return (y[:, None] == common[: 1 if len(common) == 2 else 10]).astype(float)


def level_means(codes: np.ndarray, targets: np.ndarray, levels: int) -> np.ndarray:
    """How far each level's mean target lies from the overall mean, shrunk for small levels."""
    centred = targets - targets.mean(axis=0)
    sums = np.column_stack([np.bincount(codes, target, levels) for target in centred.T])
    return sums / (np.bincount(codes, minlength=levels)[:, None] + MEAN_PRIOR_ROWS)


def tail_scale(values: np.ndarray) -> float:
    """Where a long right tail starts to be compressed like a logarithm; 0 if it has none."""
    centred = values - values.mean()
    if values.min() < 0 or np.mean(centred**3) <= np.mean(centred**2) ** 1.5:
        return 0.0
    return float(np.quantile(values[values > 0], 0.25)) / 2


def spline_knots(values: np.ndarray, pieces: int) -> np.ndarray:
    """Every value of a column that has few, or else its quantiles; none for a flag."""
    knots = np.unique(values) if pieces > 1 else values[:0]
    if len(knots) > pieces + 1:
        # Half by rows and half by distinct values, so that a spike at zero cannot take them all.
        shares = np.linspace(0, 1, pieces + 1)
        pooled = np.r_[values, np.resize(knots, len(values) // len(knots) * len(knots))]
        knots = np.unique(np.quantile(pooled, shares, method="nearest"))
    return knots if len(knots) > 2 else knots[:0]
