"""Signs that a column was not known before the treatment, so that adjusting for it would bias."""

import numpy as np
import pandas as pd
from scipy import stats

from workbench.base.columns import as_floats, column_kind, common_levels, level_codes
from workbench.base.design_effect import Design

ALPHA = 0.01  # for all the columns together
NESTED_ALPHA = 1e-4  # of each column; stricter, since a confounder must not be lost by chance
MOST_LEVELS = 20
FEWEST_EXPECTED = 3  # rows with a flag in an arm, for the normal approximation
STRAY_SHARE = 0.02  # of the rows that chance would put in a cell, for it to count as empty


def differing_columns(X: pd.DataFrame, arms: np.ndarray, design: Design) -> dict[str, float]:
    """The columns that differ between the arms beyond chance, with corrected p-values, the
    clearest first. If the arms were drawn by lot, the treatment has changed them.
    """
    found = {name: _p_value(_aspects(X[name]), arms, design) * X.shape[1] for name in X}
    return {
        name: found[name] for name in sorted(found, key=found.__getitem__) if found[name] < ALPHA
    }


def other_outcomes(X: pd.DataFrame, y: np.ndarray) -> list[str]:
    """The columns that occur only with the outcome, or it only with them, as a purchase does with
    a visit. This needs no lot, and no effect of the treatment.
    """
    occurs = _occurs(pd.Series(y))
    return [name for name in X if _are_nested(_occurs(X[name]), occurs)]


def treated_only(X: pd.DataFrame, arms: np.ndarray) -> list[str]:
    """The columns that never vary in the control, and do elsewhere. Either the treatment made
    them, as with `opened`, or they decided it, and such rows have no overlap.
    """
    names = []
    for name in X:
        codes = pd.factorize(X[name])[0]
        usual = np.bincount(codes[arms == 0] + 1).argmax() - 1
        if _is_empty(codes != usual, arms == 0):
            names.append(name)
    return names


def _occurs(column: pd.Series) -> np.ndarray:
    """Whether each row has anything other than the commonest value, be that 0, `no` or missing."""
    codes = pd.factorize(column)[0] + 1
    return np.asarray(codes != np.bincount(codes).argmax())


def _are_nested(first: np.ndarray, second: np.ndarray) -> bool:
    return any(_is_empty(a, b) for a in (first, ~first) for b in (second, ~second))


def _is_empty(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether hardly a row has both flags, which by Fisher's test is no accident."""
    rows, both = len(first), np.count_nonzero(first & second)
    sizes = np.count_nonzero(first), np.count_nonzero(second)
    if both > STRAY_SHARE * sizes[0] * sizes[1] / rows:
        return False
    return bool(stats.hypergeom.cdf(both, rows, *sizes) < NESTED_ALPHA)


def _aspects(column: pd.Series) -> np.ndarray:
    """What may differ: a flag for each level; or the rank, its spread and the commonest value."""
    missing = column.isna().to_numpy()
    if column_kind(column) in ("category", "text"):
        levels = common_levels(column, MOST_LEVELS)
        flags = level_codes(column, levels)[:, None] == np.arange(len(levels))
        return np.column_stack([missing, flags]).astype(float)
    if column.nunique() <= 2:
        return np.column_stack([missing, _occurs(column)]).astype(float)
    ranks = pd.Series(as_floats(column)).rank()
    ranks = (ranks - ranks.mean()).fillna(0).to_numpy()
    return np.column_stack([missing, _occurs(column), ranks, np.abs(ranks)])


def _p_value(aspects: np.ndarray, arms: np.ndarray, design: Design) -> float:
    """The least over the aspects and the arms, each against the rest, by Bonferroni."""
    rows, found = len(arms), []
    for arm in range(1 if arms.max() == 1 else 0, arms.max() + 1):
        given = (arms == arm) - np.mean(arms == arm)
        smaller = min(np.mean(arms == arm), np.mean(arms != arm))
        for values in aspects.T:
            centred = values - values.mean()
            if not centred.any():
                continue
            # Of a flag, this is about the number of rows on its rarer side.
            telling = (centred @ centred) ** 2 / (centred**2 @ centred**2)
            if telling * smaller < FEWEST_EXPECTED:
                continue
            products = centred * given
            inflation, freedom = design.effect(products)
            error = np.sqrt(inflation * (centred @ centred) * (given @ given) / rows)
            excess = abs(products.sum()) - np.abs(centred).max() / 2  # Yates's correction
            found.append(2 * stats.t.sf(excess / error, freedom))
    return float(min(found) * len(found)) if found else 1.0
