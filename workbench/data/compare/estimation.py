"""One group against the reference: the plain difference, and the adjusted one in its place."""

import math
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.metrics import some
from workbench.data import plots
from workbench.data.compare import contrasts
from workbench.data.compare import effect_size as effects
from workbench.data.compare.comparison import Contrast
from workbench.data.compare.contrasts import Inference
from workbench.data.compare.few_rows import few_rows
from workbench.data.compare.measures import Measure
from workbench.data.compare.pair import Pair
from workbench.data.compare.question import Method
from workbench.data.compare.segments import by_segment, segments_of

CLEAR_OF_ZERO = 6  # standard errors, for a mean of values of both signs to have a lift


def contrast_of(
    frame: pd.DataFrame, measured: Measure, names: tuple[str, str], alpha: float, method: Method
) -> Contrast:
    """`names` are the reference's and the group's. `measured` has some of the rows of `frame`."""
    places = measured.both(*names)
    rows, weights = measured.rows.index[places], some(measured.weights, places)
    pair = Pair(measured.samples(*names), measured.scale, method.sequential)
    if weights is not None or method.adjust:
        from workbench.data.compare import adjusting  # scikit-learn is slow to import
    if weights is not None:
        pair = adjusting.weighted(pair, weights)
    found = pair.infer(alpha)
    figures = _shapes(measured, names, pair, found, alpha)
    if method.assigned and measured.scale != "mix":
        low, high = found.interval
        figures |= {"unadjusted": pair.difference, "unadjusted_low": low, "unadjusted_high": high}
    if method.adjust:
        X = frame.loc[rows, list(method.adjust)]
        made = adjusting.adjust(pair, found, X, measured.name, names, alpha, method)
        pair, found, rows = made.pair, made.found, rows[made.kept]
        figures |= made.figures
    if method.within and not math.isnan(pair.difference):
        levels = segments_of(frame[method.within])[frame.index.get_indexer(rows)]
        figures["segments"], figures["segments_p"] = by_segment(pair, levels, alpha)
    if found.independent and measured.scale != "mix":
        figures |= contrasts.textbook_tests(pair.samples, measured.scale)
    if measured.scale != "mix" and measured.rows[measured.name].dtype.kind != "M":
        figures |= lifts(pair, found)
    return Contrast(
        group=measured.summary(names[1]),
        low=found.interval[0],
        high=found.interval[1],
        detectable=found.detectable,
        test=found.test,
        uncorrected_p=found.p_value,
        unsupported=found.unsupported,
        **_sizes(pair),
        **figures,
    )


def _shapes(
    measured: Measure, names: tuple[str, str], pair: Pair, found: Inference, alpha: float
) -> dict[str, Any]:
    """How the two groups' own values lie, which no adjustment changes."""
    sides = {name: measured.values.iloc[measured.places[name]] for name in names}
    drawn = sides
    if measured.scale == "rate":
        drawn = {name: measured.rows[measured.name].iloc[measured.places[name]] for name in names}
    figures: dict[str, Any] = {"psi": effects.psi(*sides.values())}
    figures["figure"] = plots.overlay(drawn, measured.name)
    if measured.scale != "mix":
        figures["ks"] = effects.ks(*pair.samples.sides)
    if measured.scale == "mean" and measured.weights is None:
        places = measured.both(*names)
        few = few_rows(
            pair.samples, found.p_value < alpha, alpha, lambda k: measured.owner(places[k])
        )
        # What is left without them is tested at one look only.
        figures["few_rows"] = None if few and few.hides and pair.sequential else few
    return figures


def _sizes(pair: Pair) -> dict[str, Any]:
    if pair.scale == "mix":
        difference, size = effects.mix_distances(contrasts.level_counts(pair.samples))
        magnitude = effects.magnitude(effects.w_as_d(size))
        return {"difference": difference, "effect_size": size, "magnitude": magnitude}
    if math.isnan(pair.difference):
        return {"difference": math.nan, "effect_size": math.nan, "magnitude": None}
    if pair.scale == "rate":
        size = effects.cohens_h(*np.clip(pair.means, 0, 1))
    else:
        reference, other = pair.samples.sides
        size = effects.cohens_d(reference, other + (pair.difference - pair.samples.difference))
    return {
        "difference": pair.difference,
        "effect_size": size,
        "magnitude": effects.magnitude(size),
    }


def lifts(pair: Pair, found: Inference) -> dict[str, float]:
    """Shares of the reference's mean, where that is an amount above zero."""
    values, base = pair.samples.values, pair.means[0]
    lowest = 0 if values.min() >= 0 else -math.inf
    near_zero = lowest and values.mean() < CLEAR_OF_ZERO * values.std() / len(values) ** 0.5
    if near_zero or not base > 0:
        return {}
    low, high = np.maximum(found.ratio, lowest) - 1
    return {
        "lift": pair.difference / base,
        "lift_low": low,
        "lift_high": high,
        "detectable_lift": found.detectable / base,
    }
