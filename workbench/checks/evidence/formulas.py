"""The search for a few numbers whose sum, difference, product or ratio is close to the target."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from workbench.base.columns import as_floats, column_kind
from workbench.checks.evidence.lookup import explained
from workbench.features.signals import standardised

MOST_COLUMNS, MOST_PARTS = 1_000, 8
FEWEST_ROWS = 30
SLACK = 0.05  # how far a weight of a plain law may be from 1


@dataclass(frozen=True, eq=False)
class Formula:
    """`share` is R², and `alone` that of its best column. A `law` has no weights but ±1."""

    columns: list[str]
    share: float
    alone: float
    fitted: np.ndarray  # NaN where a cell is empty
    law: str = ""


def formulas(X: pd.DataFrame, y: np.ndarray) -> list[Formula]:
    """The best sum of two columns, of three and so on; and the same for products."""
    names = [name for name in X if column_kind(X[name]) in ("number", "date")][:MOST_COLUMNS]
    if len(names) < 2:
        return []
    values = np.column_stack([as_floats(X[name]) for name in names])
    found = _sums(names, values, y, "+-")
    if (y > 0).mean() > 0.5:
        with np.errstate(all="ignore"):
            logs = [np.where(each > 0, np.log(each), np.nan) for each in (values, y)]
        for each in _sums(names, logs[0], logs[1], "×/"):
            found.append(replace(each, fitted=np.exp(each.fitted)))
    return found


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


def _sums(names: list[str], values: np.ndarray, y: np.ndarray, signs: str) -> list[Formula]:
    """Forward selection by least squares, from the best pair."""
    shares, found = pair_shares(values, y), list[Formula]()
    chosen = [int(index) for index in np.unravel_index(shares.argmax(), shares.shape)]
    while shares.max() > 0 and len(chosen) <= min(MOST_PARTS, len(names)):
        weights, fitted = _fit(values[:, chosen], y)
        known = ~np.isnan(fitted + y)
        if known.sum() < max(FEWEST_ROWS, 5 * len(chosen), len(y) / 4):
            break
        # A column that was chosen early may have nothing left to do.
        needed = np.abs(weights) * np.ptp(values[known][:, chosen], axis=0) > 1e-4 * np.ptp(
            y[known]
        )
        used = [(names[i], w) for i, w, keep in zip(chosen, weights, needed, strict=True) if keep]
        is_plain = all(abs(abs(weight) - 1) < SLACK for _, weight in used)
        share = _share(y[known], fitted[known])
        if len(used) > 1:
            law = _law(used, signs) if is_plain else ""
            lines = (_fit(values[known, i : i + 1], y[known])[1] for i in chosen)
            alone = max(_share(y[known], line) for line in lines)
            found.append(Formula([name for name, _ in used], share, alone, fitted, law))
        if share > 1 - 1e-9:
            break
        chosen.append(_next_part(values[known], chosen, (y - fitted)[known]))
    return found


def _share(y: np.ndarray, fitted: np.ndarray) -> float:
    """R², also with the extremes clipped: one wild row could pass for a perfect fit."""
    low, high = np.quantile(y, [0.05, 0.95])
    return min(explained(y, fitted), explained(y.clip(low, high), fitted.clip(low, high)))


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
