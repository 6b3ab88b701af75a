"""Fitting the models behind an adjusted difference, and the evidence that goes with it."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.errors import WorkbenchError
from workbench.data.compare.balance import balance, confounding_terms, robustness, strongest_cause
from workbench.data.compare.contrasts import Inference
from workbench.data.compare.evidence import Cause, Overlap, Sensitivity
from workbench.data.compare.overlap import are_alone, comparable_rows, lacks_overlap, overlap_plot
from workbench.data.compare.pair import NO_OVERLAP, Pair
from workbench.data.compare.question import Method
from workbench.data.effects.cross_fitting import CrossFit, cross_fit

FEWEST_FITTED = 20  # rows, or groups of rows, on each side
DETERMINED = 0.02  # the share of the value's variance that is left if the columns spell it out
MOST_TRIMS = 4
ALL_ROWS = slice(None)


@dataclass(frozen=True)
class Adjusted:
    """`pair` has the `kept` rows, and `figures` are further fields of its contrast."""

    pair: Pair
    found: Inference
    figures: dict[str, Any] = field(default_factory=dict)
    kept: np.ndarray | slice = field(default_factory=lambda: ALL_ROWS)


def weighted(pair: Pair, weights: np.ndarray) -> Pair:
    """The difference of weighted means, as the scores of models that know only the group."""
    arm, y = pair.samples.arm, pair.samples.values
    totals = np.bincount(arm, weights)
    shares, means = totals / totals.sum(), np.bincount(arm, weights * y) / totals
    propensities, outcomes = (np.tile(each, (len(y), 1)) for each in (shares, means))
    return replace(pair, fit=CrossFit(arm, y, propensities, outcomes, weights))


def adjust(
    pair: Pair,
    plain: Inference,
    X: pd.DataFrame,
    value: str,
    names: tuple[str, str],
    alpha: float,
    method: Method,
) -> Adjusted:
    """`plain` is what the `pair` shows as it is, and `X` has its rows."""
    if method.assigned == "random":
        return _by_lot(pair, plain, X, alpha)
    if not _can_fit(pair):
        return _withheld(pair, f"adjusting takes {FEWEST_FITTED} {_noun(pair)} in each group", {})
    fitted, fit = _fitted(pair, X, None)
    if not method.named and fit.residuals.var() < DETERMINED * pair.samples.residuals.var():
        raise WorkbenchError(
            f"The other columns all but spell out `{value}`, so some may come after it. Name those "
            "that were fixed before the groups were (--adjust; c in Compare)."
        )
    balances = balance(X, fit)
    overlap = Overlap(
        rows=len(X),
        alone=int(are_alone(fit).any(axis=1).sum()),
        lacking=lacks_overlap(fit),
        apart_in=[each.column for each in balances[:2]],
        figure=overlap_plot(fit, names),
    )
    figures = {"overlap": overlap, "balance": balances}
    strongest = strongest_cause(X, fit.arms, fit.y)  # on all rows, since trimming weakens it
    if not (method.trim or overlap.lacking):
        return _observed(fitted, fit, strongest, alpha, figures)
    trimmed = _trimmed(fitted, X, strongest, alpha)
    if trimmed is None:
        return _withheld(pair, NO_OVERLAP, figures)
    low, high = trimmed.found.interval
    sizes = trimmed.pair.samples.rows.tolist()
    offer = {"comparable": sizes, "difference": trimmed.pair.difference, "low": low, "high": high}
    figures["overlap"] = overlap.model_copy(update=offer)
    if method.trim:
        return replace(trimmed, figures=figures | trimmed.figures)
    return _withheld(pair, NO_OVERLAP, figures)


def _trimmed(pair: Pair, X: pd.DataFrame, strongest: Cause | None, alpha: float) -> Adjusted | None:
    """On the rows that can be compared, by the models of all rows, which have seen more.

    Leaving rows out changes the groups' shares, so more may then have to go.
    """
    kept = np.arange(len(X))
    for _ in range(MOST_TRIMS):
        assert pair.fit
        comparable = comparable_rows(pair.fit)
        if not _can_fit(pair, comparable):
            return None
        pair, kept = pair.only(comparable), kept[comparable]
        if pair.fit and not lacks_overlap(pair.fit):
            figures = {"balance": balance(X.iloc[kept], pair.fit)}
            return replace(_observed(pair, pair.fit, strongest, alpha, figures), kept=kept)
    return None


def _observed(
    pair: Pair, fit: CrossFit, strongest: Cause | None, alpha: float, figures: dict[str, Any]
) -> Adjusted:
    found = pair.infer(alpha)
    if found.unsupported:
        return _withheld(pair, found.unsupported, figures)
    of_interval = _robustness(fit, float(np.clip(0, *found.interval)))
    sensitivity = Sensitivity(of_interval=of_interval, strongest=strongest)
    more = {"robustness": _robustness(fit, pair.difference), "sensitivity": sensitivity}
    return Adjusted(pair, found, {**figures, **more, "adjusted": True})


def _by_lot(pair: Pair, plain: Inference, X: pd.DataFrame, alpha: float) -> Adjusted:
    """The plain difference is right too, so it stands where the rows are too few for models."""
    if plain.unsupported or not _can_fit(pair):
        return Adjusted(pair, plain)
    fitted, _ = _fitted(pair, X, [])
    found = fitted.infer(alpha)
    if found.unsupported:
        return Adjusted(pair, plain)
    before, after = np.ptp(plain.interval), np.ptp(found.interval)
    gained = max(round(len(X) * ((before / after) ** 2 - 1)), 0) if after else math.nan
    return Adjusted(fitted, found, {"adjusted": True, "rows_gained": gained})


def _withheld(pair: Pair, why: str, figures: dict[str, Any]) -> Adjusted:
    """Between observed groups the plain difference is no estimate of the effect."""
    return Adjusted(replace(pair, withheld=True), Inference(unsupported=why), figures)


def _noun(pair: Pair) -> str:
    return f"values of `{pair.samples.group}`" if pair.samples.group else "rows"


def _can_fit(pair: Pair, rows: np.ndarray | slice = ALL_ROWS) -> bool:
    units, arm = pair.samples.units[rows], pair.samples.arm[rows]
    return min(len(np.unique(units[arm == k])) for k in (0, 1)) >= FEWEST_FITTED


def _fitted(pair: Pair, X: pd.DataFrame, confounders: list[str] | None) -> tuple[Pair, CrossFit]:
    samples, weights = pair.samples, pair.fit.weights if pair.fit else None
    fit = cross_fit(X, samples.arm, samples.values, samples.design, weights, confounders)
    terms = confounding_terms(X, fit) if confounders is None else None
    return replace(pair, fit=fit, terms=terms), fit


def _robustness(fit: CrossFit, effect: float) -> float:
    roots = 1 if fit.weights is None else np.sqrt(fit.weights)
    return robustness(effect, roots * (fit.arms - fit.propensities[:, 1]), roots * fit.residuals)
