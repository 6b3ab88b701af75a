"""Each arm's average effect, with an interval that allows for what the models missed."""

import math

import numpy as np
import pandas as pd

from workbench.base.design_effect import Design
from workbench.base.influence import Influence
from workbench.base.uncertainty import NORMAL_QUANTILE, Estimate, estimate
from workbench.data.compare.balance import confounding_terms
from workbench.data.compare.scores import balanced_scores, plain_scores
from workbench.data.effects.cross_fitting import CrossFit
from workbench.tasks.uplift.study import Study, comparable


def average_estimates(study: Study, X: pd.DataFrame, whole: CrossFit) -> list[Estimate]:
    """Over the comparable rows of `X`, which `whole` was fitted on."""
    rows = comparable(whole)
    fit, design, arms = whole.take(rows), study.design(X).take(rows), range(1, len(whole.shares))
    if not study.columns.differing:
        return [estimate(fit.effect(arm), design) for arm in arms]
    return [_widened(fit, X.iloc[rows][study.covariates], design, arm) for arm in arms]


def _widened(fit: CrossFit, X: pd.DataFrame, design: Design, arm: int) -> Estimate:
    """Penalised models leave some confounding, so the interval is Compare's, from balancing this
    arm with the control. The value stays the plain one, which is steadier when an arm is small.
    """
    rows = np.flatnonzero(np.isin(fit.arms, [0, arm]))
    own = fit.take(rows)
    chances = own.propensities[:, [0, arm]]
    chances = chances / chances.sum(axis=1, keepdims=True)
    pair = CrossFit(own.arms // arm, own.y, chances, own.outcomes[:, [0, arm]], own.weights)
    units = rows if design.groups is None else design.groups[rows]
    plain = plain_scores(pair)
    balanced = balanced_scores(pair, confounding_terms(X.iloc[rows], pair), units)
    spreads = [np.diff(each.influences).std() or 1 for each in (balanced, plain)]
    found = fit.effect(arm)
    value = found.value + float(np.diff(balanced.means - plain.means)[0])
    sampled = estimate(Influence(value, found.rows * spreads[0] / spreads[1], found.count), design)
    doubt = NORMAL_QUANTILE * balanced.model_error
    low, high = (math.hypot(end - value, doubt) for end in (sampled.low, sampled.high))
    return Estimate(value=found.value, low=value - low, high=value + high, why=sampled.why)
