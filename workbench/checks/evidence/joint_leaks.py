"""The search for a few columns that give the target away together, though none does alone."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from workbench.base.columns import as_floats, column_kind
from workbench.checks.evidence.lookup import explained, looked_up, lookup_codes
from workbench.features.signals import standardised

JOINT_ROWS = 2_000
JOINT_COLUMNS = 1_000
FEWEST_ROWS = 30
NEARLY_ALL, CLOSE = 0.99, 0.98  # the second is enough for a plain law of two columns
# How far a weight of a plain law may be from 1. A median in place of a mean bends a ratio a little.
SLACK, RATIO_SLACK = 0.02, 0.06
MOST_PARTS = 8
CROSSED_LEVELS, CROSSED_COLUMNS = 12, 40
SEPARATED_PAIRS = 4
SEPARATED_ROWS = 20  # of the rarer class: fewer can lie to one side of a line by luck


@dataclass(frozen=True, eq=False)
class JointLeak:
    """`share` is R². `fitted` is NaN where a cell is empty. A `law` has no weights but ±1."""

    columns: list[str]
    share: float
    fitted: np.ndarray
    law: str = ""


def arithmetic_leak(X: pd.DataFrame, y: np.ndarray) -> JointLeak | None:
    """A sum, difference, product or ratio that is nearly the target."""
    names, values = _numbers(X)
    if len(names) < 2:
        return None
    found = [_linear_leak(names, values, y, "+-")]
    if (y > 0).mean() > 0.5:
        with np.errstate(all="ignore"):
            logs = [np.where(each > 0, np.log(each), np.nan) for each in (values, y)]
        if leak := _linear_leak(names, logs[0], logs[1], "×/"):
            found.append(JointLeak(leak.columns, leak.share, np.exp(leak.fitted), leak.law))
    return max(filter(None, found), key=lambda leak: (bool(leak.law), leak.share), default=None)


def _numbers(X: pd.DataFrame) -> tuple[list[str], np.ndarray]:
    names = [name for name in X if column_kind(X[name]) in ("number", "date")][:JOINT_COLUMNS]
    return names, np.array([as_floats(X[name]) for name in names]).reshape(len(names), len(X)).T


def pair_shares(values: np.ndarray, y: np.ndarray) -> np.ndarray:
    """R² of `y` on each pair of columns, over the rows where all three are known."""
    values, y = values[~np.isnan(y)], standardised(y[~np.isnan(y)])[:, None]
    known = np.isfinite(values).astype(float)
    x = np.column_stack([standardised(each) for each in values.T])
    if known.all():
        known = known[:, :1]  # the sums below are then the same for every partner
    with np.errstate(all="ignore"):
        rows, sum_x, sum_y = known.T @ known, x.T @ known, (known * y).T @ known
        xx = (x * x).T @ known - sum_x**2 / rows
        xy = (x * y).T @ known - sum_x * sum_y / rows
        yy = (known * y * y).T @ known - sum_y**2 / rows
        xz = x.T @ x - sum_x * sum_x.T / rows
        room = xx * xx.T - xz**2
        shares = (xy**2 * xx.T + xy.T**2 * xx - 2 * xy * xy.T * xz) / room / yy
    enough = rows >= max(FEWEST_ROWS, len(y) / 4)
    return np.triu(np.where(enough & (room > 1e-9 * xx * xx.T) & (yy > 1e-9), shares, 0), 1)


def _linear_leak(
    names: list[str], values: np.ndarray, y: np.ndarray, signs: str
) -> JointLeak | None:
    """The best pair; failing that, a longer sum, which counts only if it is a plain one."""
    shares = pair_shares(values, y)
    if not shares.max() > 0:
        return None
    chosen = [int(index) for index in np.unravel_index(shares.argmax(), shares.shape)]
    pair = None
    while True:
        weights, fitted = _fit(values[:, chosen], y)
        known = ~np.isnan(fitted + y)
        if known.sum() < max(FEWEST_ROWS, 5 * len(chosen)):
            return pair
        # Ranks as well, or one wild row that the columns share would pass for a perfect fit.
        ranks = [pd.Series(each[known]).round(9).rank().to_numpy() for each in (y, fitted)]
        share = explained(y[known], fitted[known])
        if share > CLOSE and _in_step(y[known], fitted[known], ranks):
            used = [(names[i], w) for i, w in zip(chosen, weights, strict=True) if abs(w) > 1e-3]
            slack = RATIO_SLACK if len(chosen) == 2 and signs == "×/" else SLACK
            plain = all(abs(abs(weight) - 1) < slack for _, weight in used)
            if len(used) > 1 and plain and (share > NEARLY_ALL or len(chosen) == 2):
                return JointLeak([name for name, _ in used], share, fitted, _law(used, signs))
            if len(chosen) == 2 and share > NEARLY_ALL:
                pair = JointLeak([names[index] for index in chosen], share, fitted)
        if len(chosen) == min(MOST_PARTS, len(names)) or share > 1 - 1e-9:
            return pair
        chosen.append(_next_part(values[known], chosen, (y - fitted)[known]))


def _in_step(y: np.ndarray, fitted: np.ndarray, ranks: list[np.ndarray]) -> bool:
    exact = np.abs(y - fitted).max() < 1e-6 * np.ptp(y)
    return bool(exact or explained(*ranks) > 0.9)


def _fit(columns: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    known = ~np.isnan(columns.sum(axis=1) + y)
    if not known.any():
        return np.zeros(columns.shape[1]), np.full(len(y), np.nan)
    centred = columns - columns[known].mean(axis=0)
    sizes = np.maximum(np.abs(centred[known]).max(axis=0), 1e-300)
    weights = np.linalg.lstsq(centred[known] / sizes, y[known] - y[known].mean())[0] / sizes
    return weights, centred @ weights + y[known].mean()


def _next_part(values: np.ndarray, chosen: list[int], residual: np.ndarray) -> int:
    """The column that would explain most of the residual."""
    x = np.column_stack([standardised(each) for each in values.T])
    basis = np.linalg.qr(x[:, chosen])[0]
    rest = x - basis @ (basis.T @ x)
    gains = (residual @ rest) ** 2 / np.maximum((rest**2).sum(axis=0), 1e-6)
    gains[chosen] = -1
    return int(gains.argmax())


def _law(parts: list[tuple[str, float]], signs: str) -> str:
    ordered = sorted(parts, key=lambda part: part[1] < 0)
    law = " ".join(f"{signs[int(weight < 0)]} `{name}`" for name, weight in ordered)
    return law.removeprefix(f"{signs[0]} ") if ordered[0][1] > 0 or signs[1] == "-" else f"1 {law}"


def separating_leak(X: pd.DataFrame, outcomes: np.ndarray) -> JointLeak | None:
    """Two numbers in whose plane straight lines part the classes, as `paid < due` would."""
    names, values = _numbers(X)
    if len(names) < 2:
        return None
    shares = sum(pair_shares(values, outcome) for outcome in outcomes.T) / outcomes.shape[1]
    y = outcomes.argmax(axis=1) if outcomes.shape[1] > 1 else outcomes[:, 0].astype(int)
    for position in np.argsort(-np.ravel(shares))[:SEPARATED_PAIRS]:
        pair = list(np.unravel_index(position, np.shape(shares)))
        known = ~np.isnan(values[:, pair].sum(axis=1))
        sizes = np.bincount(y[known], minlength=y.max() + 1)
        if pair[0] >= pair[1] or sizes.min() < SEPARATED_ROWS:
            continue
        x = np.column_stack([standardised(values[known, index]) for index in pair])
        # Whitened, because the line often runs along two columns that nearly agree.
        x = np.linalg.svd(x, full_matrices=False)[0] * np.sqrt(len(x))
        model = LogisticRegression(C=1e4, max_iter=300).fit(x, y[known])
        share = 1 - (model.predict(x) != y[known]).sum() / (sizes.sum() - sizes.max())
        if share >= NEARLY_ALL - 0.01:
            return JointLeak([names[index] for index in pair], share, np.where(known, y, np.nan))
    return None


def crossed_leak(X: pd.DataFrame, outcomes: np.ndarray) -> JointLeak | None:
    """Two columns of few levels, each combination of which has one outcome."""
    few = [name for name in X if 1 < X[name].nunique(dropna=False) <= CROSSED_LEVELS]
    codes = {name: pd.factorize(lookup_codes(X[name]))[0] for name in few[:CROSSED_COLUMNS]}
    best = None
    for first, second in combinations(codes, 2):
        fitted = looked_up(codes[first] * CROSSED_LEVELS + codes[second], outcomes)
        if (share := explained(outcomes, fitted)) > (best.share if best else NEARLY_ALL):
            best = JointLeak([first, second], share, fitted[:, 0])
    return best
